"""Tables behind the plots: outcomes by group of predicted risk, and net benefit."""

import numpy as np
import pandas as pd

from survbag.censoring.entry import Views
from survbag.metrics.estimate import Estimate
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from survbag.survival.curves import steps_taken
from survbag.validation.chances import observed_chances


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
    return pd.DataFrame(table)


def group_curves(scorer: Scorer, risk: np.ndarray, n_groups: int) -> pd.DataFrame:
    """List each risk group's observed curve and rows at risk, counting each row once."""
    once = np.unique(scorer.rows, return_index=True)[1]
    group = risk_groups(scorer, risk, n_groups)[once]
    curves = []
    for index in range(group.max() + 1):
        members = once[group == index]
        outcome = scorer.outcome[members]
        views = Views(outcome)
        free = observed_chances(outcome, scorer.weight[members], views.times)[scorer.cause - 1]
        curve = {
            "group": index + 1,
            "time": views.times,
            **({"incidence": 1 - free} if outcome.causes else {"survival": free}),
            "at_risk": views.count(np.ones(len(members)))[0].astype(int),
        }
        curves.append(pd.DataFrame(curve))
    return pd.concat(curves, ignore_index=True)


def net_benefit(scorer: Scorer, risk: np.ndarray, at: float, thresholds: np.ndarray) -> np.ndarray:
    """Weigh true against false positives when treating where `risk` reaches each threshold."""
    reached, status = steps_taken(thresholds, risk), scorer.status(at)
    true, false = (
        np.bincount(reached, weight, len(thresholds) + 1)[::-1].cumsum()[::-1][1:]
        for weight in (status.cases, status.controls)
    )
    return (true - false * thresholds / (1 - thresholds)) / scorer.weight.sum()


def _percentiles(values: np.ndarray, fold: np.ndarray) -> np.ndarray:
    return (pd.Series(values).groupby(fold).rank().to_numpy() - 0.5) / np.bincount(fold)[fold]
