"""Outcome families: what a polynomial's value means, and how it is judged."""

from dataclasses import dataclass

import numpy as np

# Moves of each kind that are fitted by maximum likelihood, after ranking by score statistics.
REFITS = 8
# Those statistics grow exact with the rows, so the fits together need read only so many.
REFITTED_ROWS = 80_000


@dataclass(frozen=True)
class Family:
    """Gaussian with one column of outcomes, binomial with two, multinomial with more."""

    n_columns: int

    @property
    def n_outputs(self) -> int:
        """The number of polynomials: one, or a logit for each class after the first."""
        return max(self.n_columns - 1, 1)

    def n_refits(self, n_rows: int) -> int | None:
        """Give the search's argument of that name."""
        return None if self.n_columns == 1 else min(-(-REFITTED_ROWS // n_rows), REFITS)

    @property
    def loss_name(self) -> str:
        """What `loss` measures."""
        names = {1: "squared error", 2: "squared error of the probability"}
        return names.get(self.n_columns, "minus the log-likelihood")

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Turn values of shape (..., n_outputs, n_rows) into means (..., n_columns, n_rows)."""
        if self.n_columns == 1:
            return values
        logits = np.concatenate([np.zeros_like(values[..., :1, :]), values], axis=-2)
        odds = np.exp(logits - logits.max(axis=-2, keepdims=True))
        return odds / odds.sum(axis=-2, keepdims=True)

    def loss(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Give each row's loss, of shape (..., n_rows), for outcomes (n_rows, n_columns)."""
        mean = self.mean(values)
        if self.n_columns <= 2:
            return (y[:, -1] - mean[..., -1, :]) ** 2
        return -(y.T * np.log(np.maximum(mean, np.finfo(float).tiny))).sum(axis=-2)

    def log_likelihood(self, risk: np.ndarray) -> np.ndarray:
        """Turn mean losses into a log-likelihood per row, up to a constant."""
        if self.n_columns > 2:
            return -risk
        return -np.log(np.maximum(risk, np.finfo(float).tiny)) / 2
