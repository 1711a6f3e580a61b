"""From held-out predictions to a comparison."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from survbag.censoring.base import CensoringSurvival
from survbag.inputs.copies import find_patients
from survbag.inputs.sample import Sample
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from survbag.reporting.summary import describe_weights
from survbag.validation.comparison import BASELINE, Comparison
from survbag.validation.predictions import Predictions, Trial
from survbag.validation.tables import difference_table, score_model, score_table


def make_report(
    trial: Trial,
    predictions: Iterable[tuple[str, Predictions]],
    G: CensoringSurvival,
    censoring: str,
) -> Comparison:
    """Score each model's predictions beside Kaplan-Meier's; `censoring` describes `G`."""
    testing, splits, times, grid = trial.testing, trial.splits, trial.times, trial.grid
    rows = np.concatenate([held_out for _, held_out in splits])
    fold = np.repeat(np.arange(len(splits)), [len(held_out) for _, held_out in splits])
    grouped = bool(np.bincount(testing.subject).max() > 1)
    scorer = Scorer(testing.outcome[rows], testing.weight[rows], fold, rows, G, grouped)
    baseline = score_model(scorer, trial.baseline(), times, grid, None)
    cards = {name: score_model(scorer, each, times, grid, baseline) for name, each in predictions}
    held_out = {name: card.predictions for name, card in cards.items()}
    cards.setdefault(BASELINE, baseline)

    folds, subject = _fold_table(trial, scorer), testing.subject[rows]
    ratio = folds["training_rows"].sum() / len(rows) if len(splits) > 1 else 0.0
    intervals = Intervals.of(subject, fold, ratio)
    errors = {name: card.prediction_error for name, card in cards.items()}
    return Comparison(
        scores=score_table(cards, intervals),
        differences=difference_table(cards, intervals),
        prediction_error=pd.DataFrame(errors, pd.Index(grid, name="time")),
        folds=folds,
        times=times,
        _facts=_facts(trial, folds, intervals) | {"Censoring model": censoring},
        _predictions=held_out,
        _scorer=scorer,
        _subject=subject,
        _time_unit=testing.time_unit,
    )


def _fold_table(trial: Trial, scorer: Scorer) -> pd.DataFrame:
    observed = trial.training.outcome.event & (trial.training.weight > 0)
    counts = {
        "training_rows": [len(rows) for rows, _ in trial.splits],
        "training_events": [observed[rows].sum() for rows, _ in trial.splits],
        "rows": np.bincount(scorer.fold),
        "events": np.bincount(scorer.fold, scorer.outcome.event).astype(int),
        "comparable_pairs": scorer.comparable_pairs(),
    }
    return pd.DataFrame(counts, pd.RangeIndex(1, len(trial.splits) + 1, name="fold"))


def _facts(trial: Trial, folds: pd.DataFrame, intervals: Intervals) -> dict[str, object]:
    training, testing = trial.training, trial.testing
    facts: dict[str, object] = {"Data": _describe(training), **describe_weights(training)}
    if testing is training:
        fewest, most = np.sort(np.bincount(intervals.subject))[[0, -1]]
        count = f"{fewest} to {most} times" if fewest < most else f"{most} times"
        scored = f"{intervals.subject.max() + 1} {'rows' if testing.groups is None else 'groups'}"
        facts["Cross-validation"] = (
            f"{len(folds)} folds, which score {scored} {'once' if most == 1 else count} each"
        )
    else:
        facts["Test set"] = _describe(testing)
        facts |= {f"{label} in it": fact for label, fact in describe_weights(testing).items()}
        if n_seen := _count_seen(training, testing):
            facts["Not new"] = f"{n_seen} test rows are copies of training rows: the scores flatter"
    of_all = f"of {len(folds)} folds"
    if untrained := (folds["training_events"] == 0).sum():
        facts["No event to train on"] = f"{untrained} {of_all}, where models predict no deaths"
    if unranked := (folds["comparable_pairs"] == 0).sum():
        facts["No comparable pair"] = f"{unranked} {of_all}, left out of C, AUC and the slope"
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
    if sample.groups is not None:
        text += f", {len(np.unique(sample.groups))} groups"
    return text + f", {sample.n_dropped} more rows dropped" * (sample.n_dropped > 0)
