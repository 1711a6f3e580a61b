"""A ridge penalty from which strong columns escape, and forced ones are exempt.

Every coefficient has a normal prior, of a variance that all share. A few have a wide part as well,
and the evidence says which. Each column gets the ridge penalty that yields its posterior mean.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from survbag.survival.cox.linear_algebra import narrow
from survbag.survival.cox.partial_likelihood import PartialLikelihood, ascend
from survbag.survival.cox.ridge import CoxFit, likeliest_penalty, maximise
from survbag.survival.cox.sweep import Sweep

# The variance of the wide part: a strong column has a hazard ratio near 1.6 for each deviation.
WIDE_VARIANCE = 0.25
# A family is judged as if so many strong and weak members had been seen besides its own.
# Among a few columns the shared variance suffices; but missingness often tells much.
COLUMNS_SEEN, INDICATORS_SEEN = (2, 100), (0.5, 2)
# No column escapes until the data favour that by this factor, as correlated weak effects are
# predicted better together than by the luckiest of them.
DOUBT = 10
# Only the most promising of a family may escape, since each costs a dimension.
N_SCREENED = 50
# Columns are judged after a few steps of plain ridge, since outliers inflate the first.
RIDGE_STEPS, MOST_STEPS = 3, 12
# A step's squared length in standard errors. After shorter ones the penalties hardly move.
TOLERANCE = 0.05
# These stand for 0, and keep the equations solvable.
LEAST_PENALTY, LEAST_VARIANCE = 1e-6, 1e-8


def fit_shrunk(
    X: np.ndarray, sweep: Sweep, penalty: float | None, forced: np.ndarray, indicator: np.ndarray
) -> CoxFit:
    """Fit a Cox model, shrinking each column as far as the evidence asks.

    The result's `penalty` is the shared one.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
        Standardised columns, with the rows in the order of `sweep`.
    sweep : Sweep
    penalty : float or None
        A number is the ordinary columns' ridge penalty, and none of them escapes it.
    forced, indicator : ndarray of bool of shape (n_columns,)
        The columns that have no penalty; and the indicators of missingness, which are shrunk by
        their evidence whatever the `penalty`.
    """
    ordinary, tuned = ~forced & ~indicator, penalty is None
    promising, telling = _screen(X, sweep, ordinary & tuned), _screen(X, sweep, indicator)
    apart = forced | promising | telling
    pooled = ordinary & ~apart
    if pooled.sum() <= len(X):
        apart, pooled = apart | pooled, np.zeros_like(pooled)
    axes, widen = narrow(X[:, pooled])
    n_axes, kept = axes.shape[1], np.flatnonzero(apart)

    def positions(mask: np.ndarray) -> np.ndarray:
        return n_axes + mask[kept].nonzero()[0]

    columns = np.ascontiguousarray(X if apart.all() else np.hstack([axes, X[:, kept]]))
    fit = PartialLikelihood(sweep, columns, np.zeros(columns.shape[1]))
    shared = np.append(np.arange(n_axes), positions(~forced if tuned else ordinary))
    search = _Search(penalty, len(fit.coef), shared, int(ordinary.sum()), positions(forced))
    if telling.any():
        search.families.append(_Family(positions(telling), indicator.sum(), INDICATORS_SEEN))
    if tuned:
        fit = ascend(fit, search, RIDGE_STEPS, TOLERANCE)
    if promising.any():
        strong = _Family(positions(promising), ordinary.sum(), COLUMNS_SEEN)
        if strong.stands_out(*search.cavities(strong.columns)):
            search.families.append(strong)
    if search.families or not search.settled:
        fit = ascend(fit, search, MOST_STEPS, TOLERANCE)
    best = maximise(fit, search.penalties())
    coef = np.zeros(X.shape[1])
    coef[pooled], coef[kept] = widen(best.coef[:n_axes]), best.coef[n_axes:]
    return replace(best, coef=coef, penalty=search.penalty)


def _screen(X: np.ndarray, sweep: Sweep, family: np.ndarray) -> np.ndarray:
    """Mark the columns of `family` with the largest score statistics."""
    if family.sum() <= N_SCREENED:
        return family
    null = PartialLikelihood(sweep, np.empty((len(X), 0)), np.empty(0))
    variance = np.einsum("i,ij,ij->j", null.expected, X, X) + 1 / WIDE_VARIANCE
    statistic = (null.residuals() @ X) ** 2 / variance
    # Columns that tie but for rounding go together, so that their order does not matter.
    return family & (statistic > np.sort(statistic[family])[-N_SCREENED - 1] * (1 + 1e-9))


class _Family:
    """The `columns` that may have a wide part, screened from `size` of their kind.

    The data on such a part are a normal estimate ``pull / precision``, with that precision.
    """

    def __init__(self, columns: np.ndarray, size: int, seen: tuple[float, float]) -> None:
        self.columns, self.size, self.seen = columns, size, seen
        self.trust, self.n_strong, self.least_chance = 1.0, 0.0, np.zeros(len(columns))

    def stands_out(self, pull: np.ndarray, precision: np.ndarray) -> bool:
        """Weigh a few strong columns against none, at the fit that has none."""
        log_odds = self._log_odds(pull, precision)
        evidence = np.logaddexp(0, log_odds).sum() - self.size * math.log1p(self._prior_odds())
        self.trust = 1 - DOUBT * math.exp(-max(evidence, 0))
        # A column that stands out now is no noise, even if a stronger one later shares its effect.
        self.least_chance = expit(log_odds)
        return self.trust > 0

    def variances(self, pull: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """Find the variances of the normal priors that give the parts' posterior means."""
        chance = self.trust * np.maximum(expit(self._log_odds(pull, precision)), self.least_chance)
        self.n_strong = chance.sum()
        return chance * WIDE_VARIANCE / (1 + (1 - chance) * WIDE_VARIANCE * precision)

    def _prior_odds(self) -> float:
        return (self.seen[0] + self.n_strong) / (self.seen[1] + self.size - self.n_strong)

    def _log_odds(self, pull: np.ndarray, precision: np.ndarray) -> np.ndarray:
        kept = 1 / (1 + WIDE_VARIANCE * precision)
        return (pull**2 * WIDE_VARIANCE * kept + np.log(kept)) / 2 + math.log(self._prior_odds())


