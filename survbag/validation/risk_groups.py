"""Tables behind the plots: observed outcomes by predicted risk, in groups or smoothed."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from survbag.censoring.entry import Views
from survbag.metrics.calibration import quantiles
from survbag.metrics.estimate import Estimate
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from survbag.survival.curves import thin
from survbag.validation.chances import observed_chances

N_CURVE_POINTS = 50
# A band's standard error is computed at this many event times, and interpolated between them.
MOST_BAND_TIMES = 200


def risk_groups(scorer: Scorer, risk: np.ndarray, n_groups: int) -> np.ndarray:
    """Put each scored row in one of about equal groups, numbered from the lowest risk.

    Rows are ranked within their fold, and over repeats by their mean rank. Tied rows stay
    together, so ties and very small folds give fewer groups.
    """
    rank = pd.Series(_percentiles(risk, scorer.fold)).groupby(scorer.rows).transform("mean")
    # Rounding keeps equal mean ranks equal.
    overall = _percentiles(rank.to_numpy().round(12), np.zeros_like(scorer.fold))
    return np.unique_inverse((overall * n_groups).astype(int)).inverse_indices


def calibration_table(
    scorer: Scorer, subject: np.ndarray, survival: np.ndarray, at: float, n_groups: int
) -> pd.DataFrame:
    """Set each group's mean predicted risk beside its observed risk of the cause by `at`."""
    group = risk_groups(scorer, -survival, n_groups)
    table = []
    for members in (np.flatnonzero(group == index) for index in range(group.max() + 1)):
        weight, fold, rows = scorer.weight[members], scorer.fold[members], scorer.rows[members]
        own, total = scorer.alone(members), Estimate.total(weight)
        observed = own.deaths(at) / total
        # At a risk of 0 or 1 the variance estimate is 0, and says nothing.
        varying = observed if 0 < round(observed.value, 9) < 1 else observed.undefined()
        limits = Intervals.of(subject[members], fold, 0.0).describe(varying, "share")
        table.append(
            {
                "rows": len(np.unique(rows)),
                "predicted": (own.expected(survival[members], at) / total).value,
                "observed": observed.value,
                "lower": limits["lower"],
                "upper": limits["upper"],
            }
        )
    return pd.DataFrame(table, pd.RangeIndex(1, len(table) + 1))


def curve_points(risk: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Choose where to read a calibration curve: from the 1st to the 99th percentile of `risk`."""
    low, high = quantiles(risk, weight, [0.01, 0.99])
    return np.unique(np.linspace(low, high, N_CURVE_POINTS))


def smooth_table(
    scorer: Scorer, intervals: Intervals, survival: np.ndarray, at: float
) -> pd.DataFrame:
    """Read the calibration curve and its band at even steps, and count the rows nearest each."""
    risk, weight = 1 - survival, scorer.population(at)
    points = curve_points(risk, weight)
    nearest = ((points[1:] + points[:-1]) / 2).searchsorted(risk)
    table = pd.DataFrame(
        {"predicted": points} | dict.fromkeys(("observed", "lower", "upper"), np.nan)
    )
    if curve := scorer.calibration(survival, at):
        table["observed"] = curve.observed(points)
        table["lower"], table["upper"] = curve.band(points, intervals)
    return table.assign(share=np.bincount(nearest, weight, len(points)) / weight.sum())


def group_curves(
    scorer: Scorer, subject: np.ndarray, risk: np.ndarray, n_groups: int
) -> pd.DataFrame:
    """List each risk group's observed curve and rows at risk, counting each row once."""
    once = np.unique(scorer.rows, return_index=True)[1]
    group = risk_groups(scorer, risk, n_groups)[once]
    curves = []
    for index in range(group.max() + 1):
        members = once[group == index]
        outcome = scorer.outcome[members]
        views = Views(outcome)
        free = observed_chances(outcome, scorer.weight[members], views.times)[scorer.cause - 1]
        lower, upper = _band(scorer.alone(members), subject[members], views.times, free)
        curve = {
            "group": index + 1,
            "time": views.times,
            **(
                {"incidence": 1 - free, "lower": 1 - upper, "upper": 1 - lower}
                if outcome.causes
                else {"survival": free, "lower": lower, "upper": upper}
            ),
            "at_risk": views.count(np.ones(len(members)))[0].astype(int),
            "censored": np.bincount(views.times.searchsorted(outcome.time), ~outcome.event).astype(
                int
            ),
        }
        curves.append(pd.DataFrame(curve))
    return pd.concat(curves, ignore_index=True)


def _band(scorer: Scorer, subject: np.ndarray, times: np.ndarray, free: np.ndarray) -> np.ndarray:
    """Give limits for the chance of being `free` of the cause, symmetric on the logit scale."""
    limits, varying = np.full((2, len(times)), np.nan), (free > 1e-9) & (free < 1 - 1e-9)
    if varying.any():
        intervals, total = Intervals.of(subject, scorer.fold, 0.0), Estimate.total(scorer.weight)
        steps = thin(times[varying & (np.diff(free, prepend=1) < 0)], MOST_BAND_TIMES)
        errors = [intervals.standard_error(scorer.deaths(at) / total) for at in steps]
        own = free[varying]
        # The error changes only when the curve does.
        margin = intervals.multiplier * np.interp(-own, -free[times.searchsorted(steps)], errors)
        limits[:, varying] = expit(logit(own) + np.outer([-1, 1], margin / (own * (1 - own))))
    return limits


def _percentiles(values: np.ndarray, fold: np.ndarray) -> np.ndarray:
    return (pd.Series(values).groupby(fold).rank().to_numpy() - 0.5) / np.bincount(fold)[fold]
