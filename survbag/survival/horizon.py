"""The time up to which models are fitted, tuned and scored."""

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.survival.risk_sets import RiskSets

FOLLOWED = 0.2


def automatic_horizon(outcome: Outcome, weight: np.ndarray) -> float:
    """Find the latest time to which a fifth of the rows are followed, but after the first event."""
    sets = RiskSets(outcome[weight > 0])
    weight = weight[weight > 0]
    followed = sets.at_risk(weight) >= FOLLOWED * weight.sum() * (1 - 1e-12)
    # Without an event before it, every row would have the same restricted time.
    after_first_event = sets.deaths(weight).astype(bool).argmax() + 1
    return float(sets.times[min(max(followed.sum() - 1, after_first_event), len(sets.times) - 1)])


def resolve_horizon(horizon: float | None, outcome: Outcome, weight: np.ndarray) -> float:
    """Take the automatic horizon for None, unless all follow-up ends at time 0."""
    return (automatic_horizon(outcome, weight) or np.inf) if horizon is None else horizon
