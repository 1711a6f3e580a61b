"""How far a model would change, had it been given another sample of the same size."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from survbag.censoring.models import censoring_model, warn_once
from survbag.estimators.entrants import Reading, read_fitted
from survbag.estimators.scoring_arguments import read_given, read_one_time
from survbag.inputs.arguments import check_integer, check_jobs, read_seed
from survbag.inputs.labelled import read_survival
from survbag.inputs.r_objects import from_r
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split, read_splits
from survbag.inputs.status import find_cause
from survbag.inputs.table import read_table
from survbag.metrics.scorer import Scorer, check_followed, check_in_view
from survbag.reporting.axes import of_cause, time_name
from survbag.reporting.summary import describe_weights
from survbag.validation.fits import ForeignFit, read_models
from survbag.validation.optimism import Judge, correct
from survbag.validation.predictions import from_time
from survbag.validation.refits import Refitting
from survbag.validation.stability import Instability, Risks

MOST_REFITS = 10_000
# A gigabyte, in single precision.
MOST_RISKS = 250_000_000


def instability(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    time: Any,
    cause: Any = None,
    given: Any = None,
    new: Any = None,
    n_refits: int = 200,
    groups: Any = None,
    censoring: Any = "adaptive",
    sample_weight: Any = None,
    counts: Any = None,
    na_action: str = "fail",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Instability:
    """Refit a whole procedure on bootstraps, to see how its risks vary and its scores flatter.

    The model is cloned and fitted to the data, and then to each bootstrap of the subjects, with
    all its own screening and tuning. The copies of a subject share every inner fold and resample.

    Parameters
    ----------
    model : estimator
        Ours, scikit-survival's, or a Pipeline or search that ends in one.
    X : str, DataFrame or array
        A formula, or the covariates; or only the data, if the model was fitted by a formula.
    y : DataFrame or outcome
        The formula's data, or the outcome.
    time : float
        Risks are chances of an event by this time, which must lie within follow-up.
    cause : label, optional
        Which of competing risks to predict.
    given : float, optional
        Predict for those who outlive this time, and score only them.
    new : DataFrame or array, optional
        Further rows to predict for. They need no outcome.
    n_refits : int, default=200
    groups : array or column name, optional
        Subjects or centres, which are drawn whole.
    censoring : str or censoring model, default="adaptive"
        The model behind the scores' weights, as in `compare`.
    sample_weight, counts : array or column name, optional
        As in `fit`. The patients of a row with a count are drawn one by one.
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.
    random_state : int, optional
        Seeds the bootstraps, and the model if it has no seed of its own.
    n_jobs : int, optional
        How many refits to run at once; by default one on each core. No result depends on it.

    Returns
    -------
    Instability
        Prints a summary, and has tidy tables and plots.
    """
    n_jobs, censoring = check_jobs(n_jobs), censoring_model(censoring)
    n_refits = check_integer("n_refits", n_refits, low=2, high=MOST_REFITS)
    if isinstance(model, Mapping | list):
        raise TypeError("instability takes one model: call it for each, with one random_state.")
    sample = _read_sample(model, from_r(X), y, Reading(sample_weight, groups, na_action, counts))
    read_models("model", {type(model).__name__: model}, sample)
    code = find_cause(sample.outcome.causes, cause)
    given, time = read_given(given, sample.time_unit), read_one_time("time", time, sample.time_unit)
    scored = np.flatnonzero((sample.weight > 0) & (given is None or sample.outcome.time > given))
    followed = from_time(sample, given)
    _check_time(time, given, followed.take(scored), code)
    values = sample.values
    if new is not None:
        new = read_table(new)
        values = np.vstack([values, sample.design.encode(new)])
    # The patients that a count stands for have one risk between them.
    source, first, position = np.unique(sample.rows, return_index=True, return_inverse=True)
    kept = np.append(first, np.arange(len(sample), len(values)))
    if len(kept) * n_refits > MOST_RISKS:
        raise ValueError(
            f"{len(kept):,} rows x {n_refits:,} refits is over the limit of {MOST_RISKS:,} risks. "
            "Lower n_refits."
        )

    judge, facts = None, _facts(model, sample, n_refits)
    if not sample.has_episodes:
        G = censoring.bind(followed).fit(sample.weights.only(scored).values)
        warn_once(G.notes)
        outcome, weight = followed.outcome[scored], sample.weight[scored]
        judge = Judge.of(Scorer(outcome, weight, 0 * scored, scored, G, cause=code), time)
        facts["Censoring model"] = censoring.describe_fit(G)
    seed, *seeds = np.random.default_rng(read_seed(random_state)).integers(2**31, size=n_refits + 1)
    refitting = Refitting(model, sample, values, time, code, given, judge, _folds(model, sample))
    fitted, original = refitting.original(int(seed))
    risks, scores = np.empty((len(kept), n_refits), np.float32), []
    for index, refit in enumerate(refitting.run([*map(int, seeds)], n_jobs)):
        risks[:, index] = refit.risk[kept]
        scores.append(refit.scores)

    table, n_rows = None, len(first)
    if judge is not None and original.scores is not None:
        table = correct(original.scores[0], np.array(scores), judge.uninformed(1 - original.risk))
    own, label = original.risk[kept], _label(sample, code, time, given)
    return Instability(
        fitted.estimator if isinstance(fitted, ForeignFit) else fitted,
        time,
        facts | {"Predicted": label},
        Risks(sample.table.index[source], own[:n_rows], risks[:n_rows]),
        None if new is None else Risks(pd.Index(new.index), own[n_rows:], risks[n_rows:]),
        np.bincount(position, sample.weight),
        table,
        judge,
        position,
        label,
    )


def _read_sample(model: Any, X: Any, y: Any, reading: Reading) -> Sample:
    if y is None and not isinstance(X, str) and hasattr(model, "design_"):
        return read_fitted(model.design_, X, y, reading)
    return read_survival(X, y, *reading)


def _check_time(time: float, given: float | None, scored: Sample, code: int) -> None:
    outcome = scored.outcome
    if given is not None and time <= given:
        raise ValueError(f"time is {time:g}, but must be after given, {given:g}.")
    if not ((outcome.cause == code) & (outcome.time <= time)).any():
        span = f"by time {time:g}" if given is None else f"between {given:g} and time {time:g}"
        raise ValueError(f"Nobody has the event {span}. Give time in the outcome's unit.")
    check_followed(np.array([time]), outcome)
    check_in_view(np.array([time]), outcome)


def _folds(model: Any, sample: Sample) -> dict[str, list[Split]]:
    """Read the inner folds that the user chose, since those know nothing of copies."""
    return {
        name: read_splits(cv, sample, sample.outcome.cause)
        for name, cv in model.get_params().items()
        if name.split("__")[-1] == "cv" and cv is not None and not np.isscalar(cv)
    }


def _facts(model: Any, sample: Sample, n_refits: int) -> dict[str, object]:
    n_subjects = len(np.unique(sample.subject[sample.weight > 0]))
    if n_subjects < 2:
        raise ValueError("A bootstrap needs at least 2 subjects, or groups; the data have 1.")
    return {
        "Model": type(model).__name__,
        "Data": f"{len(sample)} rows, {sample.outcome.event.sum()} events",
        **describe_weights(sample),
        "Refits": f"{n_refits}, on bootstraps of {n_subjects} subjects",
    }


def _label(sample: Sample, code: int, time: float, given: float | None) -> str:
    which, when = of_cause("of", sample.outcome.causes, code), time_name(time, sample.time_unit)
    return f"risk{which} by {when}" + ("" if given is None else f", given none by {given:g}")
