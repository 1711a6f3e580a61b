"""From a predicted mean of the target to a log relative risk."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from survbag.dsa.losses.doubly_robust import expected_targets
from survbag.dsa.losses.targets import Target
from survbag.survival.cox.ridge import fit_cox
from survbag.survival.cox.sweep import Sweep

LOG_RISKS = np.linspace(4, -4, 81)
# The mean target levels off at both ends, and a polynomial follows that as far as the data let it.
# So links that go straight over these shares of the range are weighed by their likelihood.
STRAIGHT_SHARES = 0.5, 0.25, 0.12, 0.04
# Only enough to keep a slope finite when the scores order the deaths perfectly.
PENALTY = 0.01


@dataclass(frozen=True)
class Link:
    """The log relative risk at which the mean target equals a prediction."""

    means: np.ndarray
    log_risks: np.ndarray

    @classmethod
    def of(cls, means: np.ndarray, straight: float) -> "Link":
        """Keep the table, less the share `straight` of its range at either end."""
        if means[-1] - means[0] <= 4e-9 * abs(means[-1]):
            return NO_LINK
        margin, middle = straight * (means[-1] - means[0]), len(means) // 2
        first, last = means.searchsorted([means[0] + margin, means[-1] - margin])
        kept = (
            slice(min(first, middle - 1), max(last, middle + 2))
            if straight < 0.5
            else slice(middle - 1, middle + 1)
        )
        return cls(means[kept], LOG_RISKS[kept])

    def at(self, prediction: np.ndarray) -> np.ndarray:
        """Interpolate, and beyond the table extend its end segments."""
        left = np.clip(self.means.searchsorted(prediction) - 1, 0, len(self.means) - 2)
        slope = np.diff(self.log_risks) / np.diff(self.means)
        return self.log_risks[left] + slope[left] * (prediction - self.means[left])


NO_LINK = Link(np.array([0.0, 1.0]), np.zeros(2))


def mean_targets(scores: np.ndarray, sweep: Sweep, target: Target, last_time: float) -> np.ndarray:
    """Tabulate the mean target at `LOG_RISKS`, from the baseline of a Cox model of the scores."""
    baseline = fit_cox(scores[:, None], sweep, PENALTY).likelihood.baseline()
    end = min(target.horizon, last_time)
    return expected_targets(baseline, np.exp(LOG_RISKS), target, end)[1][:, 0]


def likely_link(means: np.ndarray, predictions: np.ndarray, sweep: Sweep) -> Link:
    """Average the links by their likelihoods. `means` are the mean targets at `LOG_RISKS`."""
    links = [Link.of(means, share) for share in STRAIGHT_SHARES]
    values = [
        fit_cox(link.at(predictions)[:, None], sweep, PENALTY).likelihood.value for link in links
    ]
    knots = np.unique(np.concatenate([link.means for link in links]))
    return Link(knots, softmax(values) @ [link.at(knots) for link in links])
