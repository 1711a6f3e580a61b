"""What a search sees: lines held to a range and scaled, and their hinges or components."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.consistency import ANY, check_arrays, require, within
from survbag.inputs.design import Design
from survbag.inputs.lines import IS_MISSING, Lines
from survbag.inputs.scaling import Scaling, quantiles

# A hinge is a line held below a knot (pmin) or above it (pmax).
STRAIGHT, PMIN, PMAX = 0, 1, 2
KNOTS = np.array([0.2, 0.5, 0.8])


@dataclass(frozen=True)
class Basis(Lines):
    """A transform of some lines, learnt on training rows.

    A value becomes ``(clip(value, low, high) - shift) / scale``, with `fill` for a missing one.
    """

    fill: np.ndarray  # (n_inputs,)
    low: np.ndarray  # (n_inputs,)
    high: np.ndarray  # (n_inputs,)
    shift: np.ndarray  # (n_inputs,)
    scale: np.ndarray  # (n_inputs,)
    hinge: np.ndarray  # (n_inputs,) `PMIN` if `high` is a knot, `PMAX` if `low` is
    # Loadings. The first `n_unrotated` outputs copy the first inputs.
    rotation: np.ndarray | None = None  # (n_inputs, n_outputs)
    n_unrotated: int = 0

    @classmethod
    def of(cls, lines: Lines, scaling: Scaling, origin: np.ndarray, extrapolate: bool) -> Self:
        """Measure each line from its `origin`."""
        # A column that is constant in training says nothing, so it is held at 0.
        shift = np.where(scaling.constant, scaling.low, origin)
        free = extrapolate & ~scaling.constant
        low = np.where(free, -np.inf, scaling.low)
        high = np.where(free, np.inf, np.where(scaling.constant, scaling.low, scaling.high))
        straight = np.full(len(lines), STRAIGHT)
        return cls(
            lines.feature, lines.level, scaling.center, low, high, shift, scaling.scale, straight
        )

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Transform the features' values, short of the rotation."""
        matrix = self.read(values)
        np.copyto(matrix, self.fill, where=np.isnan(matrix))
        np.minimum(np.maximum(matrix, self.low, out=matrix), self.high, out=matrix)
        matrix -= self.shift
        matrix /= self.scale
        return matrix

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Compute the search's columns."""
        matrix = self.scaled(values)
        return matrix if self.rotation is None else matrix @ self.rotation

    def bent(
        self,
        hinge: np.ndarray,
        knot: np.ndarray,
        values: np.ndarray,
        weight: np.ndarray,
        center: bool,
    ) -> Self:
        """Turn the first lines into the given hinges."""
        if not hinge.any():
            return self
        hinge, knot = (np.pad(part, (0, len(self) - len(part))) for part in (hinge, knot))
        low = np.where(hinge == PMAX, knot, np.where(hinge, np.minimum(self.low, knot), self.low))
        high = np.where(
            hinge == PMIN, knot, np.where(hinge, np.maximum(self.high, knot), self.high)
        )
        bent = replace(self, low=low, high=high, hinge=hinge)
        mean = np.average(bent.scaled(values), axis=0, weights=weight)
        return replace(bent, shift=self.shift + self.scale * mean * (hinge != STRAIGHT) * center)

    def hinges(self, values: np.ndarray, weight: np.ndarray, center: bool) -> np.ndarray:
        """Lay out each line's shapes for the search, in its scaled units: see `terms.evaluate`."""
        raw, X = self.read(values), self.scaled(values)
        knots = (quantiles(raw, KNOTS) - self.shift) / self.scale
        low, high = X.min(axis=0), X.max(axis=0)
        margin = 1e-9 * (high - low)
        inner = (raw > np.fmin.reduce(raw, axis=0)) & (raw < np.fmax.reduce(raw, axis=0))
        useful = (np.diff(knots, axis=0, prepend=low[None]) > margin) & (knots < high - margin)
        for j in np.flatnonzero(self.hinge):
            # A forced hinge is not bent again, nor offered again but for its knot's rounding.
            knot = self.high[j] if self.hinge[j] == PMIN else self.low[j]
            same = np.isclose(self.shift + self.scale * knots, knot, rtol=1e-6, atol=0)
            useful &= ~(same & (self.feature == self.feature[j]))
            useful[:, j] = False
        knots = np.where(useful & inner.any(axis=0), knots, np.nan).T
        shapes = np.zeros((len(self), 1 + 2 * len(KNOTS), 3))
        shapes[..., 0], shapes[..., 1] = -np.inf, np.inf
        shapes[:, PMIN::2, 1] = shapes[:, PMAX::2, 0] = knots
        for shape in shapes.swapaxes(0, 1)[1:]:
            mean = np.average(X.clip(shape[:, 0], shape[:, 1]), axis=0, weights=weight)
            shape[:, 2] = mean * center
        return shapes

    def with_hinges(self, shapes: np.ndarray) -> Self:
        """Give each line's `shapes` columns of their own, in the search's order."""
        if (n_shapes := shapes.shape[1]) == 1:
            return self
        each = self.take(np.arange(len(self)).repeat(n_shapes))
        low, high, shift = each.shift + each.scale * shapes[..., :3].reshape(-1, 3).T
        hinge = np.tile([STRAIGHT, *[PMIN, PMAX] * len(KNOTS)], len(self))
        return replace(
            each,
            low=np.fmax(low, each.low),
            high=np.fmin(high, each.high),
            shift=shift,
            hinge=np.maximum(hinge, each.hinge),
        )

    def describe(self, design: Design) -> tuple[list[str], np.ndarray, np.ndarray]:
        """Give each output's name, and the shift and scale that made it from that quantity."""
        names = self.names(design)
        for j in np.flatnonzero(self.hinge):
            call, knot = ("pmin", self.high[j]) if self.hinge[j] == PMIN else ("pmax", self.low[j])
            names[j] = f"{call}({names[j]}, {knot:z.7g})"
        if self.rotation is None:
            return names, self.shift, self.scale
        k = self.n_unrotated
        components = [f"PC{i + 1}" for i in range(self.rotation.shape[1] - k)]
        return (
            names[:k] + components,
            np.append(self.shift[:k], np.zeros(len(components))),
            np.append(self.scale[:k], np.ones(len(components))),
        )

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "feature level hinge", np.signedinteger, len(self))
        check_arrays(self, "fill low high shift scale", np.float64, len(self))
        if self.rotation is not None:
            check_arrays(self, "rotation", np.float64, len(self), ANY)
        require(within(self.feature, len(design.features)), "a polynomial's column")
        require(within(self.level, design.n_levels[self.feature], IS_MISSING), "a column's level")
        require(0 <= self.n_unrotated <= len(self), "a rotation")
