"""Validation of models that are already fitted, on a new cohort."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_number

from survbag.censoring.models import censoring_model
from survbag.estimators.base import SurvivalEstimator
from survbag.estimators.entrants import Reading, fullest, read_fitted
from survbag.estimators.scoring_arguments import (
    check_same_outcome,
    keep_scored,
    read_causes,
    read_given,
    read_scored_times,
    refuse_episodes,
)
from survbag.inputs.arguments import read_times
from survbag.inputs.labelled import fitted_groups, read_survival
from survbag.inputs.r_objects import from_r
from survbag.inputs.rows import index_of
from survbag.inputs.sample import Sample
from survbag.storage import load
from survbag.survival.follow_up import is_past
from survbag.validation.comparison import Comparison
from survbag.validation.fits import is_fitted, last_step, name_models, naming
from survbag.validation.fitted_elsewhere import last_time, predict_elsewhere
from survbag.validation.missing import describe_missing
from survbag.validation.predictions import ByCause, Trial, from_time
from survbag.validation.report import make_report
from survbag.validation.risk_tables import labelled_times, read_risk_tables


def validate(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    times: Any = None,
    cause: Any = None,
    given: Any = None,
    by: Any = None,
    groups: Any = None,
    censoring: Any = "adaptive",
    sample_weight: Any = None,
    counts: Any = None,
    na_action: str = "fail",
) -> Comparison:
    """Score fitted models, or their predicted risks, on a new cohort. Nothing is refitted.

    Call it as ``validate(fit, cohort)``, ``validate(models, formula, cohort)`` or
    ``validate(models, X, y)``.

    Parameters
    ----------
    models : dict by name, or one model
        Each is a fit of ours, or the path of a saved one; a fitted model of scikit-survival or
        lifelines, or a pipeline that ends in one; or a table of predicted risks, with a row for
        each row of the data and a column for each of `times`. With competing risks a table holds
        the incidence of `cause`, or is a dict of tables by cause.
    X : DataFrame, str or array
        The cohort, if a fit of ours knows its outcome's columns; or a formula; or the covariates.
        A formula's right side is for the censoring model: fits keep their own.
    y : DataFrame or outcome, optional
        The formula's data, or the outcome.
    times : array, optional
        When to score. By default, the times that label a table's columns, or else as in `compare`.
        None may be past the follow-up of the cohort, or of a model's training data.
    cause : label, optional
        Which of competing risks to score; by default, each in turn.
    given : float, optional
        Score only the rows that outlive this time, by predictions that know it, as a table's must.
    by : array or column name, optional
        Also score each of these subgroups or centres.
    groups : array or column name, optional
        Subjects or centres, which intervals count as one unit each. By default, the column that
        grouped a fit's own rows, if the cohort has it.
    censoring : {"adaptive", "km", "cox", "hare", "auto"} or censoring model, default="adaptive"
        The model behind the metrics' weights, which is fitted to the cohort.
    sample_weight : array or column name, optional
        Relative weights, which intervals treat as sampling weights.
    counts : array or column name, optional
        How many patients each row stands for. The result is that of the repeated rows.
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.

    Returns
    -------
    Comparison
        As from `compare`.
    """
    censoring, X, models = censoring_model(censoring), from_r(X), _read_models(models)
    ours = {name: each for name, each in models.items() if isinstance(each, SurvivalEstimator)}
    tables = [name for name, each in models.items() if not hasattr(each, "fit")]
    cohort, own = _read_cohort(ours, X, y, Reading(sample_weight, groups, na_action, counts))
    causes, given = read_causes(cohort.outcome.causes, cause), read_given(given, cohort.time_unit)
    splits = keep_scored([(np.arange(0), np.arange(len(cohort)))], cohort, given)
    rows = splits[0][1]

    if times is None and tables:
        times = labelled_times(tables[0], models[tables[0]])
    asked = None if times is None else read_times(times, cohort.time_unit)
    ends = {name: last_time(each) for name, each in models.items()}
    followed = from_time(cohort, given).take(rows)
    times = read_scored_times(times, followed, min(ends.values()), given)
    for name, end in ends.items():
        if is_past(times[-1], end):
            raise ValueError(
                f"times reaches {times[-1]:g}, but the follow-up of model {name!r} ended at "
                f"{end:g}, so it predicts nothing there. Choose earlier times, or check their unit."
            )
    trial = Trial(None, cohort, splits, np.empty(0), times, causes, given)
    readings = [(own[name], fit._features()) for name, fit in ours.items()]
    readings += [(cohort, None)] * (len(models) > len(ours) + len(tables) and y is not None)
    facts = describe_missing(readings, rows)
    if seen := [name for name, fit in ours.items() if _looks_trained_on(fit, cohort)]:
        facts["Not new"] = (
            f"these seem to be the training rows of {', '.join(seen)}: scores flatter"
        )

    def predict(name: str) -> tuple[str, ByCause]:
        model = models[name]
        with naming(f"model {name!r}"):
            if name in ours:
                values = model.predictor_.inputs(own[name], rows)
                return name, trial.ask(model.predictor_, values, model.n_jobs)
            if name in tables:
                return name, read_risk_tables(model, trial, times if asked is None else asked)
            return name, predict_elsewhere(model, trial, has_formula=isinstance(X, str))

    result = make_report(trial, map(predict, models), censoring, by, facts)
    _warn_of_reversal(result.scores, tables)
    return result


def _read_models(models: Any) -> dict[str, Any]:
    """Name the models, open any files, and refuse what is not fitted."""
    if isinstance(models, str | os.PathLike):
        models = load(models)
    if hasattr(models, "fit"):
        models = {type(models).__name__: models}
    elif not isinstance(models, Mapping | list | tuple) or any(map(is_number, models)):
        models = {"Predicted": models}
    named = {}
    for name, model in name_models("models", models).items():
        with naming(f"model {name!r}, which as text is taken for a saved model's path"):
            named[name] = model = load(model) if isinstance(model, str | os.PathLike) else model
        if hasattr(model, "fit") and not is_fitted(model):
            raise ValueError(
                f"Model {name!r} is not fitted, and validate never fits. Fit it first, or "
                "cross-validate it with sb.compare."
            )
        if hasattr(model, "fit") and not hasattr(last_step(model), "predict_survival_function"):
            raise TypeError(
                f"Model {name!r} predicts no survival curves. Pass a table of its predicted risks."
            )
    return named


def _read_cohort(
    fits: Mapping[str, SurvivalEstimator], X: Any, y: Any, reading: Reading
) -> tuple[Sample, dict[str, Sample]]:
    """Read the rows to be scored, and the same rows as each of our fits reads them."""
    if y is None and getattr(getattr(X, "dtype", None), "names", None) and not fits:
        X, y = pd.DataFrame({"constant": np.zeros(len(X))}, index_of(X)), X
    if y is None and not fits:
        raise TypeError(
            "Only a fit of survbag knows the outcome's columns. Give a formula and then the data, "
            'as in validate(models, "Surv(time, status) ~ age", cohort), or X and then y.'
        )
    own = {}
    for name, fit in fits.items():
        design = fit.design_
        if design.cluster and not fitted_groups(design, X, y):
            design = replace(design, cluster=None)
        with naming(f"model {name!r}"):
            own[name] = read_fitted(design, X, y, reading, fit._features())
        check_same_outcome(name, own[name], next(iter(own.values())))
    cohort = fullest(list(own.values())) if own else read_survival(X, y, *reading)
    if own and isinstance(X, str) and len((stated := read_survival(X, y, *reading)).varying):
        # The fits know the outcome's labels, of which a small cohort may lack some.
        groups = (stated if stated.design.cluster or cohort.groups is None else cohort).groups
        cohort = replace(stated, y=cohort.y, groups=groups)
    refuse_episodes(cohort)
    return cohort, own


def _looks_trained_on(fit: SurvivalEstimator, cohort: Sample) -> bool:
    outcome = cohort.outcome
    counted = [str(len(cohort)), str(outcome.event.sum())]
    return [fit.facts_["Rows"], fit.facts_["Events"]] == counted and bool(
        np.isin(fit.times_, outcome.time).all()
    )


def _warn_of_reversal(scores: pd.DataFrame, tables: list[str]) -> None:
    """Notice a table of survival, which at one time has no other mark."""
    reversed_ = scores[(scores["metric"] == "concordance") & (scores["upper"] < 0.5)]
    for name in reversed_["model"][reversed_["model"].isin(tables)].unique():
        warnings.warn(
            f"The table {name!r} ranks the patients backwards. If it holds probabilities of "
            "survival, pass 1 - survival.",
            stacklevel=3,
        )
