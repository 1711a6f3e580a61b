"""The time up to which models are fitted, tuned and scored."""

from dataclasses import replace

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.survival.risk_sets import RiskSets

# Later, too few are left to learn from.
ROWS_BEYOND, EVENTS_BEYOND = 0.2, 0.3


def automatic_horizon(outcome: Outcome, weight: np.ndarray) -> float:
    """Find the latest time that 20% of the rows reach or, if later, 30% of the events."""
    # A row reaches every time before its exit, whenever it entered.
    sets, weight = RiskSets(replace(outcome, entry=None)[weight > 0]), weight[weight > 0]
    # Without an event before it, every row would have the same restricted time.
    latest = int(sets.deaths(weight).astype(bool).argmax()) + 1
    for counted, share in ((weight, ROWS_BEYOND), (weight * sets.event, EVENTS_BEYOND)):
        reached = sets.at_risk(counted) > share * counted.sum() * (1 - 1e-12)
        latest = max(latest, int(reached.sum()) - 1)
    return float(sets.times[min(latest, len(sets.times) - 1)])


def resolve_horizon(horizon: float | None, outcome: Outcome, weight: np.ndarray) -> float:
    """Take the automatic horizon for None, unless all follow-up ends at time 0."""
    return (automatic_horizon(outcome, weight) or np.inf) if horizon is None else horizon
