"""Predictions as the scorer takes them: for each cause, the chance of not having had it."""

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.survival.curves import steps_taken
from survbag.survival.predictor import Predictor
from survbag.survival.risk_sets import RiskSets


def predicted_chances(
    predictor: Predictor,
    values: np.ndarray,
    times: np.ndarray,
    given: float | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Predict for rows that outlive `given`, in shape (n_causes, n_times, n_rows)."""
    ascending, position = np.unique(times, return_inverse=True)
    since, n_causes = None if given is None else np.full(len(values), given), predictor.n_causes()
    codes = [0] if n_causes == 1 else range(1, n_causes + 1)
    states = predictor.states(values, ascending, codes, since, n_jobs).transpose(0, 2, 1)
    return states[:, position] if n_causes == 1 else 1 - states[:, position]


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
