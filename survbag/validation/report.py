"""From held-out predictions to a comparison."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survbag.censoring.base import CensoringModel
from survbag.censoring.entry import warn_of_thin_start
from survbag.censoring.models import describe_notes, warn_once
from survbag.inputs.copies import find_patients
from survbag.inputs.sample import Sample
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from survbag.reporting.axes import of_cause
from survbag.reporting.summary import describe_weights
from survbag.validation.cohort import Cohort
from survbag.validation.comparison import Comparison
from survbag.validation.held_out import Scored
from survbag.validation.predictions import ByCause, Trial
from survbag.validation.subgroups import read_subgroups, score_subgroups
from survbag.validation.tables import (
    Scorecard,
    difference_table,
    score_model,
    score_table,
    stack_causes,
)


def make_report(
    trial: Trial,
    predictions: Iterable[tuple[str, ByCause]],
    censoring: CensoringModel,
    by: Any,
    facts: Mapping[str, object],
) -> Comparison:
    """Score each model's predictions beside those without covariates, and note further `facts`.

    The `predictions` are not asked for until every argument has been checked.
    """
    times, grid, labels = trial.times, trial.grid, trial.outcome.causes
    cohort = Cohort.of(trial, censoring)
    subgroups = None if by is None else read_subgroups(by, cohort)
    scorer, intervals = cohort.scorer(), {code: cohort.intervals(code) for code in trial.causes}
    warn_once(scorer.G.notes, stacklevel=4)
    warn_of_thin_start(cohort.sample.outcome[np.unique(cohort.rows)], stacklevel=3)
    scorers = {code: replace(scorer, cause=code) for code in trial.causes}
    marginal = trial.baseline()
    baselines = {
        code: score_model(scorers[code], marginal[code], times, grid, None) for code in scorers
    }
    cards: dict[int, dict[str, Scorecard]] = {code: {} for code in scorers}
    for name, by_cause in predictions:
        for code, each in by_cause.items():
            cards[code][name] = score_model(scorers[code], each, times, grid, baselines[code])
    baseline, scored = "Aalen-Johansen" if labels else "Kaplan-Meier", {}
    for code, own in cards.items():
        held_out = {name: card.predictions for name, card in own.items()}
        own.setdefault(baseline, baselines[code])
        errors = {name: card.prediction_error for name, card in own.items()}
        curves = pd.DataFrame(errors, pd.Index(grid, name="time"))
        scored[code] = Scored(scorers[code], held_out, curves)

    by_fold = {code: _fold_table(trial, each) for code, each in scorers.items()}
    errors_by_cause = {code: each.prediction_error for code, each in scored.items()}
    notes = f" ({describe_notes(scorer.G.notes)})" if scorer.G.notes else ""
    described = {"Censoring model": censoring.describe_fit(scorer.G) + notes}
    return Comparison(
        scores=stack_causes(
            {code: score_table(cards[code], intervals[code]) for code in cards}, labels
        ),
        differences=stack_causes(
            {code: difference_table(cards[code], intervals[code]) for code in cards}, labels
        ),
        prediction_error=_side_by_side(errors_by_cause, labels),
        folds=_side_by_side(by_fold, labels),
        times=times,
        _facts={**_facts(trial, by_fold, intervals[trial.causes[0]]), **facts, **described},
        _scored=scored,
        _cohort=cohort,
        _baseline=baseline,
        _subgroups=subgroups and score_subgroups(subgroups, cohort, scored, times),
    )


def _side_by_side(tables: Mapping[int, pd.DataFrame], labels: tuple[str, ...]) -> pd.DataFrame:
    if len(tables) == 1:
        return next(iter(tables.values()))
    return pd.concat({labels[code - 1]: tables[code] for code in tables}, axis=1, names=["cause"])


def _fold_table(trial: Trial, scorer: Scorer) -> pd.DataFrame:
    counts: dict[str, Any] = {}
    if (training := trial.training) is not None:
        observed = (training.outcome.cause == scorer.cause) & (training.weight > 0)
        counts["training_rows"] = [len(rows) for rows, _ in trial.splits]
        counts["training_events"] = [observed[rows].sum() for rows, _ in trial.splits]
    counts |= {
        "rows": np.bincount(scorer.fold),
        "events": np.bincount(scorer.fold, scorer.outcome.cause == scorer.cause).astype(int),
        "comparable_pairs": scorer.comparable_pairs(),
    }
    return pd.DataFrame(counts, pd.RangeIndex(1, len(trial.splits) + 1, name="fold"))


def _facts(
    trial: Trial, folds: Mapping[int, pd.DataFrame], intervals: Intervals
) -> dict[str, object]:
    training, testing = trial.training, trial.testing
    data = testing if training is None else training
    facts: dict[str, object] = {"Data": _describe(data), **describe_weights(data)}
    if training is None:
        facts["Models"] = "scored as given, with no refitting"
    elif testing is training:
        fewest, most = np.sort(np.bincount(intervals.subject))[[0, -1]]
        count = f"{fewest} to {most} times" if fewest < most else f"{most} times"
        scored = f"{intervals.subject.max() + 1} {'rows' if testing.groups is None else 'groups'}"
        facts["Cross-validation"] = (
            f"{len(trial.splits)} folds, which score {scored} {'once' if most == 1 else count} each"
        )
    else:
        facts["Test set"] = _describe(testing)
        facts |= {f"{label} in it": fact for label, fact in describe_weights(testing).items()}
        if n_seen := _count_seen(training, testing):
            facts["Not new"] = f"{n_seen} test rows are copies of training rows: the scores flatter"
    if trial.given is not None:
        facts["Given"] = f"no event by {trial.given:g}, as in {len(np.unique(trial.rows))} rows"
    of_all, labels = f"of {len(trial.splits)} folds", testing.outcome.causes
    for code, table in folds.items():
        which = of_cause("for", labels, code)
        if training is not None and (untrained := (table["training_events"] == 0).sum()):
            text = f"{untrained} {of_all}, where models predict no deaths"
            facts[f"No event to train on{which}"] = text
        if unranked := (table["comparable_pairs"] == 0).sum():
            text = f"{unranked} {of_all}, left out of C, AUC and the slope"
            facts[f"No comparable pair{which}"] = text
    if testing.time_unit:
        facts["Time unit"] = testing.time_unit
    return facts


def _count_seen(training: Sample, testing: Sample) -> int:
    """Count the test rows that are copies of a training row. Counted patients are all distinct."""
    if training.counts is not None or testing.counts is not None:
        return 0
    values = np.vstack([training.values, testing.values])
    outcome = np.vstack([training.outcome.columns(), testing.outcome.columns()])
    event = np.append(training.outcome.event, testing.outcome.event)
    if (patient := find_patients(values, outcome, event, None)) is None:
        return 0
    return int(np.isin(patient[len(training) :], patient[: len(training)]).sum())


def _describe(sample: Sample) -> str:
    text = f"{len(sample)} rows, {sample.outcome.event.sum()} events"
    if causes := sample.outcome.causes:
        counts = np.bincount(sample.outcome.cause, minlength=len(causes) + 1)[1:]
        text += f" ({', '.join(f'{label}: {n}' for label, n in zip(causes, counts, strict=True))})"
    if sample.outcome.entry is not None:
        text += f", {np.count_nonzero(sample.outcome.entry)} late entries"
    if sample.groups is not None:
        text += f", {len(np.unique(sample.groups))} groups"
    return text + f", {sample.n_dropped} more rows dropped" * (sample.n_dropped > 0)
