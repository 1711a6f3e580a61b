"""Predictions as the scorer takes them: for each cause, the chance of not having had it."""

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.survival.curves import steps_taken
from survbag.survival.predictor import Predictor
from survbag.survival.risk_sets import RiskSets

# A model makes several copies of its curves on the way, so rows go in blocks of a few megabytes.
VALUES_AT_ONCE = 1_000_000


def predicted_chances(
    predictor: Predictor,
    values: np.ndarray,
    times: np.ndarray,
    given: float | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Predict for rows that outlive `given`, in shape (n_causes, n_times, n_rows)."""
    ascending, position = np.unique(times, return_inverse=True)
    n_causes, size = predictor.n_causes(), VALUES_AT_ONCE // len(times) + 1
    codes = [0] if n_causes == 1 else range(1, n_causes + 1)
    chances = np.empty((n_causes, len(times), len(values)))
    for start in range(0, len(values), size):
        block = values[start : start + size]
        since = None if given is None else np.full(len(block), given)
        states = predictor.states(block, ascending, codes, since, n_jobs).transpose(0, 2, 1)
        chances[..., start : start + size] = states[:, position]
    return chances if n_causes == 1 else np.subtract(1, chances, out=chances)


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
