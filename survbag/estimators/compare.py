"""Validation of whole procedures, on the same folds and by the same metrics."""

from typing import Any

import numpy as np

from survbag.censoring.entry import warn_of_thin_start
from survbag.censoring.models import censoring_model, describe_notes, warn_once
from survbag.inputs.arguments import check_integer, check_jobs, read_seed, read_times
from survbag.inputs.labelled import read_new_survival, read_survival
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.inputs.status import find_cause
from survbag.metrics.scorer import check_followed, check_in_view
from survbag.resampling.folds import splits_for
from survbag.survival.horizon import automatic_horizon
from survbag.validation.comparison import Comparison
from survbag.validation.fits import naming, read_models
from survbag.validation.predictions import Trial, from_time
from survbag.validation.report import make_report

DEFAULT_REPEATS = 3
MOST_REPEATS = 1000
MOST_TIMES = 100


def compare(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    times: Any = None,
    cause: Any = None,
    given: Any = None,
    cv: Any = 5,
    repeats: int | None = None,
    groups: Any = None,
    test: Any = None,
    censoring: Any = "adaptive",
    sample_weight: Any = None,
    counts: Any = None,
    na_action: str = "fail",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Comparison:
    """Score survival models on rows that they have not seen, beside a model of no covariate.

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
        score. By default, the automatic horizon and the median time of the
        deaths before it. None may be past the training data's follow-up.
    cause : label, optional
        Which of competing risks to score; by default, each in turn.
    given : float, optional
        Score only the rows that outlive this time, by predictions that know it. Under delayed
        entry, choose a time by which many have entered.
    cv : int, scikit-learn splitter, fold labels, or list of (train, validation) rows
        A number of folds is stratified by status, or by cause.
    repeats : int, optional
        How many times to draw the folds: by default 3, or 1 for your own folds.
    groups : array or column name, optional
        Subjects or centres. Their rows share a fold, and intervals count them as one unit.
    test : DataFrame, or pair of covariates and outcome, optional
        An external test set, in place of cross-validation. `groups`, `sample_weight` and
        `counts` apply to it when they are column names.
    censoring : {"adaptive", "km", "cox", "hare", "auto"} or censoring model, default="adaptive"
        The model behind the metrics' weights. It is fitted once, to the scored rows; the
        compared models never see it.
    sample_weight : array or column name, optional
        Relative weights, for both fitting and scoring. Intervals treat them as sampling weights.
    counts : array or column name, optional
        How many patients each row stands for. The result is that of the repeated rows.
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
    n_jobs = check_jobs(n_jobs)
    censoring = censoring_model(censoring)
    rng = np.random.default_rng(read_seed(random_state))
    training = testing = read_survival(X, y, sample_weight, groups, na_action, counts)
    _refuse_episodes(training)
    labels, given = training.outcome.causes, _read_given(given, training.time_unit)
    every = labels and cause is None
    causes = list(range(1, len(labels) + 1)) if every else [find_cause(labels, cause)]
    if test is None:
        splits = _make_splits(training, cv, repeats, rng)
    else:
        testing = _read_test(training, test, sample_weight, groups, na_action, counts)
        _refuse_episodes(testing)
        splits = [(np.arange(len(training)), np.arange(len(testing)))]
    splits = _keep_scored(splits, testing, given)

    named = {type(models).__name__: models} if hasattr(models, "fit") else models
    models = read_models("models", named, training)
    scored = np.unique(np.concatenate([held_out for _, held_out in splits]))
    followed = from_time(testing, given)
    times = _read_times(times, followed.take(scored), training.outcome[training.weight > 0], given)
    G = censoring.bind(followed).fit(testing.weights.only(scored).values)
    warn_once(G.notes)
    warn_of_thin_start(followed.outcome[scored], stacklevel=2)

    seeds = rng.integers(2**31, size=len(splits))
    trial = Trial(training, testing, splits, seeds, times, causes, given)
    predictions = zip(models, trial.run(models, n_jobs), strict=True)
    notes = f" ({describe_notes(G.notes)})" if G.notes else ""
    return make_report(trial, predictions, G, censoring.describe_fit(G) + notes)


def _make_splits(
    sample: Sample, cv: Any, repeats: int | None, rng: np.random.Generator
) -> list[Split]:
    if repeats is None:
        repeats = DEFAULT_REPEATS if np.isscalar(cv) else 1
    repeats = check_integer("repeats", repeats, low=1, high=MOST_REPEATS)
    return splits_for(cv, sample, sample.outcome.cause, rng, repeats)


def _keep_scored(splits: list[Split], sample: Sample, given: float | None) -> list[Split]:
    """Validate on the rows of positive weight that outlive `given`."""
    kept = (sample.weight > 0) & (given is None or sample.outcome.time > given)
    scored = [(train, rows[kept[rows]]) for train, rows in splits if kept[rows].any()]
    if given is not None and not any(sample.outcome.event[rows].any() for _, rows in scored):
        raise ValueError(f"given is {given:g}, and no scored row has an event after that.")
    return scored


def _read_given(given: Any, time_unit: str | None) -> float | None:
    if given is None:
        return None
    with naming("the argument given"):
        times = read_times(given, time_unit)
    if len(times) != 1:
        raise ValueError(f"given must be one time, not {len(times)}.")
    return float(times[0])


def _refuse_episodes(sample: Sample) -> None:
    if sample.has_episodes:
        raise ValueError(
            "Subjects have several (start, stop] rows. To score those as patients would look into "
            "the future, since a later row's covariates are not known at the start. Compare "
            "models on the table that sb.landmarks makes of them."
        )


def _read_test(
    training: Sample, test: Any, weight: Any, groups: Any, na_action: str, counts: Any
) -> Sample:
    X, y = test if isinstance(test, tuple | list) and len(test) == 2 else (test, None)
    if y is None and training.design.response is None:
        raise TypeError("Without a formula, test must be a pair: test=(X_test, y_test).")
    weight, groups, counts = (v if isinstance(v, str) else None for v in (weight, groups, counts))
    groups = training.design.cluster or groups
    return read_new_survival(training.design, X, y, weight, groups, na_action, counts)


def _read_times(times: Any, scored: Sample, trained: Outcome, given: float | None) -> np.ndarray:
    if times is None:
        times = np.unique(_default_times(scored, trained.time.max()))
    else:
        times = np.unique(read_times(times, scored.time_unit))
        check_in_view(times, scored.outcome)
    if given is not None and times[0] <= given:
        raise ValueError(
            f"times holds {times[0]:g}, but must be after given, {given:g}. Both are on the "
            "outcome's own scale."
        )
    if len(times) > MOST_TIMES:
        raise ValueError(
            f"times holds {len(times)} times, and the limit is {MOST_TIMES}. "
            "The result's prediction_error has the whole curve."
        )
    if times[-1] == 0:
        raise ValueError("The last of times must be above 0.")
    if scored.outcome.event.any() and times[-1] < (
        first := scored.outcome.time[scored.outcome.event].min()
    ):
        raise ValueError(
            f"times ends at {times[-1]:g}, before the first event, at {first:g}. Give times in "
            "the outcome's unit."
        )
    check_followed(times, scored.outcome)
    check_followed(times, trained, "the training data's ")
    return times


def _default_times(sample: Sample, end: float) -> np.ndarray:
    """Choose the automatic horizon, but not past `end`, and the median death before it."""
    time, died = sample.outcome.time, sample.outcome.event & (sample.outcome.time > 0)
    if not died.any():
        raise ValueError(
            "The scored rows have no event after time 0, so there is nothing to score."
        )
    first = time[died].min()
    horizon = max(min(automatic_horizon(sample.outcome, sample.weight), end), first)
    deaths = sample.weight * (died & (time <= horizon))
    times = np.array([np.quantile(time, 0.5, weights=deaths, method="inverted_cdf"), horizon])
    # Rounding down to three digits reads well and stays within follow-up.
    unit = 10 ** (np.floor(np.log10(times)) - 2)
    rounded = np.array([float(f"{at:.3g}") for at in np.floor(times / unit + 1e-9) * unit])
    return np.clip(rounded, first, horizon)
