"""Univariate Cox screening."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.exceptions import ConvergenceWarning

from survbag.estimators.estimator import outcome_or_data
from survbag.inputs.arguments import check_jobs
from survbag.inputs.formula.specials import refuse_specials
from survbag.inputs.labelled import read_survival
from survbag.inputs.scaling import Scaling
from survbag.survival.cox.robust import subjects_for_sandwich
from survbag.survival.cox.sweep import make_sweep
from survbag.survival.cox.univariate import fit_each_column

MOST_NAMED = 5


def cox_screen(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    counts: Any = None,
    data: Any = None,
    na_action: str = "fail",
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Fit one Cox model for each column, and adjust the p-values for the false discovery rate.

    Ties follow Efron's rule, and tests are Wald's, as in R's ``coxph``. Each level of a factor
    but the first is one column. Missing values are filled with the column's mean.

    Parameters
    ----------
    X : str, DataFrame or array
        A formula such as ``"Surv(time, status) ~ ."``, or the covariates.
    y : DataFrame or outcome
        The data after a formula, and otherwise the outcome, as made by `Surv`.
    sample_weight : array or column name, optional
        Relative weights. If they differ, standard errors are the robust kind.
    groups : array or column name, optional
        Subjects, by which standard errors are then robust; the same as ``cluster()``.
    counts : array or column name, optional
        How many patients each row stands for.
    data : DataFrame, optional
        Another name for `y` after a formula.
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.
    n_jobs : int, optional
        The number of workers; all cores by default.

    Returns
    -------
    DataFrame
        A row for each column, in their order: ``coef``, ``se``, ``p``, ``p_adjusted``
        (Benjamini-Hochberg) and ``n_missing``. A constant column has NaN, and does not count
        as a test. A column that puts the deaths in perfect order has an infinite coefficient
        and a p of 1, where Wald's test breaks down; a warning names it.
    """
    check_jobs(n_jobs)
    y = outcome_or_data(y, data)
    sample = read_survival(X, y, sample_weight, groups, na_action, counts, typical=False)
    refuse_specials(sample.design, "cox_screen")
    remedy = 'Cox can. Without entry times, screen for one cause by Surv(time, end == "relapse").'
    sample.refuse_outcomes("cox_screen", (), remedy)
    columns = pd.Index(sample.design.columns, name="column")
    matrix = sample.design.expand(sample.values)
    n_missing = np.zeros(len(columns), int)
    if (missing := np.isnan(matrix)).any():
        n_missing = missing.sum(axis=0)
        matrix = Scaling.learn(matrix, sample.weight).fill(matrix)
    sweep = make_sweep(sample.outcome, sample.weights)
    coef, error = fit_each_column(matrix, sweep, n_jobs, subjects_for_sandwich(sample, sweep))
    infinite, tested = np.isinf(error), ~np.isnan(error)
    p = 2 * ndtr(-abs(np.where(infinite, 0, coef)) / error)
    adjusted = p.copy()
    adjusted[tested] = _benjamini_hochberg(p[tested])
    if infinite.any():
        warnings.warn(
            f"Infinite coefficients, and so p = 1, for {infinite.sum()} column(s) that put the "
            f"deaths in perfect order, such as {columns[infinite][:MOST_NAMED].tolist()}.",
            ConvergenceWarning,
            stacklevel=2,
        )
    table = {"coef": coef, "se": error, "p": p, "p_adjusted": adjusted, "n_missing": n_missing}
    return pd.DataFrame(table, columns, copy=False)


def _benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    order, adjusted = p.argsort()[::-1], np.empty(len(p))
    adjusted[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return adjusted
