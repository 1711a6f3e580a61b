"""The terms of a prior's regression: straight lines, indicators and a few curved shapes."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from survbag.consistency import ANY, check_arrays, require, within
from survbag.inputs.design import Design
from survbag.inputs.scaling import Scaling


@dataclass(frozen=True)
class Regressors:
    """How to compute the terms from features. A missing value counts as the column's mean."""

    design: Design
    scaling: Scaling  # of the dummy-coded columns, which are held within its bounds
    # The factors whose first level has an indicator too, so that all levels are shrunk alike.
    references: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    # The features that have an indicator of being missing.
    incomplete: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    # The columns that have a bend and a step.
    curved: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    # The lines that are multiplied.
    pairs: np.ndarray = field(default_factory=lambda: np.empty((2, 0), np.int64))  # (2, n_pairs)

    @classmethod
    def of(cls, design: Design, scaling: Scaling) -> Self:
        """Treat all the levels of a factor alike: the first, and any that no row has, too."""
        is_level = design.n_levels[design.column_feature] > 2
        scaling = replace(
            scaling,
            scale=np.where(is_level, 0.5, scaling.scale),
            low=np.where(is_level, 0.0, scaling.low),
            high=np.where(is_level, 1.0, scaling.high),
            binary=scaling.binary | is_level,
            constant=scaling.constant & ~is_level,
        )
        return cls(design, scaling, references=np.flatnonzero(design.n_levels > 2))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Compute all the terms: the `lines`, and then their `shapes`."""
        lines = self.lines(values)
        return np.ascontiguousarray(np.concatenate([lines, self.shapes(lines)], axis=1))

    def lines(self, values: np.ndarray) -> np.ndarray:
        """Compute the standardised columns, and then the indicators."""
        scaling, owner = self.scaling, self.design.column_feature
        standard = scaling.standardise(self.design.expand(values).clip(scaling.low, scaling.high))
        # A factor's centred indicators sum to 0.
        first_levels = [-standard[:, owner == factor].sum(axis=1) for factor in self.references]
        if not first_levels and not len(self.incomplete):
            return np.ascontiguousarray(standard)
        return np.column_stack([standard, *first_levels, absences(values, self.incomplete)])

    def shapes(self, lines: np.ndarray) -> np.ndarray:
        """Compute the bends, then the steps, and then the products."""
        products = lines.take(self.pairs[0], axis=1) * lines.take(self.pairs[1], axis=1)
        return np.concatenate([*bends_and_steps(lines.take(self.curved, axis=1)), products], axis=1)

    def features(self) -> np.ndarray:
        """Name the two features behind each term, often the same, in shape (2, n_terms)."""
        owner = np.concatenate([self.design.column_feature, self.references, self.incomplete])
        single = np.concatenate([owner, owner[self.curved], owner[self.curved]])
        return np.concatenate([[single, single], owner[self.pairs]], axis=1)

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "references incomplete curved", np.signedinteger, ANY)
        check_arrays(self, "pairs", np.signedinteger, 2, ANY)
        require(
            within(np.append(self.references, self.incomplete), len(design.features))
            and within(self.curved, len(design.columns))
            and within(self.pairs, len(design.columns) + len(self.references)),
            "a prior's terms",
        )


def absences(values: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Indicate where `features` are missing, on the scale of a binary column."""
    return 2.0 * np.isnan(values[:, features])


def bends_and_steps(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give a rounded V and an S. Of a normal column, each has a mean of 0 and a variance near 1."""
    rounded = np.sqrt(columns**2 + 0.2)
    return 1.9 * (rounded - 0.966), 1.3 * columns / rounded
