"""The searches that cross-validation chooses among."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from survbag.dsa.search.walk import Limits
from survbag.inputs.lines import Lines
from survbag.resampling.bootstraps import Proper


class Search(NamedTuple):
    """One way to search a resample. It gives a model of every size."""

    bootstrap: str | None
    n_screened: int  # the best-ranked candidate columns that it may use
    n_tried: int  # how many of those each resample is offered, at random
    order: int
    degree: int

    @property
    def is_full(self) -> bool:
        """Whether every resample is offered all the screened columns."""
        return self.n_tried == self.n_screened


@dataclass(frozen=True)
class Grid:
    """An estimator's settings, checked and resolved against the design."""

    searches: list[Search]
    n_free: int  # the most terms in a model beyond the forced ones
    deletion: bool
    substitution: bool
    spline: bool
    lines: Lines  # those of the forced terms, then the others, in the user's order if any
    forced: np.ndarray  # (n_forced, width) terms, in positions of `lines`
    forced_hinge: np.ndarray  # (n_forced_lines,)
    forced_knot: np.ndarray  # (n_forced_lines,)
    screening: str | None
    center: bool
    extrapolate: bool
    blend: bool | None  # whether to average models by their risks; None does so if they are bagged
    n_estimators: int
    n_in_folds: int  # the resamples of each fold of the cross-validation
    proper: Proper
    holds_forced: bool = True  # whether the long tails of forced lines are held in too

    @property
    def most_screened(self) -> int:
        """The number of candidates that any search uses."""
        return max(search.n_screened for search in self.searches)

    @property
    def main(self) -> np.ndarray:
        """Mark the searches that are reported: with every screened column, at the top degree."""
        degree = max(search.degree for search in self.searches)
        return np.array([search.is_full and search.degree == degree for search in self.searches])

    @property
    def n_forced_lines(self) -> int:
        """The number of lines in the forced terms."""
        return int(self.forced.max(initial=-1)) + 1

    @property
    def n_searched_lines(self) -> int:
        """The number of lines, the first, that the widest full search uses."""
        return self.n_forced_lines + max(plan.n_tried * plan.is_full for plan in self.searches)

    @property
    def widest_limits(self) -> Limits:
        """The limits that hold every search's."""
        return self.limits(max(self.searches, key=lambda plan: (plan.order, plan.degree)))

    @property
    def sizes(self) -> np.ndarray:
        """The models' sizes, forced terms included."""
        return len(self.forced) + np.arange(self.n_free + 1)

    def limits(self, search: Search) -> Limits:
        """Give the kernel's limits."""
        moves = self.deletion, self.substitution
        return Limits(self.n_free, search.order, search.degree, *moves)

    def n_resamples(self, search: Search, is_final: bool) -> int:
        """Count the resamples behind each of a search's models."""
        return 1 if search.bootstrap is None else self.n_estimators if is_final else self.n_in_folds
