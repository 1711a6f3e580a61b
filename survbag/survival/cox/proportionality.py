"""Grambsch and Therneau's (1994) score test of whether a Cox model's effects change with time."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from survbag.inputs.sample import Sample
from survbag.survival.cox.linear_algebra import inverse_root
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.predictor import ProportionalHazards
from survbag.survival.cox.sweep import make_sweep
from survbag.survival.risk_sets import kaplan_meier
from survbag.survival.strata import find_strata

# At the fit's own rows, the score statistic of its coefficients is 0 but for rounding.
MOST_MISFIT = 1e-5
# A column's product with time says nothing new if so little of its information is left.
LEAST_NEW = 1e-9


def proportionality_table(cox: ProportionalHazards, sample: Sample) -> pd.DataFrame:
    """Test adding each term's product with 1 - Kaplan-Meier, and then all of them together."""
    names, term, X = _terms(cox, sample)
    n_indicators = 0 if cox.added is None else len(cox.added.incomplete)
    sweep = make_sweep(
        sample.outcome, sample.weights, find_strata(sample), cox.log_ratio(sample.values)
    )
    fit = PartialLikelihood(sweep, X.take(sweep.order, axis=0), np.zeros(X.shape[1]))
    # Indicators of missingness are shrunk, so only the other columns' scores are 0.
    own, slope, curvature = slice(0, X.shape[1] - n_indicators), fit.score(), fit.information()
    if ((slope[own] @ inverse_root(curvature[own, own])) ** 2).sum() > MOST_MISFIT:
        raise ValueError(
            "The coefficients are not the estimates from these rows. Give the data that the model "
            "was fitted to, with the same sample_weight and counts."
        )
    # As in R, the clock ignores strata and weights, and is read just before each death.
    clock = 1 - kaplan_meier(sample.outcome, 1.0 * (sample.weight > 0)).at(sweep.times, before=True)
    clock -= clock.mean()
    score, mixed = fit.weighted_by_time(clock)
    whole = fit.weighted_by_time(clock**2)[1]
    root = inverse_root(curvature)
    known = mixed @ root
    score, information = score - known @ (slope @ root), whole - known @ known.T
    unit = np.sqrt(whole.diagonal().clip(0)) + (whole.diagonal() <= 0)
    score, information = score / unit, information / np.outer(unit, unit)
    rows = []
    for columns in [*(term == k for k in range(len(names))), term >= 0]:
        values, vectors = np.linalg.eigh(information[np.ix_(columns, columns)])
        new = values > LEAST_NEW
        chisq = (score[columns] @ vectors[:, new]) ** 2 @ (1 / values[new])
        rows.append((chisq, new.sum(), chdtrc(new.sum(), chisq) if new.any() else np.nan))
    return pd.DataFrame(rows, pd.Index([*names, "GLOBAL"], name="term"), ["chisq", "df", "p"])


def _terms(cox: ProportionalHazards, sample: Sample) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Name the terms; give each fitted column's term, and the columns."""
    design, kept = cox.design.without_strata()
    columns = np.flatnonzero(design.is_covariate(design.column_feature))
    variables, term = np.unique_inverse(design.column_variable[columns])
    names = [design.variables[each] for each in variables] + cox.reported()[0][len(columns) :]
    incomplete = columns[:0] if cox.added is None else cox.added.incomplete
    standard = cox.scaling.take(kept).standardise(design.expand(sample.values))[:, columns]
    X = np.hstack([standard, np.isnan(sample.values[:, incomplete])])
    return names, np.append(term, np.arange(len(variables), len(names))), X
