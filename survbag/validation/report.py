"""From held-out predictions to a comparison."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from survbag.censoring.base import CensoringSurvival
from survbag.inputs.copies import find_patients
from survbag.inputs.sample import Sample
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from survbag.reporting.summary import describe_weights
from survbag.validation.comparison import Comparison, Scored
from survbag.validation.predictions import ByCause, Trial
from survbag.validation.tables import Scorecard, difference_table, score_model, score_table


def make_report(
    trial: Trial,
    predictions: Iterable[tuple[str, ByCause]],
    G: CensoringSurvival,
    censoring: str,
) -> Comparison:
    """Score each model's predictions beside those without covariates; `censoring` describes G."""
    testing, splits, times, grid = trial.testing, trial.splits, trial.times, trial.grid
    rows, labels = trial.rows, trial.outcome.causes
    fold = np.repeat(np.arange(len(splits)), [len(held_out) for _, held_out in splits])
    grouped = bool(np.bincount(testing.subject).max() > 1)
    scorer = Scorer(trial.outcome, testing.weight[rows], fold, rows, G, grouped)
    scorers = {code: replace(scorer, cause=code) for code in trial.causes}
    baselines = {
        code: score_model(scorers[code], marginal, times, grid, None)
        for code, marginal in trial.baseline().items()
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
    folds, subject = by_fold[trial.causes[0]], testing.subject[rows]
    ratio = folds["training_rows"].sum() / len(rows) if len(splits) > 1 else 0.0
    intervals = Intervals.of(subject, fold, ratio)
    errors_by_cause = {code: each.prediction_error for code, each in scored.items()}
    return Comparison(
        scores=_tidy({code: score_table(cards[code], intervals) for code in cards}, labels),
        differences=_tidy(
            {code: difference_table(cards[code], intervals) for code in cards}, labels
        ),
        prediction_error=_side_by_side(errors_by_cause, labels),
        folds=_side_by_side(by_fold, labels),
        times=times,
        _facts=_facts(trial, by_fold, intervals) | {"Censoring model": censoring},
        _scored=scored,
        _causes=labels,
        _baseline=baseline,
        _subject=subject,
        _time_unit=testing.time_unit,
    )


def _tidy(tables: Mapping[int, pd.DataFrame], labels: tuple[str, ...]) -> pd.DataFrame:
    """Stack the causes' tables, with a first column that tells them apart."""
    if not labels:
        return tables[1]
    stacked = pd.concat({labels[code - 1]: tables[code] for code in tables}, names=["cause"])
    return stacked.reset_index("cause").reset_index(drop=True)


def _side_by_side(tables: Mapping[int, pd.DataFrame], labels: tuple[str, ...]) -> pd.DataFrame:
    if len(tables) == 1:
        return next(iter(tables.values()))
    return pd.concat({labels[code - 1]: tables[code] for code in tables}, axis=1, names=["cause"])


def _fold_table(trial: Trial, scorer: Scorer) -> pd.DataFrame:
    observed = (trial.training.outcome.cause == scorer.cause) & (trial.training.weight > 0)
    counts = {
        "training_rows": [len(rows) for rows, _ in trial.splits],
        "training_events": [observed[rows].sum() for rows, _ in trial.splits],
        "rows": np.bincount(scorer.fold),
        "events": np.bincount(scorer.fold, scorer.outcome.cause == scorer.cause).astype(int),
        "comparable_pairs": scorer.comparable_pairs(),
    }
    return pd.DataFrame(counts, pd.RangeIndex(1, len(trial.splits) + 1, name="fold"))


def _facts(
    trial: Trial, folds: Mapping[int, pd.DataFrame], intervals: Intervals
) -> dict[str, object]:
    training, testing = trial.training, trial.testing
    facts: dict[str, object] = {"Data": _describe(training), **describe_weights(training)}
    if testing is training:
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
    of_all, labels = f"of {len(trial.splits)} folds", training.outcome.causes
    for code, table in folds.items():
        of_cause = f" for cause {labels[code - 1]}" if labels else ""
        if untrained := (table["training_events"] == 0).sum():
            text = f"{untrained} {of_all}, where models predict no deaths"
            facts[f"No event to train on{of_cause}"] = text
        if unranked := (table["comparable_pairs"] == 0).sum():
            text = f"{unranked} {of_all}, left out of C, AUC and the slope"
            facts[f"No comparable pair{of_cause}"] = text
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
