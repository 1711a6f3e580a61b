"""One way to drive any survival estimator: ours, scikit-survival's, pipelines and searches."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling

# Other packages return each row's curve at every training time, so rows go in batches.
BATCH_ROWS = 500


@dataclass(frozen=True)
class ForeignFit:
    """Another package's fitted estimator, with the way in which it is given covariates.

    Attributes
    ----------
    estimator : object
    scaling : Scaling or None
        Learnt from the training rows. None for an estimator that codes factors itself.
    """

    estimator: Any
    scaling: Scaling | None

    def covariates(self, sample: Sample) -> pd.DataFrame:
        """Give factors as categories, or else as dummies with missing values filled."""
        design = sample.design
        if self.scaling is None:
            return pd.DataFrame(
                {name: _feature(sample, index) for index, name in enumerate(design.features)}
            )
        matrix = design.expand(sample.values)
        if not any(type(step).__name__.endswith("Imputer") for step in _steps(self.estimator)):
            matrix = self.scaling.fill(matrix)
        # A rare level that is absent from the training rows would make a Cox fit singular.
        kept = ~self.scaling.constant | self.scaling.constant.all()
        return pd.DataFrame(matrix, columns=list(design.columns)).loc[:, kept]


def check_estimator(name: str, estimator: Any) -> None:
    """Refuse what cannot be cloned, fitted, and asked for risks and survival curves."""
    if isinstance(estimator, type):
        raise TypeError(f"Model {name!r} is a class; pass an instance: {estimator.__name__}().")
    for method in ("get_params", "fit", "predict", "predict_survival_function"):
        if not hasattr(_steps(estimator)[-1], method):
            raise TypeError(
                f"Model {name!r} has no {method} method. Pass a survival estimator of survbag or "
                "scikit-survival that predicts curves, or a Pipeline or search that ends in one."
            )


def seeded(estimator: Any, seed: int) -> Any:
    """Clone `estimator`, and give `seed` to each of its parts that has none."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def fit_on(estimator: Any, sample: Sample) -> Any:
    """Fit a clone of `estimator`. Pass the result to `risk_of` and `survival_of`."""
    if _is_ours(estimator):
        return clone(estimator).fit(sample)
    first = _steps(estimator)[0]
    scaling = None
    if not (_is_ours(first) or type(first).__name__.endswith(("ColumnTransformer", "Encoder"))):
        scaling = Scaling.learn(sample.design.expand(sample.values), sample.weight)
    fit = ForeignFit(clone(estimator), scaling)
    options = {} if (sample.weight == 1).all() else {_weight_keyword(estimator): sample.weight}
    if "Group" in type(getattr(estimator, "cv", None)).__name__:
        options["groups"] = np.arange(len(sample)) if sample.groups is None else sample.groups
    fit.estimator.fit(fit.covariates(sample), sample.y, **options)
    return fit


def risk_of(fitted: Any, sample: Sample) -> np.ndarray:
    """Predict a risk score for each row: higher means earlier."""
    if isinstance(fitted, ForeignFit):
        return np.asarray(fitted.estimator.predict(fitted.covariates(sample)), dtype=float)
    return fitted.predict(sample)


def survival_of(fitted: Any, sample: Sample, times: np.ndarray) -> np.ndarray:
    """Predict survival, of shape (n_rows, n_times). Curves are flat after their last time."""
    if not isinstance(fitted, ForeignFit):
        return fitted.predict_survival(sample, times).to_numpy()
    covariates = fitted.covariates(sample)
    batches = (covariates.iloc[row : row + BATCH_ROWS] for row in range(0, len(sample), BATCH_ROWS))
    return np.concatenate([_foreign_survival(fitted.estimator, rows, times) for rows in batches])


def _foreign_survival(estimator: Any, covariates: Any, times: np.ndarray) -> np.ndarray:
    *transformers, last = _steps(estimator)
    for transformer in transformers:
        covariates = transformer.transform(covariates)
    if _is_ours(last):
        return last.predict_survival(covariates, times).to_numpy()
    # scikit-survival's curves refuse late times, and give early ones their first step's value.
    return np.array(
        [
            np.where(times < curve.x[0], 1.0, curve(np.clip(times, curve.x[0], curve.x[-1])))
            for curve in last.predict_survival_function(covariates)
        ]
    )


def _is_ours(estimator: Any) -> bool:
    return hasattr(estimator, "_remember")


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "estimator") and hasattr(estimator, "refit")


def _steps(estimator: Any) -> list[Any]:
    """List what the covariates pass through, looking inside pipelines and searches."""
    if isinstance(estimator, Pipeline):
        active = [step for _, step in estimator.steps if step not in (None, "passthrough")]
        return [inner for step in active for inner in _steps(step)]
    if _is_search(estimator):
        return _steps(getattr(estimator, "best_estimator_", estimator.estimator))
    return [estimator]


def _weight_keyword(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    if _is_search(estimator):
        return _weight_keyword(estimator.estimator)
    if not has_fit_parameter(estimator, "sample_weight"):
        raise TypeError(
            f"{type(estimator).__name__} takes no sample_weight. Leave out the weights or it."
        )
    return "sample_weight"


def _feature(sample: Sample, index: int) -> np.ndarray | pd.Categorical:
    values = sample.values[:, index]
    if sample.design.n_levels[index] == 0:
        return values
    codes = np.nan_to_num(values, nan=-1).astype(int)
    return pd.Categorical.from_codes(codes, list(sample.design.levels(index)))
