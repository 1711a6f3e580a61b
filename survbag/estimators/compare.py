"""Validation of whole procedures, on the same folds and by the same metrics."""

from typing import Any

import numpy as np

from survbag.censoring.models import censoring_model
from survbag.estimators.entrants import Reading, read_entrants
from survbag.estimators.scoring_arguments import (
    keep_scored,
    read_causes,
    read_given,
    read_scored_times,
)
from survbag.inputs.arguments import check_integer, check_jobs, read_seed
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.metrics.scorer import check_followed
from survbag.resampling.folds import splits_for
from survbag.validation.comparison import Comparison
from survbag.validation.missing import describe_missing
from survbag.validation.predictions import Trial, from_time
from survbag.validation.report import make_report

DEFAULT_REPEATS = 3
MOST_REPEATS = 1000


def compare(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    times: Any = None,
    cause: Any = None,
    given: Any = None,
    by: Any = None,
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
    To score fitted models as they are, use `validate`.

    Parameters
    ----------
    models : dict of estimators by name, or one estimator
        Ours, scikit-survival's, or a Pipeline or search that ends in one. A pair
        ``(estimator, formula)`` has covariates of its own, and so has a fitted model of ours.
        That formula may leave out the outcome.
    X : str, DataFrame or array
        A formula, or the covariates; or only the data, if every model has its own formula.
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
    by : array or column name, optional
        Also score each of these subgroups of the scored rows.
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
    reading = Reading(sample_weight, groups, na_action, counts)
    entrants, training, testing = read_entrants(models, X, y, test, reading)
    labels, given = training.outcome.causes, read_given(given, training.time_unit)
    causes = read_causes(labels, cause)
    if test is None:
        splits = _make_splits(training, cv, repeats, rng)
    else:
        splits = [(np.arange(len(training)), np.arange(len(testing)))]
    splits = keep_scored(splits, testing, given)

    scored = np.unique(np.concatenate([held_out for _, held_out in splits]))
    trained = training.outcome[training.weight > 0]
    followed = from_time(testing, given).take(scored)
    times = read_scored_times(times, followed, trained.time.max(), given)
    check_followed(times, trained, "the training data's ")
    facts = {}
    if test is not None:
        read = [(each.testing, each.training.varying) for each in entrants.values()]
        facts = describe_missing(read, scored)

    seeds = rng.integers(2**31, size=len(splits))
    trial = Trial(training, testing, splits, seeds, times, causes, given)
    predictions = zip(entrants, trial.run(entrants, n_jobs), strict=True)
    return make_report(trial, predictions, censoring, by, facts)


def _make_splits(
    sample: Sample, cv: Any, repeats: int | None, rng: np.random.Generator
) -> list[Split]:
    if repeats is None:
        repeats = DEFAULT_REPEATS if np.isscalar(cv) else 1
    repeats = check_integer("repeats", repeats, low=1, high=MOST_REPEATS)
    return splits_for(cv, sample, sample.outcome.cause, rng, repeats)
