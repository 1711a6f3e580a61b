"""Predictions as the scorer takes them: for each cause, the chance of not having had it."""

from typing import Any

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.survival.curves import ROUNDING, steps_taken
from survbag.survival.risk_sets import RiskSets


def predicted_chances(
    predictor: Any,
    competing: bool,
    values: np.ndarray,
    times: np.ndarray,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Predict at times in any order, in shape (n_causes, n_times, n_rows)."""
    if not competing:
        return predictor.survival(values, times, n_jobs).T[None]
    ascending, position = np.unique(times, return_inverse=True)
    return 1 - predictor.incidence(values, ascending, n_jobs).transpose(0, 2, 1)[:, position]


def observed_chances(outcome: Outcome, weight: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Estimate by Aalen and Johansen, or so by Kaplan and Meier, in shape (n_causes, n_times)."""
    sets = RiskSets(outcome)
    survival = np.append(1.0, sets.product_limit(sets.hazard(weight)).values)
    chances = survival[None]
    if outcome.causes:
        codes = range(1, len(outcome.causes) + 1)
        hazards = [RiskSets(outcome.of_cause(code)).hazard(weight) for code in codes]
        chances = 1 - np.pad(survival[:-1] * hazards, ((0, 0), (1, 0))).cumsum(axis=1)
    return chances[:, steps_taken(sets.times, times)]


def among_survivors(chances: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Condition on no event by the time of the `earlier` chances; NaN where that had no chance."""
    n_others = len(earlier) - 1
    alive = earlier.sum(axis=0) - n_others
    alive = np.where(alive > ROUNDING * n_others, alive, np.nan)
    return ((chances - (earlier - alive)) / alive).clip(0, 1)
