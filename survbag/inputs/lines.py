"""The plain columns that a model is offered: numbers, levels, and whether a value is missing."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from survbag.inputs.design import Design
from survbag.inputs.ranges import ranges
from survbag.inputs.sample import Sample

# In place of a level.
NUMBER, IS_MISSING = -1, -2
# An indicator of fewer rows would only fit their noise.
LEAST_MISSING = 5


@dataclass(frozen=True)
class Lines:
    """Columns, each read from one of the design's features."""

    feature: np.ndarray  # (n_columns,)
    level: np.ndarray  # (n_columns,) the code that it indicates, `NUMBER` or `IS_MISSING`

    def __len__(self) -> int:
        return len(self.feature)

    def take(self, columns: np.ndarray) -> Self:
        """Select columns."""
        return replace(self, **{k: v[columns] for k, v in self._by_column().items()})

    def then(self, others: Self) -> Self:
        """Append columns."""
        arrays = self._by_column().items()
        return replace(self, **{k: np.concatenate([v, vars(others)[k]]) for k, v in arrays})

    def _by_column(self) -> dict[str, np.ndarray]:
        return {k: v for k, v in vars(self).items() if getattr(v, "ndim", 0) == 1}

    def read(self, values: np.ndarray) -> np.ndarray:
        """Compute the columns from the features' values; NaN is missing."""
        in_order = len(self) == values.shape[1] and (self.feature == np.arange(len(self))).all()
        matrix = values.copy() if in_order else values.take(self.feature, axis=1)
        if len(coded := (self.level != NUMBER).nonzero()[0]):
            codes, level = matrix[:, coded], self.level[coded]
            unknown = np.where(level == IS_MISSING, 1.0, np.nan)
            matrix[:, coded] = np.where(np.isnan(codes), unknown, codes == level)
        return matrix

    def names(self, design: Design) -> list[str]:
        """Name the columns as R would."""
        first = design.column_feature.searchsorted(self.feature)

        def name(feature: int, level: int, column: int) -> str:
            if level == IS_MISSING:
                return f"is.na({design.features[feature]})"
            if level == 0:
                return design.features[feature] + design.levels(feature)[0]
            return design.columns[column + max(level - 1, 0)]

        return [*map(name, self.feature.tolist(), self.level.tolist(), first.tolist())]

    def are_curved(self, design: Design) -> np.ndarray:
        """Mark the columns of a formula's own splines."""
        return np.isin(design.feature_variable[self.feature], design.spline_variables())


def design_lines(design: Design) -> Lines:
    """List the design's own columns."""
    feature = design.column_feature
    level = np.arange(len(feature)) - feature.searchsorted(feature) + 1
    return Lines(feature, np.where(design.n_levels[feature], level, NUMBER))


def offered_lines(sample: Sample, missingness: bool) -> Lines:
    """List the columns that vary, with every level of a factor, and perhaps what is missing.

    Levels come in the order of the rows, so that neither their names nor the reference matters.
    """
    values, rows, n_levels = sample.values, sample.weight > 0, sample.design.n_levels
    low, high, n_missing = ranges(values, sample.weight)
    varies = low < high
    numbers = np.flatnonzero(varies & (n_levels <= 2))
    pairs = [(numbers, np.where(n_levels[numbers], 1, NUMBER))]
    for feature in np.flatnonzero(varies & (n_levels > 2)):
        codes = pd.unique(values[rows, feature])
        codes = codes[~np.isnan(codes)]
        pairs.append((np.full(len(codes), feature), codes))
    if missingness:
        often = np.flatnonzero(np.minimum(n_missing, rows.sum() - n_missing) >= LEAST_MISSING)
        # Features that are missing together need one indicator.
        distinct = [*{np.isnan(values[rows, j]).tobytes(): j for j in often[::-1]}.values()]
        pairs.append((np.array(distinct), np.full(len(distinct), IS_MISSING)))
    lines = Lines(*(np.concatenate(part).astype(np.int64) for part in zip(*pairs, strict=True)))
    return lines.take(lines.feature.argsort(kind="stable"))
