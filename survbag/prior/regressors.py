"""The terms of a prior's regression: straight lines, indicators and a few curved shapes."""

from dataclasses import dataclass, field

import numpy as np

from survbag.inputs.design import Design
from survbag.inputs.scaling import Scaling


@dataclass(frozen=True)
class Regressors:
    """How to compute the terms from features. A missing value counts as the column's mean.

    Attributes
    ----------
    design : Design
    scaling : Scaling
        Of the dummy-coded columns, which are held within its bounds.
    references : ndarray of int
        The factors whose first level has an indicator too, so that all levels are shrunk alike.
    incomplete : ndarray of int
        The features that have an indicator of being missing.
    curved : ndarray of int
        The columns that have a bend and a step.
    pairs : ndarray of int of shape (2, n_pairs)
        The columns that are multiplied.
    """

    design: Design
    scaling: Scaling
    references: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    incomplete: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    curved: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    pairs: np.ndarray = field(default_factory=lambda: np.empty((2, 0), np.int64))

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
        missing = 2.0 * np.isnan(values[:, self.incomplete])
        return np.column_stack([standard, *first_levels, missing])

    def shapes(self, lines: np.ndarray) -> np.ndarray:
        """Compute the bends (a rounded V), then the steps (an S), and then the products.

        If the columns are normal, each has a mean of 0 and a variance near 1.
        """
        columns = lines.take(self.curved, axis=1)
        rounded = np.sqrt(columns**2 + 0.2)
        products = lines.take(self.pairs[0], axis=1) * lines.take(self.pairs[1], axis=1)
        return np.concatenate([1.9 * (rounded - 0.966), 1.3 * columns / rounded, products], axis=1)

    def features(self) -> np.ndarray:
        """Name the two features behind each term, often the same, in shape (2, n_terms)."""
        owner = self.design.column_feature
        curved = owner[self.curved]
        single = np.concatenate([owner, self.references, self.incomplete, curved, curved])
        return np.concatenate([[single, single], owner[self.pairs]], axis=1)
