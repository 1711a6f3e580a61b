"""Effects that change over follow-up, as far as the evidence says that they do.

Follow-up is cut into periods with equal numbers of events. An effect's departures from its constant
value are normal, and alike in neighbouring periods.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from survbag.chunks import total
from survbag.consistency import ANY, check_arrays, check_times
from survbag.inputs.design import Design
from survbag.prior.screening import largest
from survbag.survival.cox.partial_likelihood import PartialLikelihood, relative_risk
from survbag.survival.cox.sweep import Sweep
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import ratio

# Enough to place a sudden change within a twenty-fourth of the events.
N_PERIODS = 12
# The log correlation of the first period's departure with the last's.
FORGETTING = -2.0
# The variances that a departure may have, if it is not 0, and their chances.
VARIANCES, CHANCES = np.array([0.01, 0.04, 0.16, 0.64, 2.56]), np.array([0.2, 0.3, 0.3, 0.15, 0.05])
# The chance that the whole score's effect changes; the single terms share as much between them.
CHANGING = 0.3
N_SCREENED, MOST_STEPS = 10, 40
# A step's squared length in standard errors. Shorter ones change no prediction that matters.
TOLERANCE = 0.5
# Newton's step overshoots where it would change a log hazard by more than this.
LONGEST_STEP = 2.0


@dataclass(frozen=True)
class Drift:
    """By period, a score becomes ``level + stretch * score + terms @ effects``."""

    # Where one period ends, that time included, and the next begins.
    times: np.ndarray = field(default_factory=lambda: np.empty(0))  # (n_periods - 1,)
    level: np.ndarray = field(default_factory=lambda: np.zeros(1))  # (n_periods,)
    stretch: np.ndarray = field(default_factory=lambda: np.ones(1))  # (n_periods,)
    terms: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # (n_changing,)
    effects: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))  # (n_changing, n_periods)

    def __call__(self, scores: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """Give log hazard ratios of shape (n_rows, n_periods), from the scores and all terms."""
        own = np.einsum("ij,jk->ik", terms.take(self.terms, axis=1), self.effects)
        return self.level + scores[:, None] * self.stretch + own

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_times(self, "times")
        check_arrays(self, "level stretch", np.float64, len(self.times) + 1)
        check_arrays(self, "terms", np.signedinteger, ANY)
        check_arrays(self, "effects", np.float64, len(self.terms), len(self.times) + 1)


def fit_drift(scores: np.ndarray, lines: np.ndarray, terms: np.ndarray, sweep: Sweep) -> Drift:
    """Find how the effects of the `scores` and the `lines`, which are these `terms`, change.

    Rows are in the order of `sweep`. With the baseline's shape held fixed within each period this
    is a Poisson regression, in which each step moves one effect to its posterior mean.
    """
    if len(sweep.times) < 2:
        return Drift()
    times, deaths, expected = by_period(scores, sweep)
    root = _root_of_correlation(len(deaths))
    score, information = derivatives(lines, deaths, expected)
    promise = ((score @ root) ** 2).sum(axis=1) / (information.sum(axis=1) + 1)
    best = largest(promise, N_SCREENED)
    X = np.column_stack([scores, lines[:, best]])
    # What shrinkage left unexplained of a constant effect is no evidence of a changing one.
    score, information = derivatives(X, deaths, expected)
    shrunk = information * ratio(score.sum(axis=1), information.sum(axis=1))[:, None]
    chance = CHANGING / np.append(1, np.full(len(best), 1 + len(terms)))
    level, effects = np.zeros(len(deaths)), np.zeros((X.shape[1], len(deaths)))
    for _ in range(MOST_STEPS):
        pull = score - shrunk + information * effects
        steps = _posterior_mean(pull, information, root, chance) - effects
        lengths = (steps**2 * information).sum(axis=1)
        if lengths.max() < TOLERANCE:
            break
        column, step = X[:, lengths.argmax()], steps[lengths.argmax()]
        step = step / max(1, np.abs(step).max() * np.ptp(column) / 2 / LONGEST_STEP)
        effects[lengths.argmax()] += step
        expected *= np.exp(np.outer(step, column))
        balance = deaths.sum(axis=1) / expected.sum(axis=1)
        expected *= balance[:, None]
        level += np.log(balance)
        score, information = derivatives(X, deaths, expected)
    if not effects.any():
        return Drift()
    changing = effects[1:].any(axis=1)
    return Drift(times, level, 1 + effects[0], terms[best[changing]], effects[1:][changing])


def accumulate(ratios: np.ndarray, ends: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Give cumulative hazards of shape (n_rows, n_times), from hazard `ratios` by period.

    `ends` is the baseline cumulative hazard where periods end, and `baseline` that at the times.
    """
    if not len(ends):
        return ratios * baseline
    period, starts = steps_taken(ends, baseline), np.append(0, ends)
    hazards = ratios.take(period, axis=1)
    hazards *= baseline - starts[period]
    hazards += _reached(ratios, starts).take(period, axis=1)
    return hazards


