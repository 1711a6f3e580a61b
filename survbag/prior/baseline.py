"""A prior's baseline cumulative hazard, as a line through knots."""

import numpy as np

from survbag.inputs.sample import Sample
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.sweep import make_sweep

# A Weibull's shape has a log-normal prior about 1, with a log standard deviation of one half.
LOG_SHAPES, LOG_SHAPE_SD = np.linspace(-1.6, 1.6, 17), 0.5
# The misfit at which a Weibull gets half the weight.
EVEN_MISFIT = 0.15


def fit_baseline(
    source: Sample, ratio: np.ndarray, last_time: float, kind: str
) -> tuple[np.ndarray, np.ndarray]:
    """Find the times and heights of the knots, from time 0 to `last_time`."""
    weight = source.weight
    rate = source.n_events / ((weight * ratio) @ source.outcome.time or np.inf)
    times, hazards = np.zeros(1), np.zeros(1)
    if kind == "nonparametric" and source.outcome.event.any():
        times, hazards = _smooth_baseline(source, ratio)
    if times[-1] == last_time:
        return times, hazards
    # Beyond the source's follow-up the hazard is its mean rate.
    last_hazard = np.interp(last_time, times, hazards) + rate * max(last_time - times[-1], 0)
    before = times <= last_time
    return np.append(times[before], last_time), np.append(hazards[before], last_hazard)


def _smooth_baseline(source: Sample, ratio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join Efron's steps into a line, and draw it towards a Weibull as far as that fits."""
    sweep = make_sweep(source.outcome, source.weights)
    fit = PartialLikelihood(sweep, np.log(ratio[sweep.order, None]), np.ones(1))
    rises, deaths = fit.hazard[::-1], (sweep.n_steps * sweep.step_weight)[::-1]
    # Half a death's rise is spread on either side of each time. Tied deaths so remain a step.
    top, half = rises.cumsum(), rises / sweep.n_steps[::-1] / 2
    line = np.concatenate([[0], np.array([top - rises + half, top - half]).T.ravel(), top[-1:]])
    line = np.maximum.accumulate(line)
    times = np.concatenate([[0], sweep.times[::-1].repeat(2), [source.outcome.time.max()]])
    if not times[-1]:
        return times, line
    weibull = _weibull(source, ratio, times)
    # Cramer and von Mises' distance, between curves for the mean of those at risk.
    weight, last = sweep.weight, sweep.end[::-1].repeat(2) - 1
    mean_ratio = (weight * ratio[sweep.order]).cumsum()[last] / weight.cumsum()[last]
    gaps = np.exp(-mean_ratio * line[1:-1]) - np.exp(-mean_ratio * weibull[1:-1])
    misfit = weight.sum() * np.average(gaps**2, weights=deaths.repeat(2))
    return times, line + (weibull - line) / (1 + (misfit / EVEN_MISFIT) ** 2)


def _weibull(source: Sample, ratio: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Fit a Weibull cumulative hazard, with the posterior mean of its log shape."""
    time, deaths, exposed = (
        source.outcome.time,
        source.weight * source.outcome.event,
        source.weight * ratio,
    )
    # A time of 0 counts as half the least positive one.
    log_time = np.log(time.clip(time[time > 0].min() / 2) / time.max())
    shapes, n_deaths = np.exp(LOG_SHAPES), deaths.sum()
    exposure = np.array([np.exp(shape * log_time) @ exposed for shape in shapes])
    log_posterior = n_deaths * np.log(shapes / exposure) + shapes * (deaths @ log_time)
    log_posterior -= (LOG_SHAPES / LOG_SHAPE_SD) ** 2 / 2
    posterior = np.exp(log_posterior - log_posterior.max())
    shape = np.exp(posterior @ LOG_SHAPES / posterior.sum())
    return n_deaths / (np.exp(shape * log_time) @ exposed) * (at / time.max()) ** shape
