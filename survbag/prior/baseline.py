"""A prior's baseline cumulative hazard, as a line through knots."""

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.sweep import Sweep, make_sweep
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import RiskSets

# A Weibull's shape has a log-normal prior about 1, with a log standard deviation of one half.
LOG_SHAPES, LOG_SHAPE_SD = np.linspace(-1.6, 1.6, 17), 0.5
# The misfit at which a Weibull gets half the weight.
EVEN_MISFIT = 0.15
# Rows that have yet to enter top a risk set up to this weight, so that no early death takes more
# than about 5% off every curve.
STEADY_RISK_SET = 20.0


def fit_baseline(
    source: Sample, ratio: np.ndarray, followed: Outcome, kind: str = "nonparametric"
) -> tuple[np.ndarray, np.ndarray]:
    """Find the times and heights of the knots, from time 0 until the `followed` rows end.

    As in Kaplan and Meier's curve, there is no hazard before the first of those rows enters.
    """
    entry, first_time, last_time = source.outcome.start, followed.start.min(), followed.time.max()
    rate = source.n_events / ((source.weight * ratio) @ (source.outcome.time - entry) or np.inf)
    times, hazards = np.array([entry.min()]), np.zeros(1)
    if kind == "nonparametric" and source.outcome.event.any():
        times, hazards = _smooth_baseline(source, ratio)
    ends = np.array([first_time, last_time])
    # Outside the source's follow-up the hazard is its mean rate.
    heights = np.interp(ends, times, hazards) + rate * (ends - ends.clip(times[0], times[-1]))
    if times[-1] != last_time:
        before = times <= last_time
        times, hazards = np.append(times[before], last_time), np.append(hazards[before], heights[1])
    if not first_time and not entry.min():
        return times, hazards
    after = times > first_time
    return np.r_[0, first_time, times[after]], np.r_[0, 0, hazards[after] - heights[0]]


def _smooth_baseline(source: Sample, ratio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join Efron's steps into a line, and draw it towards a Weibull as far as that fits."""
    outcome, sweep = source.outcome, make_sweep(source.outcome, source.weights)
    fit = PartialLikelihood(sweep, np.log(ratio[sweep.order, None]), np.ones(1))
    rises, deaths = fit.hazard[::-1], (sweep.n_steps * sweep.step_weight)[::-1]
    times = np.concatenate(
        [[outcome.start.min()], sweep.times[::-1].repeat(2), [outcome.time.max()]]
    )
    if not times[-1]:
        return times, _line(rises, sweep)
    if outcome.entry is None:
        line, weibull = _line(rises, sweep), _weibull(source, ratio, times)
    else:
        changes, seen = _share_seen(source)
        at_changes, knots = _weibull(source, ratio, changes), steps_taken(changes, times) - 1
        filled = (np.diff(at_changes, prepend=0) * (1 - seen)).cumsum()
        line = _line(rises * seen[knots[1:-1:2]], sweep) + filled[knots]
        weibull = at_changes[knots]
    # Cramer and von Mises' distance, between curves for the mean of those at risk.
    at_risk = _at_risk(sweep, sweep.weight)
    mean_ratio = (_at_risk(sweep, sweep.weight * ratio[sweep.order]) / at_risk).repeat(2)
    gaps = np.exp(-mean_ratio * line[1:-1]) - np.exp(-mean_ratio * weibull[1:-1])
    misfit = at_risk.max() * (gaps**2 @ deaths.repeat(2)) / (2 * deaths.sum())
    return times, line + (weibull - line) / (1 + (misfit / EVEN_MISFIT) ** 2)


def _line(rises: np.ndarray, sweep: Sweep) -> np.ndarray:
    """Spread half a death's rise on either side of each time. Tied deaths so remain a step."""
    top, half = rises.cumsum(), rises / sweep.n_steps[::-1] / 2
    line = np.concatenate([[0], np.array([top - rises + half, top - half]).T.ravel(), top[-1:]])
    return np.maximum.accumulate(line)


def _at_risk(sweep: Sweep, weight: np.ndarray) -> np.ndarray:
    """Sum `weight` over the risk set of each death, from the earliest."""
    late = np.bincount(sweep.until[sweep.leaving], weight[sweep.leaving], len(sweep.end))
    # Rounding must not leave less than the row that joined last.
    return np.maximum(weight.cumsum()[sweep.end - 1] - late.cumsum(), weight[sweep.end - 1])[::-1]


def _share_seen(source: Sample) -> tuple[np.ndarray, np.ndarray]:
    """List the entries and exits, and the share of real rows in the topped-up risk set at each."""
    entry, weight = source.outcome.start, source.weight
    # The weight at risk is that which has yet to leave, less that which has yet to enter.
    sets = RiskSets(Outcome(np.append(source.outcome.time, entry), np.zeros(2 * len(entry), bool)))
    waiting = sets.at_risk(np.append(0 * weight, weight))
    at_risk = (sets.at_risk(np.append(weight, 0 * weight)) - waiting).clip(0)
    added = np.minimum(STEADY_RISK_SET - at_risk, waiting).clip(0)
    return sets.times, 1 - added / np.maximum(at_risk + added, np.finfo(float).tiny)


def _weibull(source: Sample, ratio: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Fit a Weibull cumulative hazard from the first entry, with the posterior mean log shape."""
    entry = source.outcome.start
    origin = entry.min()
    time, late = source.outcome.time - origin, np.flatnonzero(entry > origin)
    deaths, exposed = source.weight * source.outcome.event, source.weight * ratio
    # A time of 0 counts as half the least positive one.
    log_time = np.log(time.clip(time[time > 0].min() / 2) / time.max())
    log_unseen = np.log(entry[late] - origin) - np.log(time[late])

    def exposure(shape: float) -> float:
        hazard = np.exp(shape * log_time)
        if len(late):
            hazard[late] *= -np.expm1(shape * log_unseen)
        return hazard @ exposed

    shapes, n_deaths = np.exp(LOG_SHAPES), deaths.sum()
    exposures = np.array([exposure(shape) for shape in shapes])
    log_posterior = n_deaths * np.log(shapes / exposures) + shapes * (deaths @ log_time)
    log_posterior -= (LOG_SHAPES / LOG_SHAPE_SD) ** 2 / 2
    posterior = np.exp(log_posterior - log_posterior.max())
    shape = np.exp(posterior @ LOG_SHAPES / posterior.sum())
    return n_deaths / exposure(shape) * ((at - origin) / time.max()) ** shape
