"""Scores within subgroups or centres, from the predictions that were already made."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survbag.censoring.models import warn_once
from survbag.inputs.outcome import Outcome
from survbag.inputs.r_objects import from_r
from survbag.inputs.rows import check_same_rows
from survbag.metrics.scorer import Scorer, check_followed, check_in_view
from survbag.validation.cohort import Cohort
from survbag.validation.held_out import Scored
from survbag.validation.predictions import Predictions, marginal
from survbag.validation.tables import score_model, score_table, stack_causes

MOST_SUBGROUPS = 200
MISSING = "(missing)"
LIMITS = ["se", "lower", "upper"]


def read_subgroups(by: Any, cohort: Cohort) -> dict[str, np.ndarray]:
    """List the positions of each subgroup's scored rows, by its label, in the labels' order."""
    table, by = cohort.sample.table, from_r(by)
    values = table.raw(by.strip()) if isinstance(by, str) else by
    if np.shape(values) != (len(table),):
        raise ValueError(
            f"by must be a column's name, or a label for each of the {len(table)} rows."
        )
    check_same_rows(table.source, values, ("the data", "by"))
    labels = pd.Categorical(values)[cohort.sample.rows[cohort.rows]].remove_unused_categories()
    if len(labels.categories) > MOST_SUBGROUPS:
        raise ValueError(
            f"by has {len(labels.categories)} values, and the limit is {MOST_SUBGROUPS}. Divide a "
            "number into classes first, as pd.cut does."
        )
    names = [f"{each:.15g}" if isinstance(each, float) else str(each) for each in labels.categories]
    codes = [*enumerate(names), (-1, MISSING)]
    return {name: np.flatnonzero(labels.codes == k) for k, name in codes if k in labels.codes}


def score_subgroups(
    subgroups: Mapping[str, np.ndarray],
    cohort: Cohort,
    scored: Mapping[int, Scored],
    times: np.ndarray,
) -> pd.DataFrame:
    """Score each subgroup as a cohort of its own, since centres differ in follow-up and risk."""
    tables: dict[int, list[pd.DataFrame]] = {code: [] for code in scored}
    notes: Counter[str] = Counter()
    for label, members in subgroups.items():
        own = cohort.take(members)
        scorer, outcome = own.scorer(), own.sample.outcome
        notes += scorer.G.notes
        for code, (_, predictions, _) in scored.items():
            taken = {
                name: Predictions(each.risk[members], each.survival[:, members])
                for name, each in predictions.items()
            }
            table = _score(own, replace(scorer, cause=code), taken, times)
            sizes = {"rows": len(outcome), "events": np.count_nonzero(outcome.cause == code)}
            tables[code].append(table.assign(subgroup=label, **sizes)[["subgroup", *sizes, *table]])
    warn_once(notes, stacklevel=4)
    joined = {code: pd.concat(parts, ignore_index=True) for code, parts in tables.items()}
    return stack_causes(joined, cohort.sample.outcome.causes)


def _score(
    cohort: Cohort, scorer: Scorer, predictions: Mapping[str, Predictions], times: np.ndarray
) -> pd.DataFrame:
    sample, no_grid = cohort.sample, np.empty(0)
    observed = marginal(sample, np.arange(len(sample)), len(cohort.rows), times)[scorer.cause]
    baseline = score_model(scorer, observed, times, no_grid, None)
    cards = {
        name: score_model(scorer, each, times, no_grid, baseline)
        for name, each in predictions.items()
    }
    table = score_table(cards, cohort.intervals(scorer.cause))
    unknown = [at for at in times if not _is_followed(at, sample.outcome)]
    table.loc[table["time"].isin(unknown), ["estimate", *LIMITS]] = np.nan
    # With no case, or every pair in order, the variance estimate is 0 and says nothing.
    table.loc[~(table["se"] > 1e-12), LIMITS] = np.nan
    return table


def _is_followed(at: float, outcome: Outcome) -> bool:
    try:
        check_followed(np.array([at]), outcome)
        check_in_view(np.array([at]), outcome)
    except ValueError:
        return False
    return True
