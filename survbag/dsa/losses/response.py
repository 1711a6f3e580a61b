"""Squared error made observable: a response and a weight for every row."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Response:
    """What to regress on, for all of a sample's rows, as learnt from some of them.

    Attributes
    ----------
    y : ndarray of shape (n_rows, n_columns)
    weight : ndarray of shape (n_rows,)
        Multiplies the rows' own weights.
    notes : Counter
        The censoring model's fallbacks and warnings.
    """

    y: np.ndarray
    weight: np.ndarray
    notes: Counter[str] = field(default_factory=Counter)

    def resampled(self, weight: np.ndarray) -> "Response":
        """Give the response for a resample with these weights, and only its own notes."""
        return Response(self.y, self.weight)


class Loss(Protocol):
    """A recipe for responses."""

    def learn(self, weight: np.ndarray, split: int) -> Response:
        """Learn from the rows of positive weight. The final fit is split -1."""


@dataclass(frozen=True)
class CompleteLoss:
    """The loss of uncensored outcomes, with any weights that the user gave for each split."""

    y: np.ndarray
    split_weights: np.ndarray

    def learn(self, weight: np.ndarray, split: int) -> Response:
        """Look up the split's weights."""
        return Response(self.y, self.split_weights[split])
