"""Squared error made observable: a response and a weight for every row."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from survbag.inputs.weights import Weights


@dataclass(frozen=True)
class Response:
    """What to regress on, for all of a sample's rows, as learnt from some of them."""

    y: np.ndarray  # (n_rows, n_columns)
    weight: np.ndarray  # (n_rows,) multiplies the rows' own weights
    # The censoring model's fallbacks and warnings.
    notes: Counter[str] = field(default_factory=Counter)

    @property
    def is_refitted(self) -> bool:
        """Whether each resample has a response of its own."""
        return False

    def resampled(self, weight: np.ndarray) -> "Response":
        """Give the response for a resample with these weights, and only its own notes."""
        return Response(self.y, self.weight)


class Loss(Protocol):
    """A recipe for responses."""

    def learn(self, weights: Weights, split: int) -> Response:
        """Learn from the rows of positive weight. The final fit is split -1."""


@dataclass(frozen=True)
class CompleteLoss:
    """The loss of uncensored outcomes, with any weights that the user gave for each split."""

    y: np.ndarray
    split_weights: np.ndarray

    def learn(self, weights: Weights, split: int) -> Response:
        """Look up the split's weights."""
        return Response(self.y, self.split_weights[split])
