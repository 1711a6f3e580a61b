"""The default prior's score as one more column, so that a split can follow many variables at once.

The score was fitted to the training rows, and tells them apart better than it will new ones. Trees
that took it as it is would undo its shrinkage. They therefore grow on a copy that is blurred until
the training rows' log hazard rises with it no faster than the prior believes.
"""

from typing import NamedTuple

import numpy as np

from survbag.inputs.sample import Sample
from survbag.prior.risk_score import RiskScore
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.sweep import make_sweep

# The share of nodes that try a score without blur. Were it all, the trees would echo the prior, and
# their mixture with it would gain less.
SCORE_SHARE = 0.5


class ScoreColumn(NamedTuple):
    """A value for each training row, and the share of nodes that try it."""

    values: np.ndarray
    share: float


def blurred(scores: np.ndarray, sample: Sample, rng: np.random.Generator) -> ScoreColumn:
    """Add noise to the `scores`, which are those of the rows of positive weight.

    A shrunken score of variance V has a slope of 1 + U / V in its own rows, where U is its product
    with their martingale residuals, per event. Noise of variance U brings that back to 1. The
    more of the column is noise, the fewer nodes try it.
    """
    present, values = sample.weight > 0, np.zeros(len(sample))
    values[present] = scores
    sweep = make_sweep(sample.outcome, sample.weights)
    pull = PartialLikelihood(sweep, values[sweep.order, None], np.ones(1)).score()[0]
    signal, noise = scores.var(), max(pull, 0) / (sample.n_events or 1)
    values[present] += rng.normal(0, noise**0.5, len(scores))
    return ScoreColumn(values, float(SCORE_SHARE * signal / (signal + noise or 1)))


def share_out(gains: np.ndarray, score: RiskScore, n_events: float) -> np.ndarray:
    """Hand the trees' gains from the score, in the last column, to the features behind it.

    Even rows that a tree left out have shaped the score, so no feature gets more than the prior
    itself credits it with.
    """
    own = score.chi_squared(n_events)
    return gains[:, :-1] + gains[:, -1:] * own / (max(own.sum(), gains[:, -1].mean()) or 1.0)
