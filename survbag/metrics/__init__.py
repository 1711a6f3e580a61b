"""Scores of survival predictions. Ties follow R: deaths come before censorings.

With competing risks every metric needs `cause`, and scores that cause's predictions: its risk
scores, or the table of `predict_incidence`, which then takes the place of `survival`.
The metrics that make up for censoring, and for delayed entry, also share these keywords:

train : outcome, or pair of covariates and outcome, optional
    The rows from which the censoring distribution G is learnt; by default those scored.
censoring : {"km", "adaptive", "cox", "hare", "auto"} or censoring model, default="km"
covariates : DataFrame or array, optional
    The scored rows' covariates, for a censoring model that uses them.
sample_weight : array of shape (n_rows,), optional
    Relative weights of the scored rows.
counts : array of shape (n_rows,), optional
    How many patients each scored row stands for.

A score that the rows do not define, such as a concordance without a comparable pair, is NaN.
Data with no events at all are an error.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from survbag.inputs.arguments import check_number, read_times
from survbag.inputs.followup import read_outcome
from survbag.inputs.status import find_cause
from survbag.metrics.arguments import (
    check_labels,
    read_case_weights,
    read_risk,
    read_scorer,
    read_survival_table,
)
from survbag.metrics.direction import refuse_survival
from survbag.metrics.pairs import harrell
from survbag.metrics.scorer import Scorer

__all__ = [
    "brier_score",
    "calibration_slope",
    "concordance",
    "ici",
    "integrated_brier_score",
    "observed_expected",
    "time_dependent_auc",
    "uno_concordance",
]


def concordance(
    y: Any, risk: Any, *, cause: Any = None, sample_weight: Any = None, counts: Any = None
) -> float:
    """Compute Harrell's concordance, as R's ``survival::concordance`` does.

    Parameters
    ----------
    y : outcome
        From `Surv`, or in any other form that estimators accept.
    risk : array of shape (n_rows,)
        Higher means earlier. Equal risks count one half.
    cause : label, optional
        A row with a competing event is comparable with every case, as it will never be one.
    sample_weight, counts : array of shape (n_rows,), optional
    """
    outcome = read_outcome(y)
    code = find_cause(outcome.causes, cause)
    weight = read_case_weights(sample_weight, counts, len(outcome)).values
    if not weight[outcome.event].any():
        raise ValueError("There are no events in y. Check how the status is coded.")
    check_labels(y, "risk", risk)
    check_labels(y, "sample_weight", sample_weight)
    check_labels(y, "counts", counts)
    refuse_survival(risk, None, cause)
    return harrell(outcome, read_risk(risk, len(outcome))[:, 0], weight, code)


def uno_concordance(y: Any, risk: Any, horizon: float | None = None, **options: Any) -> float:
    """Compute Uno's concordance, as R's ``concordance(timewt = "n/G2", ymax = horizon)`` does.

    Parameters
    ----------
    y : outcome
    risk : array of shape (n_rows,)
        Higher means earlier.
    horizon : float, optional
        Only deaths up to and including this time make pairs. Without one, a few late deaths
        can carry much of the weight.
    **options
        `cause`, and the other keywords of `survbag.metrics`.
    """
    scorer = read_scorer(y, None, **options)
    last = np.inf if horizon is None else check_number("horizon", horizon, low=0)
    check_labels(y, "risk", risk)
    refuse_survival(risk, None, options.get("cause"))
    return scorer.uno(read_risk(risk, len(scorer.rows))[:, 0], last).value


def time_dependent_auc(y: Any, risk: Any, times: Any, **options: Any) -> np.ndarray:
    """Compute the cumulative/dynamic AUC at each time, as ``riskRegression::Score`` does.

    Parameters
    ----------
    y : outcome
    risk : array of shape (n_rows,) or (n_rows, n_times)
        Higher means earlier; for curves, pass ``1 - survival``, or the cause's incidence.
    times : array of shape (n_times,)
    **options
        `cause`, and the other keywords of `survbag.metrics`.
    """
    times = read_times(times)
    scorer = read_scorer(y, times, **options)
    check_labels(y, "risk", risk, times)
    refuse_survival(risk, times, options.get("cause"))
    table = read_risk(risk, len(scorer.rows), len(times))
    return np.array([score.value for score in map(scorer.auc, table.T, times)])


def brier_score(y: Any, survival: Any, times: Any, **options: Any) -> np.ndarray:
    """Compute the Brier score at each time, as R's pec and riskRegression do.

    Parameters
    ----------
    y : outcome
    survival : array of shape (n_rows, n_times)
        The predicted probability of outliving each time or, with `cause`, of that cause by then.
    times : array of shape (n_times,)
    **options
        `cause`, and the other keywords of `survbag.metrics`.
    """
    return _by_time(Scorer.brier, y, survival, times, **options)


def integrated_brier_score(y: Any, survival: Any, times: Any, **options: Any) -> float:
    """Average the Brier score from the first of `times` to the last, as ``pec::crps`` does.

    Each score holds until the next time. The parameters are those of `brier_score`.
    """
    times = read_times(times)
    if times.min() == times.max():
        raise ValueError("times must hold at least 2 different times to integrate between.")
    scorer, table = _read(y, survival, times, options)
    order = np.argsort(times)
    return scorer.integrated_brier(table.T[order], times[order])[0].value


def observed_expected(y: Any, survival: Any, times: Any, **options: Any) -> np.ndarray:
    """Divide the observed risk of death by each time by the mean predicted risk.

    Above 1, the model predicts too few deaths. By default the observed risk is the
    Kaplan-Meier or Aalen-Johansen estimate. The parameters are those of `brier_score`.
    """
    return _by_time(Scorer.observed_expected, y, survival, times, **options)


def calibration_slope(
    y: Any,
    survival: Any,
    times: Any,
    *,
    cause: Any = None,
    sample_weight: Any = None,
    counts: Any = None,
) -> np.ndarray:
    """Fit a Cox model of the deaths up to each time on ``log(-log(survival))``.

    With `cause`, the model is Fine and Gray's, on ``log(-log(1 - incidence))``.
    Below 1, predictions are too extreme; above 1, too timid. Ties follow Breslow's rule, and
    predicted risks are held between 0.0001 and 0.9999. The parameters are those of
    `brier_score`.
    """
    options = {"cause": cause, "sample_weight": sample_weight, "counts": counts}
    return _by_time(Scorer.slope, y, survival, times, **options)


def ici(
    y: Any,
    survival: Any,
    times: Any,
    *,
    cause: Any = None,
    sample_weight: Any = None,
    counts: Any = None,
) -> np.ndarray:
    """Compute the integrated calibration index: the mean gap between predicted and observed risk.

    The observed risk is that of the model of `calibration_slope`, with a restricted cubic spline
    of three knots in place of its line. The parameters are those of `brier_score`.
    """
    times = read_times(times)
    options = {"cause": cause, "sample_weight": sample_weight, "counts": counts}
    scorer, table = _read(y, survival, times, options)
    curves = map(scorer.calibration, table.T, times)
    return np.array([curve.errors()[0] if curve else np.nan for curve in curves])


def _by_time(metric: Callable, y: Any, survival: Any, times: Any, **options: Any) -> np.ndarray:
    times = read_times(times)
    scorer, table = _read(y, survival, times, options)
    return np.array([metric(scorer, *pair).value for pair in zip(table.T, times, strict=True)])


def _read(y: Any, survival: Any, times: np.ndarray, options: dict) -> tuple[Scorer, np.ndarray]:
    """Make the scorer, and a table of the chances of not having had the scored event."""
    scorer = read_scorer(y, times, **options)
    check_labels(y, "survival", survival, times)
    table = read_survival_table(survival, len(scorer.rows), len(times))
    if (cause := options.get("cause")) is None:
        return scorer, table
    refuse_survival(survival, times, cause)
    return scorer, 1 - table
