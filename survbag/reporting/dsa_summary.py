"""The summary of a D/S/A fit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from survbag.dsa.polynomial import Polynomial
from survbag.dsa.procedure import DSAFit, Plan
from survbag.inputs.design import Design
from survbag.inputs.lines import IS_MISSING
from survbag.reporting.summary import MOST_ROWS, Summary, summarise, tabulate

BOOTSTRAPS = {"efron": "Efron's", "rubin": "Rubin's Bayesian", "proper": "the proper Bayesian"}
SCREENINGS = {"t": "columns by marginal t-statistic", "pca": "principal components"}


def describe_procedure(plan: Plan, fit: DSAFit, n_terms: int) -> dict[str, str]:
    """Say what was searched and what was chosen."""
    grid, n_splits, n_repeats = plan.problem.grid, len(plan.pairs), plan.n_repeats
    models, best = fit.risk_by_model, fit.best
    chosen = models[models["weight"] > 0]
    facts = {
        "Search": f"up to {_count(grid.sizes[-1], 'term')}, of order {models['order'].max()} "
        f"and degree {models['degree'].max()}, in {'centred' if grid.center else 'raw'} columns",
        "Cross-validation": _count(n_splits // n_repeats, "fold")
        + (f", repeated {n_repeats} times" if n_repeats > 1 else ""),
        "Bagging": "none",
    }
    if (kind := chosen["bootstrap"].iloc[0]) in BOOTSTRAPS:
        facts["Bagging"] = f"{grid.n_estimators} resamples of {BOOTSTRAPS[kind]} bootstrap"
        if grid.n_in_folds < grid.n_estimators:
            facts["Bagging"] += f", and {grid.n_in_folds} in each fold"
    validated = np.unique(np.concatenate([rows for _, rows in plan.pairs]))
    if len(validated) < len(plan.problem.sample):
        facts["Cross-validation"] += f", with {_count(len(validated), 'row')} held out in all"
    if grid.screening:
        facts["Screening"] = f"{best['n_screened']} {SCREENINGS[grid.screening]}, in each fold"
    if len(grid.forced):
        facts["Forced terms"] = str(len(grid.forced))
    lowest, baseline = fit.risk_by_order.min(axis=None), fit.risk_by_order.iloc[grid.sizes[0], 0]
    facts["Lowest risk"] = (
        f"{lowest:.4g} at size {best['size']} and order {best['order']}, against {baseline:.4g} "
        f"at size {grid.sizes[0]}"
    )
    facts["Final model"] = _count(n_terms, "term")
    if len(chosen) > 1:
        facts["Final model"] += f", from {len(chosen)} models weighted by their risks"
    if subsets := chosen["weight"][chosen["n_tried"] < chosen["n_screened"]].sum():
        facts["Final model"] += f" ({subsets:.0%} on random subsets of the columns)"
    return facts


def summarise_dsa(
    title: str,
    facts: Mapping[str, object],
    fit: DSAFit,
    coef: pd.Series | pd.DataFrame,
    limits: pd.DataFrame,
) -> Summary:
    """Lay out the facts, the equation, the risks and the most important variables."""
    importance = fit.importance[fit.importance["importance"] > 0]
    tables: dict[str, pd.DataFrame | pd.Series | str] = {}
    if len(coef) <= MOST_ROWS:
        # Terms in a column far from 0, such as a year, nearly cancel: 4 digits would not do.
        tables["Coefficients"] = tabulate(coef.rename_axis(None), digits=7)
        if len(limits):
            tables["They apply to values that are first filled in, and held within limits"] = (
                tabulate(limits, digits=7, most_rows=MOST_ROWS)
            )
    else:
        tables["Coefficients"] = f"{len(coef)} of them: see coef_"
        if len(chosen := fit.stability["term"]):
            tables["Terms most often chosen"] = chosen[["resamples"]].head(10)
    tables["To predict by hand"] = "The coefficients are not enough: equation() gives every step."
    tables["Cross-validated risk"] = fit.risk_by_order.dropna()
    if len(importance):
        tables["Importance"] = importance.head(10)
    return summarise(title, facts, tables)


def limits_of(polynomial: Polynomial, design: Design) -> pd.DataFrame:
    """Tabulate what fills each column in use, and the range to which it is held."""
    rows: dict[str, tuple[float, float, float]] = {}
    columns = polynomial.pruned().columns
    labels = replace(columns, rotation=None).describe(design)[0]
    for j in np.lexsort((columns.hinge, columns.feature)):
        if columns.level[j] != IS_MISSING:
            low, high = columns.low[j], columns.high[j]
            rows[labels[j]] = np.clip(columns.fill[j], low, high), low, high
    return pd.DataFrame.from_dict(rows, "index", columns=["if missing", "lowest", "highest"])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
