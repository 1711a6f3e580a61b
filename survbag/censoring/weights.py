"""Inverse probability of censoring weights, their caps, and the horizon."""

import numpy as np

from survbag.censoring.base import CensoringSurvival
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.arguments import check_choice, check_number

UNCENSORED_AT_HORIZON = 0.25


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

    None is infinity. "auto" is the latest observed time that a row still reaches uncensored
    with probability 0.25, by Kaplan-Meier; with no censoring it is infinity.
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
    G = BoundKaplanMeier.of(time, event).fit(weight)
    reachable = G.values[:-1] >= UNCENSORED_AT_HORIZON - 1e-12
    # A horizon of 0 would leave nothing to predict.
    reachable[: 1 + (G.times[0] == 0)] = True
    return float(G.times[reachable][-1])
