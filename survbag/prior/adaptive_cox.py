"""Cox regression in which the evidence decides how far each term is shrunk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from survbag.compiled import kernel
from survbag.survival.cox.partial_likelihood import PartialLikelihood, ascend
from survbag.survival.cox.sweep import Sweep

# What a block of standardised terms may add to the variance of the log hazard ratio.
VARIANCES = np.geomspace(0.001, 3, 8)
FIRST_VARIANCE = 0.2
MOST_STEPS = 10
# A step's squared length in standard errors. Shorter ones change no prediction that matters.
TOLERANCE = 0.05


@dataclass(frozen=True)
class Belief:
    """A prior for a block of terms, which share the variance that they add to the log hazard."""

    idle: float  # the chance that the block has the least of `VARIANCES`, and so next to no effect
    # Otherwise its variance is log-normal about this, with a log standard deviation of 1.
    median: float
    # The chance that most terms are 0. Otherwise all are active.
    sparse: float
    n_active: float  # how many terms of a sparse block are expected to be active

    @cached_property
    def chances(self) -> np.ndarray:
        """Give the chance of each of `VARIANCES`, for a dense and for a sparse block."""
        chances = np.exp(-(np.log(VARIANCES / self.median) ** 2) / 2)
        chances *= (1 - self.idle) / chances.sum()
        chances[0] += self.idle
        return np.outer([1 - self.sparse, self.sparse], chances)


class Block(NamedTuple):
    """Neighbouring terms, which stand for, or were picked from, `n_candidates`."""

    size: int
    belief: Belief
    n_candidates: float


def fit_adaptive_cox(
    X: np.ndarray, blocks: Sequence[Block], sweep: Sweep
) -> tuple[np.ndarray, np.ndarray]:
    """Approximate the posterior mean and variance of each term's coefficient.

    Before each Newton step, every term gets the ridge penalty that would give it its posterior
    mean, if the other terms kept their penalties and the likelihood were quadratic. The rows of
    `X` are in the order of `sweep`.
    """
    blocks = [block for block in blocks if block.size]
    if not blocks:
        return np.empty(0), np.empty(0)
    sizes = [block.size for block in blocks]
    spans = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
    penalty = np.repeat([block.n_candidates / FIRST_VARIANCE for block in blocks], sizes)
    variance = np.empty(len(penalty))

    def propose(fit: PartialLikelihood, n_steps: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        information, score = fit.curvature(), fit.score()
        root = _root_of_covariance(information, penalty)
        # What the data say of each term, once its own penalty is taken away.
        whole = 1 / np.einsum("ij,ij->j", root, root)
        precision = np.maximum(whole - penalty, 0)
        pull = root @ (score + information @ fit.coef) @ root * whole
        by_block = [
            posterior_gain(pull[span], precision[span], block.belief, block.n_candidates)
            for span, block in zip(spans, blocks, strict=True)
        ]
        gain, squared_gain = np.concatenate(by_block, axis=1)
        variance[:] = gain + pull**2 * np.maximum(squared_gain - gain**2, 0)
        wanted = 1 / gain - precision
        # Half steps keep correlated terms from handing an effect back and forth.
        penalty[:] = np.sqrt(penalty * wanted) if n_steps else wanted
        root, gradient = _root_of_covariance(information, penalty), score - penalty * fit.coef
        return root @ gradient @ root, gradient, penalty

    start = PartialLikelihood(sweep, X, np.zeros(len(penalty)))
    return ascend(start, propose, MOST_STEPS, TOLERANCE).coef, variance


def _root_of_covariance(information: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Give the triangle R for which ``R.T @ R`` is the inverse of the penalised information."""
    matrix = information.copy()
    # Among copies of a term, rounding must not outweigh the penalty.
    matrix.flat[:: len(matrix) + 1] += penalty + 1e-12 * information.diagonal()
    factor = dpotrf(matrix.T, lower=True, overwrite_a=True)[0]
    return dtrtri(factor, lower=True, overwrite_c=True)[0]


def posterior_gain(
    pull: np.ndarray, precision: np.ndarray, belief: Belief, n_candidates: float
) -> np.ndarray:
    """Find the posterior mean and mean square of each term's gain, in shape (2, n_terms).

    The data are independent normal estimates ``pull / precision``, of variance ``1 / precision``.
    Given its prior variance, a coefficient has the mean ``gain * pull`` and the variance ``gain``.
    """
    moments = np.zeros((2, len(pull)))
    _average(pull, precision, belief.chances, float(belief.n_active), float(n_candidates), moments)
    return moments


@kernel
def _average(
    pull: np.ndarray,
    precision: np.ndarray,
    chances: np.ndarray,
    n_sparse: float,
    n_candidates: float,
    out: np.ndarray,
) -> None:
    """Average over the block's states, with weights kept relative to the likeliest so far."""
    moments, best, total = np.empty((2, len(pull))), -np.inf, 0.0
    for sparse in range(2):
        n_active = min(n_sparse, n_candidates) if sparse else n_candidates
        log_on, log_off = math.log(n_active / n_candidates), math.log1p(-n_active / n_candidates)
        for k in range(len(VARIANCES) if chances[sparse, 0] else 0):
            variance, log_weight = VARIANCES[k] / n_active, math.log(chances[sparse, k])
            for term in range(len(pull)):
                kept = 1 / (1 + variance * precision[term])
                on = log_on + (pull[term] ** 2 * variance * kept + math.log(kept)) / 2
                either = max(on, log_off) + math.log1p(math.exp(-abs(on - log_off)))
                moments[0, term] = math.exp(on - either) * variance * kept
                moments[1, term] = moments[0, term] * variance * kept
                log_weight += either
            old, new = math.exp(min(best - log_weight, 0)), math.exp(min(log_weight - best, 0))
            best, total = max(best, log_weight), total * old + new
            for term in range(len(pull)):
                for power in range(2):
                    out[power, term] += (moments[power, term] - out[power, term]) * new / total
