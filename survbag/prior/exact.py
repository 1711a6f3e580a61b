"""A prior's share of the posterior, computed exactly in place of drawing rows from it.

The proper bootstrap resamples the mixture ``w * prior + (1 - w) * data``. If the prior's
covariates are the observed ones, every patient's curve is that same mixture. The prior's part is
then known, and trees grown on synthetic rows could only blur it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from survbag.consistency import check_arrays, require
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.prior.drift import accumulate
from survbag.prior.priors import RegressionPrior
from survbag.prior.risk_score import RiskScore
from survbag.survival.cox.partial_likelihood import relative_risk
from survbag.survival.curves import ROUNDING, Curve, steps_taken

EVENT_SHARES = (np.arange(16) + 0.5) / 16
# Prior and trees both pull a row towards the average. A band allows for that on its outer side, by
# an error of this share of the row's distance: enough, on average, to cover the highest tenth.
SHRINKAGE = 0.25


@dataclass(frozen=True)
class ExactPrior:
    """A hazard regression to mix with the trees."""

    score: RiskScore
    baseline: Curve  # the cumulative hazard where the score is 0
    event_hazards: np.ndarray  # the baseline at evenly spaced quantiles of the observed event times
    n_events: float  # in the training rows
    weight: float  # the prior's share of each prediction

    @classmethod
    def of(cls, prior: RegressionPrior, weight: float, sample: Sample, times: np.ndarray) -> Self:
        """Read the prior's baseline at the forest's `times`."""
        baseline = Curve(times, np.interp(times, prior.knot_times, prior.knot_hazards), 0.0)
        steps = steps_taken(times, sample.outcome.time)
        deaths = np.bincount(steps, sample.weight * sample.outcome.event, len(times) + 1)
        counts = deaths[1:].cumsum()
        event_hazards = baseline.values[np.searchsorted(counts, counts[-1] * EVENT_SHARES)]
        return cls(prior.score, baseline, event_hazards, float(counts[-1]), weight)

    def survival(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Give the prior's own curves, in shape (n_rows, n_times)."""
        exponent = self._log_survival(values, self.baseline.at(times))
        return np.exp(exponent, out=exponent)

    def mix_curves(self, trees: np.ndarray, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Mix the prior's curves into the trees', of shape (..., n_rows, n_times)."""
        return self._mix(trees, self.survival(values, times))

    def band(
        self,
        trees: np.ndarray,
        risk: np.ndarray,
        values: np.ndarray,
        times: np.ndarray,
        tail: float,
    ) -> np.ndarray:
        """Give lower and upper limits, which leave a `tail` each, in shape (2, n_rows, n_times).

        `trees` are single trees' curves, of shape (n_trees, n_rows, n_times), and `risk` is the
        mixture's score. All errors are normal in the log cumulative hazard.
        """
        # At a typical time, the baseline rests on half the events.
        error = np.sqrt(self.score.uncertainty(values)[:, None] + 1 / (1 + self.n_events / 2))
        errors = np.multiply.outer(ndtri((np.arange(len(trees)) + 0.5) / len(trees)), error)
        draws = self.mix_curves(trees, values, times) ** relative_risk(errors)
        lower, upper = np.quantile(draws, [tail, 1 - tail], axis=0)
        # Leaves blur the highest risks, so no mixture gets near 0 even where the prior is right.
        own, z = self.survival(values, times), -ndtri(max(tail, ROUNDING))
        lower = np.minimum(lower, own ** relative_risk(z * error))
        upper = np.maximum(upper, own ** relative_risk(-z * error))
        ordinary = -np.expm1(-self.event_hazards * np.exp(self.score.mean @ self.score.coef)).mean()
        pull = z * SHRINKAGE * (_log_hazard(risk) - _log_hazard(ordinary))[:, None]
        return np.array([lower, upper]) ** relative_risk(np.array([pull.clip(0), pull.clip(max=0)]))

    def mix_risk(self, trees: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Mix the prior's chance of an event by a random event time into the trees'."""
        return self._mix(
            trees, -np.expm1(self._log_survival(values, self.event_hazards)).mean(axis=1)
        )

    def mix_gains(self, trees: np.ndarray) -> np.ndarray:
        """Mix the score's chi-squared by feature into each tree's."""
        return self._mix(trees, self.score.chi_squared(self.n_events))

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "event_hazards", np.float64, len(EVENT_SHARES))
        require(0 <= self.weight <= 1 and self.n_events >= 0, "a prior's weight")

    def _log_survival(self, values: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        ends = self.baseline.at(self.score.drift.times)
        return accumulate(-self.score.ratios(values), ends, baseline)

    def _mix(self, trees: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Overwrite both, since fresh memory for long curves costs more than their arithmetic."""
        trees *= 1 - self.weight
        own *= self.weight
        trees += own
        return trees


def _log_hazard(risk: np.ndarray) -> np.ndarray:
    return np.log(-np.log1p(-np.clip(risk, ROUNDING, 1 - ROUNDING)))
