"""A prior's baseline cumulative hazard, as a line through knots."""

import numpy as np

from survbag.inputs.sample import Sample
from survbag.survival.risk_sets import RiskSets

# A Weibull's shape has a log-normal prior about 1, with a log standard deviation of one half.
LOG_SHAPES, LOG_SHAPE_SD = np.linspace(-1.6, 1.6, 17), 0.5
# The misfit at which a Weibull gets half the weight: about thrice what chance gives a true one.
EVEN_MISFIT = 0.15


def fit_baseline(
    source: Sample, ratio: np.ndarray, last_time: float, kind: str
) -> tuple[np.ndarray, np.ndarray]:
    """Find the times and heights of the knots, from time 0 to `last_time`."""
    weight = source.weight
    rate = weight @ source.event / ((weight * ratio) @ source.time or np.inf)
    times, hazards = np.zeros(1), np.zeros(1)
    if kind == "nonparametric" and source.event.any():
        times, hazards = _smooth_breslow(source, ratio)
    if times[-1] == last_time:
        return times, hazards
    # Beyond the source's follow-up the hazard is its mean rate.
    last_hazard = np.interp(last_time, times, hazards) + rate * max(last_time - times[-1], 0)
    before = times <= last_time
    return np.append(times[before], last_time), np.append(hazards[before], last_hazard)


def _smooth_breslow(source: Sample, ratio: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join Breslow's steps into a line, and draw it towards a Weibull as far as that fits."""
    sets, weight = RiskSets.of(source.time, source.event), source.weight
    deaths, exposed = sets.deaths(weight), sets.leaving(weight * ratio)
    dying = deaths > 0
    at_risk = sets.at_risk(weight * ratio)[dying]
    breslow = np.cumsum(deaths[dying] / at_risk)
    # The line passes half a death below each corner of the steps: through the middle of a
    # single death's step, but near the top of many tied deaths'.
    line = np.r_[0, breslow - np.minimum(deaths[dying], 1) / at_risk / 2, breslow[-1]]
    times = np.r_[0, sets.times[dying], sets.times[-1]]
    if not sets.times[-1]:
        return times, line
    weibull = _weibull(sets.times, deaths, exposed, times)
    # Cramer and von Mises' distance, between curves for the mean of those at risk.
    mean_ratio = at_risk / sets.at_risk(weight)[dying]
    gaps = np.exp(-mean_ratio * line[1:-1]) - np.exp(-mean_ratio * weibull[1:-1])
    misfit = weight.sum() * (deaths[dying] @ gaps**2) / deaths.sum()
    return times, line + (weibull - line) / (1 + (misfit / EVEN_MISFIT) ** 2)


def _weibull(
    times: np.ndarray, deaths: np.ndarray, exposed: np.ndarray, at: np.ndarray
) -> np.ndarray:
    """Fit a Weibull cumulative hazard, with the posterior mean of its log shape."""
    # A time of 0 counts as half the least positive one.
    log_time = np.log(times.clip(times[times > 0][0] / 2) / times[-1])
    shapes, n_deaths = np.exp(LOG_SHAPES), deaths.sum()
    exposure = np.array([np.exp(shape * log_time) @ exposed for shape in shapes])
    log_posterior = n_deaths * np.log(shapes / exposure) + shapes * (deaths @ log_time)
    log_posterior -= (LOG_SHAPES / LOG_SHAPE_SD) ** 2 / 2
    posterior = np.exp(log_posterior - log_posterior.max())
    shape = np.exp(posterior @ LOG_SHAPES / posterior.sum())
    return n_deaths / (np.exp(shape * log_time) @ exposed) * (at / times[-1]) ** shape
