"""The searches that cross-validation chooses among."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from survbag.dsa.search.walk import Limits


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
    """An estimator's settings, checked and resolved against the design.

    Attributes
    ----------
    searches : list of Search
    n_free : int
        The most terms in a model beyond the forced ones.
    forced : ndarray of shape (n_forced, width)
        Regressors, in positions of `forced_columns`.
    forced_columns, candidates : ndarray of int
        The design's columns in forced terms, and the others, in the user's order if any.
    screening : {"t", "pca", None}
    blend : bool or None
        Whether to average models by their risks; None does so if they are bagged.
    prior_options : dict
        Arguments of the proper bootstrap.
    """

    searches: list[Search]
    n_free: int
    deletion: bool
    substitution: bool
    forced: np.ndarray
    forced_columns: np.ndarray
    candidates: np.ndarray
    screening: str | None
    center: bool
    extrapolate: bool
    blend: bool | None
    n_estimators: int
    prior_options: dict[str, Any]

    @property
    def most_screened(self) -> int:
        """The number of candidates that any search uses."""
        return max(search.n_screened for search in self.searches)

    @property
    def sizes(self) -> np.ndarray:
        """The models' sizes, forced terms included."""
        return len(self.forced) + np.arange(self.n_free + 1)

    def limits(self, search: Search) -> Limits:
        """Give the kernel's limits."""
        return Limits(self.n_free, search.order, search.degree, self.deletion, self.substitution)

    def n_resamples(self, search: Search) -> int:
        """Count the resamples behind each of a search's models."""
        return 1 if search.bootstrap is None else self.n_estimators
