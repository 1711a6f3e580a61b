"""The three stages of a censoring model: specified, bound to a sample, and fitted."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import KW_ONLY, dataclass
from typing import Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator

from survbag.inputs.arguments import check_number
from survbag.inputs.sample import Sample

FLOOR = 0.01


@dataclass(frozen=True)
class CensoringSurvival(ABC):
    """G: the estimated probability that a row of the sample remains uncensored."""

    floor: float  # the least value that `before` gives, so that no weight is infinite
    notes: Counter[str]  # fallbacks and R's warnings during the fit, by message
    _: KW_ONLY
    choice: str = ""  # which model the data chose, if they had a say

    @abstractmethod
    def unfloored(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Read the estimate as `before` does, but without the floor."""

    def before(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Give the probability that each row is not censored before `times`.

        Parameters
        ----------
        rows : ndarray of int of shape (n,)
            Positions in the sample; they need not have been in the fit.
        times : ndarray of shape (n, 1) or (1, n_times)
            One time for each row, or a grid for all of them.

        Returns
        -------
        ndarray
            Broadcasts to (n, 1) or (n, n_times).
        """
        return np.maximum(self.unfloored(rows, times), self.floor)

    def for_resamples(self, bound: "BoundCensoring") -> "BoundCensoring | None":
        """Give what to refit on resamples of the rows that `bound` was fitted to, if anything."""
        return bound


class BoundCensoring(Protocol):
    """A model with its covariates encoded for all of a sample's rows, and nothing learnt."""

    def fit(self, weights: np.ndarray) -> CensoringSurvival:
        """Learn from the rows of positive weight; `weights` has one entry for each row."""


class CensoringModel(BaseEstimator, ABC):
    """What users pass as ``censoring=``. It holds its settings, and never a fit."""

    @abstractmethod
    def describe(self) -> str:
        """Name the model for a summary."""

    @abstractmethod
    def bind(self, sample: Sample) -> BoundCensoring:
        """Check the settings, and prepare to fit many weightings of `sample`."""

    def describe_fit(self, G: CensoringSurvival | None) -> str:
        """Name the model, and what it became in a fit."""
        return self.describe() + (f": {G.choice}" if G and G.choice else "")

    def for_storage(self) -> Self:
        """Give the model as it may be written to a file: with no code and no patients' rows."""
        return self


def check_floor(floor: float) -> float:
    """Check a model's `floor` argument."""
    return check_number("floor", floor, low=1e-12, high=1)