class _Search:
    """Proposes Newton's steps, choosing the penalties anew on each quadratic approximation.

    The `shared` columns stand for `n_shared`, which may have been rotated.
    """

    def __init__(
        self,
        penalty: float | None,
        n_columns: int,
        shared: np.ndarray,
        n_shared: int,
        forced: np.ndarray,
    ) -> None:
        self.tuning, self.penalty = penalty is None, penalty or 0.0
        self.shared, self.n_shared, self.settled = shared, n_shared, not self.tuning
        self.families: list[_Family] = []
        # Each column's variance beyond the shared one.
        self.own = np.zeros(n_columns)
        self.own[forced] = np.inf

    def __call__(
        self, fit: PartialLikelihood, n_steps: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        self.information, score = fit.curvature(), fit.score()
        self.pull = score + self.information @ fit.coef
        if self.tuning:
            before = self.penalty
            self._tune()
            self.settled = self.penalty == before
        for family in self.families:
            own = self.own[family.columns]
            wanted = family.variances(*self.cavities(family.columns))
            # Half steps keep correlated columns from handing an effect back and forth.
            self.own[family.columns] = np.where(own > 0, np.sqrt(own * wanted), wanted)
        penalties = self.penalties() + LEAST_PENALTY
        gradient = score - penalties * fit.coef
        return np.linalg.solve(self.information + np.diag(penalties), gradient), gradient, penalties

    def penalties(self) -> np.ndarray:
        return 1 / np.maximum(self._shared_variance() + self.own, LEAST_VARIANCE)

    def cavities(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the pull and precision of each column's wide part, given all other penalties."""
        penalties = self.penalties() + LEAST_PENALTY
        units = np.equal.outer(np.arange(len(penalties)), columns)
        covariance = np.linalg.solve(self.information + np.diag(penalties), units)
        variance = covariance[columns].diagonal()
        precision = np.maximum(1 / variance - penalties[columns], 0)
        kept = 1 / (1 + self._shared_variance()[columns] * precision)
        return self.pull @ covariance / variance * kept, precision * kept

    def _shared_variance(self) -> np.ndarray:
        variance = np.zeros(len(self.own))
        variance[self.shared] = 1 / self.penalty if self.penalty else np.inf
        return variance

    def _tune(self) -> None:
        """Choose the shared penalty for what the columns' own parts leave unexplained."""
        own, rows = self.own.nonzero()[0], self.information[self.shared]
        curvature, pull = rows[:, self.shared], self.pull[self.shared]
        if len(own):
            inner = self.information[own][:, own] + np.diag(1 / self.own[own] + LEAST_PENALTY)
            explained = np.linalg.solve(inner, rows[:, own].T)
            curvature -= rows[:, own] @ explained
            pull -= self.pull[own] @ explained
        self.penalty = likeliest_penalty(curvature, pull, self.n_shared)