def invert(ratios: np.ndarray, ends: np.ndarray, hazard: np.ndarray) -> np.ndarray:
    """Find the baseline at which each row's cumulative hazard reaches its `hazard`."""
    starts = np.append(0, ends)
    reached = _reached(ratios, starts)
    period = (reached <= hazard[:, None]).sum(axis=1) - 1
    own = np.arange(len(ratios)), period
    return starts[period] + (hazard - reached[own]) / ratios[own]


def _reached(ratios: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Give each row's cumulative hazard at the start of each period."""
    reached = np.zeros_like(ratios)
    np.cumsum(ratios[:, :-1] * np.diff(starts), axis=1, out=reached[:, 1:])
    return reached


def by_period(scores: np.ndarray, sweep: Sweep) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Give the periods' ends, and deaths and expected deaths in shape (n_periods, n_rows)."""
    fit = PartialLikelihood(sweep, scores[:, None], np.ones(1))
    so_far = (sweep.n_steps * sweep.step_weight)[::-1].cumsum()
    # The allowance keeps rounding from deciding where a period ends.
    shares = np.arange(1, N_PERIODS) / N_PERIODS - 1e-9
    last = np.unique(so_far.searchsorted(shares * so_far[-1]).clip(max=len(so_far) - 2))
    baseline = np.append(0, fit.hazard[::-1].cumsum())
    edges = np.concatenate([[0], baseline[last + 1], [np.inf]])
    starts, widths = edges[:-1, None], np.diff(edges)[:, None]
    risk, at_entry = sweep.weight * relative_risk(scores), baseline[::-1][sweep.until]
    expected = (at_entry + fit.expected / risk - starts).clip(0, widths)
    expected[:, sweep.leaving] -= (at_entry[sweep.leaving] - starts).clip(0, widths)
    expected *= risk
    # Rows join the sweep from the latest time to the earliest.
    period = steps_taken(last, len(so_far) - 1 - sweep.joins, before=True)
    deaths = np.zeros_like(expected)
    deaths[period, np.arange(len(scores))] = sweep.weight * sweep.event
    return sweep.times[::-1][last], deaths, expected


def derivatives(
    X: np.ndarray, deaths: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the score and the information of each column in each period."""

    def sums(rows: slice) -> np.ndarray:
        x, due = X[rows], expected[:, rows]
        return np.array([deaths[:, rows] @ x, due @ x, due @ x**2])

    observed, due, squares = total(sums, *X.shape)
    information = squares - due**2 / expected.sum(axis=1, keepdims=True)
    return (observed - due).T, np.maximum(information.T, 0)


@cache
def _root_of_correlation(n_periods: int) -> np.ndarray:
    place = np.linspace(0, 1, n_periods)
    return np.linalg.cholesky(np.exp(FORGETTING * np.abs(place - place[:, None])))


def _posterior_mean(
    pull: np.ndarray, information: np.ndarray, root: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """Average each column's departures over their variances, 0 included.

    The data are normal estimates ``pull / information``; ``root @ root.T`` is their prior
    correlation, and `chance` that of any departure.
    """
    precision, axes = np.linalg.eigh(root.T * information[:, None] @ root)
    axes = root @ axes
    pull = np.einsum("jk,jka->ja", pull, axes)
    variances = VARIANCES[:, None, None]
    gains = variances / (1 + variances * precision)
    evidence = (pull**2 * gains + np.log(gains / variances)).sum(axis=2) / 2
    evidence += np.log(np.outer(CHANCES, chance / (1 - chance)))
    posterior = np.exp(evidence - np.logaddexp(0, np.logaddexp.reduce(evidence)))
    return np.einsum("jka,ja->jk", axes, np.einsum("vj,vja->ja", posterior, gains) * pull)
