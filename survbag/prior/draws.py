"""The covariates of synthetic rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from survbag.inputs.columns import as_numbers, read_column
from survbag.inputs.design import Design
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling


@dataclass(frozen=True)
class ColumnDraws:
    """Draws covariates from observed rows, or from the distributions that replace them."""

    design: Design
    values: np.ndarray  # (n_rows, n_features)
    chance: np.ndarray | None  # (n_rows,)
    varying: np.ndarray  # the features that are not the same in every row
    ranges: Scaling | None  # given if features are drawn independently, numbers uniformly
    given: dict[int, Any]  # by feature, a scipy.stats distribution or an array of coded values

    @classmethod
    def of(cls, sample: Sample, uniform: bool, given: dict[int, Any]) -> Self:
        """Learn what is not `given` from the sample."""
        weight = sample.weight
        ranges = Scaling.learn(sample.values, weight) if uniform else None
        chance = weight / weight.sum() if np.ptp(weight) else None
        return cls(sample.design, sample.values, chance, sample.varying, ranges, given)

    def draw(self, n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        """Draw values, coded as the sample's; and if they are plain copies, say of which rows."""
        if self.ranges is None:
            rows = rng.choice(len(self.values), n_rows, p=self.chance)
            values = self.values.take(rows, axis=0)
        else:
            ranges, varying = self.ranges, self.varying
            values = self.values[:1].repeat(n_rows, axis=0)
            low, high = ranges.low[varying], ranges.high[varying]
            values[:, varying] = rng.uniform(low, high, (n_rows, len(varying)))
            # A number with two values, such as a 0/1 indicator, is a factor in all but name.
            factors = varying[
                ((self.design.n_levels > 0) | ranges.binary | ranges.constant)[varying]
            ]
            rows = rng.choice(len(self.values), (n_rows, len(factors)), p=self.chance)
            values[:, factors] = self.values[rows, factors]
        for feature, source in self.given.items():
            listed = isinstance(source, np.ndarray)
            values[:, feature] = (
                rng.choice(source, n_rows) if listed else source.rvs(size=n_rows, random_state=rng)
            )
        return values, rows if self.ranges is None and not self.given else None


def read_source(design: Design, name: str, source: Any) -> tuple[int, Any]:
    """Check what the user gave for a feature, and code any list of values."""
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
