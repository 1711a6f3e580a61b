"""Inverse probability of censoring weights, their caps, and the horizon."""

import numpy as np

from survbag.censoring.base import CensoringSurvival
from survbag.inputs.arguments import check_choice, check_number
from survbag.survival.risk_sets import RiskSets

FOLLOWED_TO_HORIZON = 0.2


def inverse_weights(
    G: CensoringSurvival, rows: np.ndarray, times: np.ndarray, cap: float
) -> np.ndarray:
    """Give ``1 / G.before(rows, times)``, held to `cap`."""
    return np.minimum(1 / G.before(rows, times), cap)


def weight_cap(max_weight: float | None, max_weight_share: float | None, n_rows: int) -> float:
    """Find the lower of an absolute cap and a share of `n_rows`; infinity if neither is set."""
    cap = np.inf
    if max_weight is not None and max_weight != np.inf:
        cap = check_number("max_weight", max_weight, low=1)
    if max_weight_share is not None:
        share = check_number("max_weight_share", max_weight_share, low=0, high=1)
        if share == 0:
            raise ValueError("max_weight_share must be above 0; use None for no cap.")
        # No weight is under 1, so a lower cap would only shrink them all alike.
        cap = min(cap, max(share * n_rows, 1.0))
    return cap


def restrict(time: np.ndarray, event: np.ndarray, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Stop the clock at `horizon`: a row followed that long is fully observed."""
    return np.minimum(time, horizon), event | (time >= horizon)


def read_horizon(
    horizon: float | str | None, time: np.ndarray, event: np.ndarray, weight: np.ndarray
) -> float:
    """Turn the ``horizon`` argument into a time.

    None is infinity. "auto" is the latest time to which a fifth of the rows are followed, so
    that G is at least 0.2, but after the first event; with no censoring it is infinity.
    """
    if isinstance(horizon, str):
        check_choice("horizon", horizon, ("auto",))
        return _automatic_horizon(time[weight > 0], event[weight > 0], weight[weight > 0])
    if horizon is None or horizon == np.inf:
        return np.inf
    if check_number("horizon", horizon, low=0) == 0:
        raise ValueError("horizon must be above 0; use None for no horizon.")
    return float(horizon)


def _automatic_horizon(time: np.ndarray, event: np.ndarray, weight: np.ndarray) -> float:
    if event.all():
        return np.inf
    sets = RiskSets.of(time, event)
    followed = sets.at_risk(weight) >= FOLLOWED_TO_HORIZON * weight.sum() * (1 - 1e-12)
    # Without an event before it, every row would have the same restricted time.
    after_first_event = sets.deaths(weight).astype(bool).argmax() + 1
    latest = min(max(followed.sum() - 1, after_first_event), len(sets.times) - 1)
    return float(sets.times[latest]) or np.inf
