"""What a search sees: lines held to a range and scaled, and their hinges or components."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.chunks import on_side
from survbag.compiled import kernel
from survbag.consistency import ANY, check_arrays, require, within
from survbag.inputs.design import Design
from survbag.inputs.lines import IS_MISSING, Lines
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling, quantiles
from survbag.resampling.subjects import some_of

# A hinge is a line held below a knot (pmin) or above it (pmax).
STRAIGHT, PMIN, PMAX = 0, 1, 2
KNOTS = np.array([0.2, 0.5, 0.8])
# So many rows place a quantile to within one per cent of them.
QUANTILE_ROWS = 5000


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
        return self.transform(self.read(values))

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        """Do so in place, to lines that have been read."""
        _transform(matrix, np.array([self.fill, self.low, self.high, self.shift, self.scale]))
        return matrix

    def by_input(self, values: np.ndarray) -> np.ndarray:
        """Give `scaled` on its side, of shape (n_inputs, n_rows)."""
        return on_side(lambda rows: self.scaled(values[rows]), np.empty((len(self), len(values))))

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

    def hinges(self, sample: Sample, weight: np.ndarray, center: bool) -> np.ndarray:
        """Lay out each line's shapes as `Table` takes them, from the rows of positive weight."""
        rows = some_of(weight, QUANTILE_ROWS)
        X, share = self.scaled(sample.values[rows]), weight[rows] / weight[rows].sum()
        raw = self.read(some_values(sample.values, weight))
        knots = (quantiles(raw, KNOTS) - self.shift) / self.scale
        least, most = np.fmin.reduce(raw, axis=0), np.fmax.reduce(raw, axis=0)
        low, high = self.transform(np.array([least, most]))
        margin = 1e-9 * (high - low)
        inner = (raw > least) & (raw < most)
        useful = (np.diff(knots, axis=0, prepend=low[None]) > margin) & (knots < high - margin)
        for j in np.flatnonzero(self.hinge):
            # A forced hinge is not bent again, nor offered again but for its knot's rounding.
            knot = self.high[j] if self.hinge[j] == PMIN else self.low[j]
            same = np.isclose(self.shift + self.scale * knots, knot, rtol=1e-6, atol=0)
            useful &= ~(same & (self.feature == self.feature[j]))
            useful[:, j] = False
        useful &= inner.any(axis=0) & ~self.are_curved(sample.design)
        knots = np.where(useful, knots, np.nan).T
        shapes = np.zeros((len(self), 1 + 2 * len(KNOTS), 3))
        shapes[..., 0], shapes[..., 1] = -np.inf, np.inf
        shapes[:, PMIN::2, 1] = shapes[:, PMAX::2, 0] = knots
        for shape in shapes.swapaxes(0, 1)[1:]:
            shape[:, 2] = share @ np.minimum(np.maximum(X, shape[:, 0]), shape[:, 1]) * center
        return shapes

    def with_hinges(self, shapes: np.ndarray) -> Self:
        """Give each line's `shapes` columns of their own, in the search's order."""
        each = self.take(np.arange(len(self)).repeat(shapes.shape[1]))
        low, high, shift = each.shift + each.scale * shapes.reshape(-1, 3).T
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


def some_values(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Pick enough rows for quantiles. A column that nearly all of them lack has its own."""
    some = values[some_of(weight, QUANTILE_ROWS)]
    if len(some) < np.count_nonzero(weight):
        for j in np.flatnonzero(np.isnan(some).mean(axis=0) > 0.9):
            own = values[some_of(weight * ~np.isnan(values[:, j]), QUANTILE_ROWS), j]
            some[:, j] = np.append(own, np.full(len(some) - len(own), np.nan))
    return some


@kernel
def _transform(matrix: np.ndarray, rules: np.ndarray) -> None:
    fill, low, high, shift, scale = rules[0], rules[1], rules[2], rules[3], rules[4]
    for i in range(len(matrix)):
        row = matrix[i]
        for j in range(len(row)):
            x = fill[j] if np.isnan(row[j]) else row[j]
            x = low[j] if x < low[j] else x
            row[j] = ((high[j] if x > high[j] else x) - shift[j]) / scale[j]
