"""The models that `compare` fits, each with the rows as its own formula reads them."""

import os
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from survbag.estimators.base import SurvivalEstimator
from survbag.estimators.scoring_arguments import check_same_outcome, refuse_episodes
from survbag.inputs.design import Design
from survbag.inputs.labelled import fitted_groups, read_new_survival, read_survival
from survbag.inputs.r_objects import from_r
from survbag.inputs.sample import Sample
from survbag.validation.fits import is_fitted, name_models, naming, read_models
from survbag.validation.predictions import Entrant


class Reading(NamedTuple):
    """The arguments that say how rows count, in the order of `read_survival`."""

    sample_weight: Any
    groups: Any
    na_action: str
    counts: Any


def read_entrants(
    models: Any, X: Any, y: Any, test: Any, reading: Reading
) -> tuple[dict[str, Entrant], Sample, Sample]:
    """Read the models, and the training and test rows from which folds and weights are made."""
    single = hasattr(models, "fit") or isinstance(models, str | os.PathLike)
    named = name_models("models", {type(models).__name__: models} if single else models)
    pairs = {name: _with_formula(name, model, test) for name, model in named.items()}
    X = from_r(X)
    only_data = y is None and not isinstance(X, str) and all(own for _, own in pairs.values())
    shared = None if only_data else read_survival(X, y, *reading)
    samples = {}
    for name, (_, own) in pairs.items():
        with naming(f"the formula of model {name!r}"):
            samples[name] = _read_own(own, X, y, reading, shared)
    read = [*([] if shared is None else [shared]), *samples.values()]
    for name, sample in samples.items():
        check_same_outcome(name, sample, read[0])
    if len({sample.design.cluster for sample in read} - {None}) > 1:
        raise ValueError("The formulas name different columns in cluster(). Give groups= instead.")
    training = fullest(read)
    refuse_episodes(training)
    testing = training if test is None else _read_test(training, test, reading)
    entrants = {}
    for name, sample in samples.items():
        rows = held_out = replace(sample, weights=training.weights, groups=training.groups)
        if test is not None:
            held_out = testing if sample is training else _read_test(sample, test, reading)
        model = read_models("models", {name: pairs[name][0]}, rows)[name]
        entrants[name] = Entrant(model, rows, held_out)
    return entrants, training, testing


def fullest(samples: list[Sample]) -> Sample:
    """Choose the reading that knows the subjects, and shows censoring the most covariates."""
    return max(samples, key=lambda s: (bool(s.design.cluster or s.design.subject), len(s.varying)))


def _with_formula(name: str, model: Any, test: Any) -> tuple[Any, str | Design | None]:
    """Part a model from any formula that it brings."""
    formula = None
    if isinstance(model, tuple | list) and len(model) == 2 and hasattr(model[0], "fit"):
        model, formula = model[0], from_r(model[1])
        if not isinstance(formula, str):
            raise TypeError(f"Model {name!r} must be an estimator, or it and then its formula.")
    if isinstance(model, str | os.PathLike | list) or hasattr(model, "shape"):
        raise TypeError(
            f"Model {name!r} is a file or a table, which compare cannot fit. Score it with "
            "sb.validate."
        )
    if test is not None and is_fitted(model):
        raise ValueError(
            f"Model {name!r} is already fitted, and compare would fit it anew. To score it as it "
            "is, use sb.validate(model, test). To refit it, pass sklearn.base.clone(model)."
        )
    if formula is None and isinstance(model, SurvivalEstimator) and is_fitted(model):
        return model, model.design_
    return model, formula


def _read_own(own: Any, X: Any, y: Any, reading: Reading, shared: Sample | None) -> Sample:
    if shared is not None and not own:
        return shared
    data = y if isinstance(X, str) else X
    if isinstance(own, str):
        if shared is not None and own.lstrip().startswith("~"):
            own = f"{shared.design.response or ''} {own}"
        return read_survival(own, data, *reading)
    if own.response is not None and isinstance(X, str):
        X, y = data, None
    return read_fitted(own, X, y, reading)


def read_fitted(
    design: Design, X: Any, y: Any, reading: Reading, features: np.ndarray | None = None
) -> Sample:
    """Read rows as a fitted design does, and with its subjects unless `groups` is given."""
    if y is None and design.response is None:
        raise TypeError(
            "A model that was fitted without a formula does not know the outcome's columns. Give "
            "the covariates and then the outcome, or a formula and then the data."
        )
    if reading.groups is None:
        reading = reading._replace(groups=design.cluster or fitted_groups(design, X, y))
    return read_new_survival(design, X, y, *reading, features)


def _read_test(training: Sample, test: Any, reading: Reading) -> Sample:
    X, y = test if isinstance(test, tuple | list) and len(test) == 2 else (test, None)
    if y is None and training.design.response is None:
        raise TypeError("Without a formula, test must be a pair: test=(X_test, y_test).")
    by_name: list[Any] = [value if isinstance(value, str) else None for value in reading]
    testing = read_fitted(training.design, X, y, Reading(*by_name))
    refuse_episodes(testing)
    return testing
