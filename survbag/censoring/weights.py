"""Inverse probability of censoring weights, and their caps."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from survbag.censoring.base import CensoringSurvival
from survbag.inputs.arguments import check_number


@dataclass(frozen=True)
class Cap:
    """The largest weight: absolutely, and as a share of the rows."""

    weight: float
    share: float

    @classmethod
    def read(cls, max_weight: Any, max_weight_share: Any) -> Self:
        """Check the arguments of these names."""
        weight = share = np.inf
        if max_weight is not None:
            weight = check_number("max_weight", max_weight, low=1, high=np.inf)
        if max_weight_share is not None:
            share = check_number("max_weight_share", max_weight_share, low=0, high=1)
        if share == 0:
            raise ValueError("max_weight_share must be above 0; use None for no cap.")
        return cls(weight, share)

    def among(self, n_rows: int) -> float:
        """Find the lower cap. No weight is under 1, so a lower one would only shrink all alike."""
        return min(self.weight, max(self.share * n_rows, 1.0))


def inverse_weights(
    G: CensoringSurvival, rows: np.ndarray, times: np.ndarray, cap: float
) -> np.ndarray:
    """Give ``1 / G.before(rows, times)``, held to `cap`."""
    return np.minimum(1 / G.before(rows, times), cap)
