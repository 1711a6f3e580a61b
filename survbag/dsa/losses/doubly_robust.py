"""The doubly robust transform: a response for every row, censored or not.

With Q(u) = E[Z | T > u, W] from a working model, summing the usual formula by parts gives

    Z* = Q(0) + sum over the steps u of Q that the row outlived of (Q(u) - Q(u-)) / G(u-)
              + observed * (Z - Q(T-)) / G(T-).

Only G changes from one resample to the next, and the cost is rows x steps.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.censoring.base import CensoringSurvival
from survbag.censoring.weights import inverse_weights
from survbag.dsa.losses.targets import Target
from survbag.inputs.outcome import Outcome
from survbag.survival.curves import Curve, steps_taken, thin

MOST_STEPS = 48


@dataclass(frozen=True)
class DoublyRobust:
    """The parts of the transform that come from the working model."""

    time: np.ndarray  # (n_rows,)
    steps: np.ndarray  # (n_steps,) the times at which Q changes
    start: np.ndarray  # (n_rows,) Q(0)
    # Q's change at each step that the row outlived, and 0 at the others.
    changes: np.ndarray  # (n_rows, n_steps)
    surprise: np.ndarray  # (n_rows,) z - Q(T-) for observed rows, and 0 for the others

    @classmethod
    def of(cls, outcome: Outcome, z: np.ndarray, steps: np.ndarray, Q: np.ndarray) -> Self:
        """Prepare from Q, of shape (n_rows, n_steps + 1), at the start and after each step."""
        time, observed = outcome.time, outcome.event
        # Deaths come first, so a row censored at a step has outlived it.
        outlived = np.where(
            observed, steps_taken(steps, time, before=True), steps_taken(steps, time)
        )
        changes = np.diff(Q) * (np.arange(len(steps)) < outlived[:, None])
        surprise = observed * (z - Q[np.arange(len(Q)), outlived])
        return cls(time, steps, Q[:, 0].copy(), changes, surprise)

    def response(self, G: CensoringSurvival, cap: float) -> np.ndarray:
        """Give Z* for every row."""
        rows = np.arange(len(self.time))
        at_steps = inverse_weights(G, rows, self.steps[None, :], cap)
        at_end = inverse_weights(G, rows, self.time[:, None], cap)[:, 0]
        return self.start + np.vecdot(self.changes, at_steps) + self.surprise * at_end


def expected_targets(
    baseline: Curve, risk: np.ndarray, target: Target, end: float
) -> tuple[np.ndarray, np.ndarray]:
    """Find the steps and values of Q under proportional hazards.

    Parameters
    ----------
    baseline : Curve
        The baseline cumulative hazard.
    risk : ndarray of shape (n_rows,)
        Relative risks.
    target : Target
    end : float
        The time given to those who outlive the baseline: the horizon, or the last follow-up.
    """
    jumps = np.diff(baseline.values, prepend=0.0)
    counted = (jumps > 0) & (baseline.times < end)
    times, jumps = baseline.times[counted], jumps[counted]
    steps = thin(times, MOST_STEPS)
    interval = steps_taken(steps, times, before=True)
    hazard = np.bincount(interval, jumps)
    typical = np.bincount(interval, jumps * target.of(times)) / hazard
    Q = np.empty((len(steps) + 1, len(risk)))
    Q[-1] = target.of(np.array(end))
    for k in reversed(range(len(steps))):
        Q[k] = typical[k] + np.exp(-hazard[k] * risk) * (Q[k + 1] - typical[k])
    return steps, np.ascontiguousarray(Q.T)
