"""The covariates of synthetic rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from survbag.inputs.arguments import check_choice
from survbag.inputs.columns import as_numbers, read_column
from survbag.inputs.design import Design
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling


@dataclass(frozen=True)
class ColumnDraws:
    """Draws covariates from observed rows, or from the distributions that replace them.

    Attributes
    ----------
    design : Design
    values : ndarray of shape (n_rows, n_features)
    chance : ndarray of shape (n_rows,), or None if the rows are equally likely
    ranges : Scaling or None
        Given if features are drawn independently, numbers uniformly.
    given : dict
        By feature, a scipy.stats distribution or an array of coded values.
    """

    design: Design
    values: np.ndarray
    chance: np.ndarray | None
    ranges: Scaling | None
    given: dict[int, Any]

    @classmethod
    def of(cls, columns: Any, sample: Sample) -> Self:
        """Read a prior's `columns`."""
        design, weight, given, ranges = sample.design, sample.weight, {}, None
        if isinstance(columns, Mapping):
            given = dict(_read_column(design, *entry) for entry in columns.items())
        elif check_choice("The prior's columns", columns, ("observed", "uniform")) == "uniform":
            ranges = Scaling.learn(sample.values, weight)
        chance = weight / weight.sum() if np.ptp(weight) else None
        return cls(design, sample.values, chance, ranges, given)

    def draw(self, n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        """Draw values, coded as the sample's; and if they are plain copies, say of which rows."""
        if self.ranges is None:
            rows = rng.choice(len(self.values), n_rows, p=self.chance)
            values = self.values.take(rows, axis=0)
        else:
            values = rng.uniform(self.ranges.low, self.ranges.high, (n_rows, self.values.shape[1]))
            # A number with two values, such as a 0/1 indicator, is a factor in all but name.
            factors = np.flatnonzero((self.design.n_levels > 0) | self.ranges.binary)
            rows = rng.choice(len(self.values), (n_rows, len(factors)), p=self.chance)
            values[:, factors] = self.values[rows, factors]
        for feature, source in self.given.items():
            listed = isinstance(source, np.ndarray)
            values[:, feature] = (
                rng.choice(source, n_rows) if listed else source.rvs(size=n_rows, random_state=rng)
            )
        return values, rows if self.ranges is None and not self.given else None


def _read_column(design: Design, name: str, source: Any) -> tuple[int, Any]:
    if name not in design.features:
        raise ValueError(
            f"The prior's columns name {name!r}, but the model has {show(design.features)}."
        )
    feature, label = design.features.index(name), f"The prior's column {name!r}"
    levels = design.levels(feature)
    if hasattr(source, "rvs") and not levels:
        return feature, source
    if np.ndim(source) != 1 or len(source) == 0:
        raise TypeError(f"{label} must be a list of values or, for a number, a distribution.")
    if not levels:
        numbers = np.array(as_numbers(read_column(source, label), label))
        if np.isinf(numbers).any():
            raise ValueError(f"{label} has an infinite value.")
        return feature, numbers
    if unknown := sorted(set(map(str, source)) - set(levels)):
        raise ValueError(f"{label} has {show(unknown)}, but its levels are {show(levels)}.")
    return feature, np.array([levels.index(str(level)) for level in source], dtype=float)
