"""One way to drive any survival estimator: ours, scikit-survival's, pipelines and searches."""

import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from survbag.inputs.design import Design
from survbag.inputs.formula.specials import refuse_specials
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.inputs.splits import Split
from survbag.resampling.folds import splits_for
from survbag.storage.archive import Saveable
from survbag.survival.curves import read_functions
from survbag.survival.predictor import Predictor

# Other packages return each row's curve at every training time, so rows go in batches.
BATCH_ROWS = 500
MOST_MODELS = 100
FOR_ANY_OUTCOME = "Use HazardDSA, which models the hazard, or Cox or BaggedSurvivalTrees."


@dataclass(frozen=True)
class ForeignFit(Predictor):
    """Another package's fitted estimator, with the way in which it is given covariates."""

    estimator: Any
    design: Design
    # Learnt from the training rows. None for an estimator that codes factors itself.
    scaling: Scaling | None

    def covariates(self, values: np.ndarray) -> pd.DataFrame:
        """Give factors as categories, or else as dummies with missing values filled."""
        design = self.design
        if self.scaling is None:
            return pd.DataFrame(
                {
                    name: _feature(design, values, index)
                    for index, name in enumerate(design.features)
                }
            )
        matrix = design.expand(values)
        if not any(type(step).__name__.endswith("Imputer") for step in _steps(self.estimator)):
            matrix = self.scaling.fill(matrix)
        # A rare level that is absent from the training rows would make a Cox fit singular.
        kept = ~self.scaling.constant | self.scaling.constant.all()
        return pd.DataFrame(matrix, columns=list(design.columns)).loc[:, kept]

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Ask for the estimator's own scores."""
        return np.asarray(self.estimator.predict(self.covariates(values)), dtype=float)

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Read the estimator's curves, which are flat after their last time."""
        blocks = []
        for block in np.split(values, range(BATCH_ROWS, len(values), BATCH_ROWS)):
            last, covariates = self._last_step(block)
            if _is_ours(last):
                blocks.append(
                    last.predictor_.curves(last.design_.encode(covariates), times, n_jobs)
                )
            else:
                blocks.append(read_functions(last.predict_survival_function(covariates), times))
        return np.concatenate(blocks)

    def n_causes(self) -> int:
        """Count the causes. If there are several, the last step is one of ours."""
        return len(self.design.causes) or 1

    def states(
        self,
        values: np.ndarray,
        times: np.ndarray,
        codes: Sequence[int],
        given: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> np.ndarray:
        """Ask the last step, if it is one of ours."""
        if not _is_ours(_steps(self.estimator)[-1]):
            return super().states(values, times, codes, given, n_jobs)
        last, covariates = self._last_step(values)
        return last.predictor_.states(last.design_.encode(covariates), times, codes, given, n_jobs)

    def cause_risk(self, values: np.ndarray, code: int, n_jobs: int | None = None) -> np.ndarray:
        """Ask the last step, if there are several causes."""
        if not self.design.causes:
            return self.risk(values, n_jobs)
        last, covariates = self._last_step(values)
        return last.predictor_.cause_risk(last.design_.encode(covariates), code, n_jobs)

    def _last_step(self, values: np.ndarray) -> tuple[Any, Any]:
        """Give the estimator at the end of any pipeline, and the covariates that reach it."""
        *transformers, last = _steps(self.estimator)
        covariates = self.covariates(values)
        for transformer in transformers:
            covariates = transformer.transform(covariates)
        return last, covariates


def read_models(argument: str, models: Any, sample: Sample) -> dict[str, Any]:
    """Check named models, given as a dict or as pairs, and all their own arguments."""
    named = name_models(argument, models)
    for name, model in named.items():
        _check_model(name, model, sample)
    return named


def name_models(argument: str, models: Any) -> dict[str, Any]:
    """Check only that the models have names."""
    pairs = list(models.items()) if isinstance(models, Mapping) else models
    if not isinstance(pairs, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in pairs
    ):
        raise TypeError(
            f'{argument} must name each model in text, as a dict of estimators such as {{"cox": '
            f'Cox()}} does, or [("cox", Cox())]; got {models!r:.200}.'
        )
    if not 1 <= len(pairs) == len(dict(pairs)) <= MOST_MODELS:
        raise ValueError(
            f"{argument} must hold from 1 to {MOST_MODELS} models, with different names."
        )
    return dict(pairs)


def _check_model(name: str, estimator: Any, sample: Sample) -> None:
    """Refuse what cannot be cloned, fitted, and asked for curves, or has a bad argument."""
    if isinstance(estimator, type):
        raise TypeError(f"Model {name!r} is a class; pass an instance: {estimator.__name__}().")
    for method in ("get_params", "fit", "predict", "predict_survival_function"):
        if not hasattr(_steps(estimator)[-1], method):
            raise TypeError(
                f"Model {name!r} has no {method} method. Pass a survival estimator of survbag or "
                "scikit-survival that predicts curves, or a Pipeline or search that ends in one."
            )
    sample = _as_seen_by(estimator, sample)
    culprit = f"Model {name!r}, a {type(estimator).__name__},"
    refuse_specials(sample.design, culprit, getattr(estimator, "_specials", ()))
    last = _steps(estimator)[-1]
    sample.refuse_outcomes(culprit, last._outcomes if _is_ours(last) else (), FOR_ANY_OUTCOME)
    if sample.has_episodes and not _is_ours(estimator):
        raise ValueError(f"{culprit} cannot keep a subject's (start, stop] rows together.")
    if _is_ours(estimator):
        with naming(f"model {name!r}"), warnings.catch_warnings(action="ignore"):
            clone(estimator)._plan(sample)


@contextmanager
def naming(culprit: str) -> Iterator[None]:
    """Say in any error who raised it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"Raised by {culprit}.")
        raise


def seeded(estimator: Any, seed: int) -> Any:
    """Clone `estimator`, and give `seed` to each of its parts that has none."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def fit_on(estimator: Any, sample: Sample) -> Any:
    """Fit a clone of `estimator`. Pass the result to `predictor_of`."""
    sample = _as_seen_by(estimator, sample)
    if _is_ours(estimator):
        return clone(estimator)._learn(sample)
    first = _steps(estimator)[0]
    scaling = None
    if not (_is_ours(first) or type(first).__name__.endswith(("ColumnTransformer", "Encoder"))):
        scaling = Scaling.learn(sample.design.expand(sample.values), sample.weight)
    fit = ForeignFit(_with_grouped_folds(estimator, sample), sample.design, scaling)
    options = {} if sample.weights.are_equal else {_weight_keyword(estimator): sample.weight}
    if "Group" in type(getattr(estimator, "cv", None)).__name__:
        options["groups"] = sample.subject
    fit.estimator.fit(fit.covariates(sample.values), sample.outcome.as_surv(), **options)
    return fit


def fit_held_out(
    estimator: Any, sample: Sample, splits: list[Split], times: np.ndarray, n_jobs: int | None
) -> tuple[Any, np.ndarray]:
    """Fit a clone of a D/S/A estimator with these `splits`; also give its out-of-fold curves."""
    fit = clone(estimator).set_params(n_jobs=n_jobs)
    curves = fit._learn_held_out(_as_seen_by(estimator, sample), splits, times)
    return fit.set_params(n_jobs=estimator.n_jobs), curves


def last_step(estimator: Any) -> Any:
    """Find the estimator at the end of any pipeline or search."""
    return _steps(estimator)[-1]


def is_fitted(estimator: Any) -> bool:
    """Tell whether an estimator has learnt anything, by scikit-learn's convention."""
    state = {} if isinstance(estimator, type) else getattr(last_step(estimator), "__dict__", {})
    # lifelines' Cox model keeps its fit in `_model`.
    return state.get("_model") is not None or any(name.endswith("_") for name in state)


def predictor_of(fitted: Any) -> Predictor:
    """Find the predictor of what `fit_on` gave."""
    return fitted if isinstance(fitted, ForeignFit) else fitted.predictor_


def _as_seen_by(estimator: Any, sample: Sample) -> Sample:
    """Make strata plain factors for a model that has no baseline for each."""
    design = sample.design
    if not design.is_stratum.any() or "strata" in getattr(estimator, "_specials", ()):
        return sample
    return replace(sample, design=replace(design, is_stratum=np.zeros_like(design.is_stratum)))


def _with_grouped_folds(estimator: Any, sample: Sample) -> Any:
    """Clone `estimator`, and keep each subject in one fold of any search that only counts folds."""
    twin = clone(estimator)
    for search in [step for _, step in twin.steps] if _is_pipeline(twin) else [twin]:
        if (
            sample.groups is not None
            and _is_search(search)
            and np.isscalar(cv := getattr(search, "cv", None) or 5)
        ):
            search.cv = splits_for(cv, sample, sample.outcome.cause, np.random.default_rng(0))
    return twin


def _is_ours(estimator: Any) -> bool:
    return isinstance(estimator, Saveable)


def _feature(design: Design, values: np.ndarray, index: int) -> np.ndarray | pd.Categorical:
    if design.n_levels[index] == 0:
        return values[:, index]
    codes = np.nan_to_num(values[:, index], nan=-1).astype(int)
    return pd.Categorical.from_codes(codes, list(design.levels(index)))


def _is_pipeline(estimator: Any) -> bool:
    # Whoever made one has imported this module, which is slow to load.
    return isinstance(estimator, getattr(sys.modules.get("sklearn.pipeline"), "Pipeline", ()))


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "estimator") and hasattr(estimator, "refit")


def _steps(estimator: Any) -> list[Any]:
    """List what the covariates pass through, looking inside pipelines and searches."""
    if _is_pipeline(estimator):
        active = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        return [inner for step in active for inner in _steps(step)]
    if _is_search(estimator):
        return _steps(getattr(estimator, "best_estimator_", estimator.estimator))
    return [estimator]


def _weight_keyword(estimator: Any) -> str:
    if _is_pipeline(estimator):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    if _is_search(estimator):
        return _weight_keyword(estimator.estimator)
    if not has_fit_parameter(estimator, "sample_weight"):
        raise TypeError(
            f"{type(estimator).__name__} takes no sample_weight. Leave out the weights or it."
        )
    return "sample_weight"
