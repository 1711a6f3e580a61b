"""The basis that a search sees: columns filled, held to a range, scaled, and maybe rotated."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.consistency import ANY, check_arrays, require, within
from survbag.inputs.design import Design
from survbag.inputs.scaling import Scaling


@dataclass(frozen=True)
class Basis:
    """A transform of the design's dummy-coded matrix, learnt on training rows."""

    source: np.ndarray  # (n_inputs,) the design's columns that are read
    # A value becomes ``(clip(value, low, high) - shift) / scale``, and `fill` if missing.
    fill: np.ndarray  # (n_inputs,)
    low: np.ndarray  # (n_inputs,)
    high: np.ndarray  # (n_inputs,)
    shift: np.ndarray  # (n_inputs,)
    scale: np.ndarray  # (n_inputs,)
    # Loadings. The first `n_unrotated` outputs copy the first inputs.
    rotation: np.ndarray | None = None  # (n_inputs, n_outputs)
    n_unrotated: int = 0

    @classmethod
    def of(cls, scaling: Scaling, center: bool, extrapolate: bool) -> Self:
        """Transform every column. Binary ones start from 0, so that products stay subgroups."""
        shift = np.where(scaling.binary, scaling.low, scaling.center) * center
        # A column that is constant in training says nothing, so it is held at 0.
        shift = np.where(scaling.constant, scaling.low, shift)
        free = extrapolate & ~scaling.constant
        low = np.where(free, -np.inf, scaling.low)
        high = np.where(free, np.inf, np.where(scaling.constant, scaling.low, scaling.high))
        return cls(np.arange(len(shift)), scaling.center, low, high, shift, scaling.scale)

    def take(self, inputs: np.ndarray) -> Self:
        """Keep some columns of an unrotated transform."""
        arrays = ("source", "fill", "low", "high", "shift", "scale")
        return replace(self, **{name: getattr(self, name)[inputs] for name in arrays})

    def scaled(self, matrix: np.ndarray) -> np.ndarray:
        """Transform the inputs, short of the rotation."""
        values = matrix.take(self.source, axis=1)
        np.copyto(values, self.fill, where=np.isnan(values))
        np.minimum(np.maximum(values, self.low, out=values), self.high, out=values)
        values -= self.shift
        values /= self.scale
        return values

    def apply(self, matrix: np.ndarray) -> np.ndarray:
        """Compute the search's columns."""
        values = self.scaled(matrix)
        return values if self.rotation is None else values @ self.rotation

    def describe(self, design_columns: list[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Give each output's name, and the shift and scale that made it from that quantity."""
        if self.rotation is None:
            return [design_columns[j] for j in self.source], self.shift, self.scale
        k = self.n_unrotated
        components = [f"PC{i + 1}" for i in range(self.rotation.shape[1] - k)]
        return (
            [design_columns[j] for j in self.source[:k]] + components,
            np.append(self.shift[:k], np.zeros(len(components))),
            np.append(self.scale[:k], np.ones(len(components))),
        )

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "source", np.signedinteger, ANY)
        check_arrays(self, "fill low high shift scale", np.float64, len(self.source))
        if self.rotation is not None:
            check_arrays(self, "rotation", np.float64, len(self.source), ANY)
        require(within(self.source, len(design.columns)), "a polynomial's column")
        require(0 <= self.n_unrotated <= len(self.source), "a rotation")
