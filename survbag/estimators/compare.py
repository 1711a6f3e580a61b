"""Validation of whole procedures, on the same folds and by the same metrics."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survbag.censoring.models import censoring_model, describe_notes, warn_once
from survbag.inputs.arguments import check_integer, check_jobs, read_seed, read_times
from survbag.inputs.labelled import read_survival
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer, check_followed
from survbag.resampling.folds import make_splits
from survbag.validation.comparison import BASELINE, Comparison
from survbag.validation.fits import check_estimator
from survbag.validation.predictions import Trial
from survbag.validation.report import difference_table, score_model, score_table

DEFAULT_REPEATS = 3
MOST_REPEATS = 1000
MOST_TIMES = 100
GRID_STEPS = 100


def compare(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    times: Any = None,
    cv: Any = 5,
    repeats: int | None = None,
    groups: Any = None,
    test: Any = None,
    censoring: Any = "km",
    sample_weight: Any = None,
    na_action: str = "fail",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Comparison:
    """Score survival models on rows that they have not seen, beside Kaplan-Meier.

    Each model is cloned and fitted afresh in each fold, with all its own screening and tuning.

    Parameters
    ----------
    models : dict of estimators by name, or one estimator
        Ours, scikit-survival's, or a Pipeline or search that ends in one.
    X : str, DataFrame or array
        A formula, or the covariates.
    y : DataFrame or outcome
        The formula's data, or the outcome.
    times : array, optional
        When to score. The last is the horizon of Uno's concordance and the integrated Brier
        score. By default, about the 80th percentile of follow-up and the median time of the
        deaths before it.
    cv : int, scikit-learn splitter, fold labels, or list of (train, validation) rows
        A number of folds is stratified by status.
    repeats : int, optional
        How many times to draw the folds: by default 3, or 1 for your own folds.
    groups : array or column name, optional
        Subjects or centres. Their rows share a fold, and intervals count them as one unit.
    test : DataFrame, or pair of covariates and outcome, optional
        An external test set, in place of cross-validation. `groups` and `sample_weight` apply
        to it when they are column names.
    censoring : {"km", "cox", "hare", "auto"} or censoring model, default="km"
        The model behind the metrics' weights. It is fitted once, to the scored rows; the
        compared models never see it.
    sample_weight : array or column name, optional
        Case weights, for both fitting and scoring. Intervals treat them as sampling weights.
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.
    random_state : int, optional
        Seeds the folds, and the models that have no seed of their own.
    n_jobs : int, optional
        How many fits to run at once; by default one on each core.

    Returns
    -------
    Comparison
        Prints as a table, and has tidy tables and plots.
    """
    models = _read_models(models)
    n_jobs = check_jobs(n_jobs)
    censoring = censoring_model(censoring)
    rng = np.random.default_rng(read_seed(random_state))
    training = testing = read_survival(X, y, sample_weight, groups, na_action)
    if test is None:
        splits = _make_splits(training, cv, repeats, rng)
    else:
        testing = _read_test(training, test, sample_weight, groups, na_action)
        splits = [(np.arange(len(training)), np.flatnonzero(testing.weight))]

    rows = np.concatenate([held_out for _, held_out in splits])
    fold = np.repeat(np.arange(len(splits)), [len(held_out) for _, held_out in splits])
    times = _read_times(times, testing.take(np.unique(rows)))
    grid = np.linspace(0, times[-1], GRID_STEPS + 1)
    G = censoring.bind(testing).fit(testing.weight * (np.bincount(rows, None, len(testing)) > 0))
    warn_once(G.notes)
    scorer = Scorer(testing.time[rows], testing.event[rows], testing.weight[rows], fold, rows, G)

    seeds = rng.integers(2**31, size=len(splits))
    trial = Trial(training, testing, splits, seeds, np.append(times, grid))
    baseline = score_model(scorer, trial.baseline(), times, grid, None)
    cards = {
        name: score_model(scorer, predictions, times, grid, baseline)
        for name, predictions in zip(models, trial.run(models, n_jobs), strict=True)
    }
    held_out = {name: card.predictions for name, card in cards.items()}
    cards.setdefault(BASELINE, baseline)

    folds = _fold_table(trial, scorer)
    subject = rows if testing.groups is None else testing.groups[rows]
    ratio = folds["training_rows"].sum() / len(rows) if len(splits) > 1 else 0.0
    intervals = Intervals.of(subject, fold, ratio)
    errors = {name: card.prediction_error for name, card in cards.items()}
    notes = f" ({describe_notes(G.notes)})" if G.notes else ""
    return Comparison(
        scores=score_table(cards, intervals),
        differences=difference_table(cards, intervals),
        prediction_error=pd.DataFrame(errors, pd.Index(grid, name="time")),
        folds=folds,
        times=times,
        _facts=_facts(trial, folds, intervals) | {"Censoring model": censoring.describe() + notes},
        _predictions=held_out,
        _scorer=scorer,
        _subject=subject,
        _time_unit=testing.time_unit,
    )


def _read_models(models: Any) -> dict[str, Any]:
    if hasattr(models, "fit"):
        models = {type(models).__name__: models}
    if not isinstance(models, Mapping) or not models:
        raise TypeError('models must be a dict of estimators, such as {"cox": sb.Cox()}.')
    for name, model in models.items():
        if not isinstance(name, str):
            raise TypeError(f"The names in models must be text; got {name!r}.")
        check_estimator(name, model)
    return dict(models)


def _make_splits(
    sample: Sample, cv: Any, repeats: int | None, rng: np.random.Generator
) -> list[Split]:
    if repeats is None:
        repeats = DEFAULT_REPEATS if np.isscalar(cv) else 1
    repeats = check_integer("repeats", repeats, low=1, high=MOST_REPEATS)
    splits = make_splits(cv, sample.event, sample.groups, rng, repeats)
    scored = [(train, rows[sample.weight[rows] > 0]) for train, rows in splits]
    return [(train, rows) for train, rows in scored if len(rows)]


def _read_test(training: Sample, test: Any, weight: Any, groups: Any, na_action: str) -> Sample:
    X, y = test if isinstance(test, tuple | list) and len(test) == 2 else (test, None)
    design, n_dropped = training.design, 0
    if y is None and design.response is None:
        raise TypeError("Without a formula, test must be a pair: test=(X_test, y_test).")
    if na_action == "omit":
        first, second = (f"{design.response} ~ 1", X) if y is None else (X, y)
        kept = read_survival(first, second, na_action="omit")
        X, y, n_dropped = kept.data, None if y is None else kept.y, kept.n_dropped
    sample = replace(design.encode_survival(X, y), n_dropped=n_dropped)
    weight, groups = (name if isinstance(name, str) else None for name in (weight, groups))
    return read_survival(sample, None, weight, groups)


def _read_times(times: Any, scored: Sample) -> np.ndarray:
    times = _default_times(scored) if times is None else read_times(times, scored.time_unit)
    times = np.unique(times)
    if len(times) > MOST_TIMES:
        raise ValueError(
            f"times holds {len(times)} times, and the limit is {MOST_TIMES}. "
            "The result's prediction_error has the whole curve."
        )
    if times[-1] == 0:
        raise ValueError("The last of times must be above 0.")
    if scored.event.any() and times[-1] < (first := scored.time[scored.event].min()):
        raise ValueError(
            f"times ends at {times[-1]:g}, before the first event, at {first:g}. Give times in "
            "the outcome's unit."
        )
    check_followed(times, scored.time, scored.event, "times")
    return times


def _default_times(sample: Sample) -> np.ndarray:
    """Choose a horizon that a fifth of the rows reach, and the median death before it."""
    time, died = sample.time, sample.event & (sample.time > 0)
    if not died.any():
        raise ValueError(
            "The scored rows have no event after time 0, so there is nothing to score."
        )
    first = time[died].min()
    horizon = max(np.quantile(time, 0.8, weights=sample.weight, method="inverted_cdf"), first)
    deaths = sample.weight * (died & (time <= horizon))
    times = np.array([np.quantile(time, 0.5, weights=deaths, method="inverted_cdf"), horizon])
    # Rounding down to three digits reads well and stays within follow-up.
    unit = 10 ** (np.floor(np.log10(times)) - 2)
    rounded = np.array([float(f"{at:.3g}") for at in np.floor(times / unit + 1e-9) * unit])
    return np.clip(rounded, first, horizon)


def _fold_table(trial: Trial, scorer: Scorer) -> pd.DataFrame:
    observed = trial.training.event & (trial.training.weight > 0)
    counts = {
        "training_rows": [len(rows) for rows, _ in trial.splits],
        "training_events": [observed[rows].sum() for rows, _ in trial.splits],
        "rows": np.bincount(scorer.fold),
        "events": np.bincount(scorer.fold, scorer.event).astype(int),
        "comparable_pairs": scorer.comparable_pairs(),
    }
    return pd.DataFrame(counts, pd.RangeIndex(1, len(trial.splits) + 1, name="fold"))


def _facts(trial: Trial, folds: pd.DataFrame, intervals: Intervals) -> dict[str, object]:
    training, testing = trial.training, trial.testing
    facts: dict[str, object] = {"Data": _describe(training)}
    if testing is training:
        fewest, most = np.sort(np.bincount(intervals.subject))[[0, -1]]
        count = f"{fewest} to {most} times" if fewest < most else f"{most} times"
        scored = f"{intervals.subject.max() + 1} {'rows' if testing.groups is None else 'groups'}"
        facts["Cross-validation"] = (
            f"{len(folds)} folds, which score {scored} {'once' if most == 1 else count} each"
        )
    else:
        facts["Test set"] = _describe(testing)
    of_all = f"of {len(folds)} folds"
    if untrained := (folds["training_events"] == 0).sum():
        facts["No event to train on"] = f"{untrained} {of_all}, where models predict no deaths"
    if unranked := (folds["comparable_pairs"] == 0).sum():
        facts["No comparable pair"] = f"{unranked} {of_all}, left out of C, AUC and the slope"
    if testing.time_unit:
        facts["Time unit"] = testing.time_unit
    return facts


def _describe(sample: Sample) -> str:
    text = f"{len(sample)} rows, {sample.event.sum()} events"
    if sample.groups is not None:
        text += f", {len(np.unique(sample.groups))} groups"
    return text + f", {sample.n_dropped} more rows dropped" * (sample.n_dropped > 0)
