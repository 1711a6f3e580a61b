"""Other packages' models, which their user has fitted to columns of their own choosing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.validation.fits import ForeignFit, last_step
from survbag.validation.predictions import ByCause, Trial


@dataclass(frozen=True)
class _UsersFit(ForeignFit):
    """Its `values` are positions in the user's own table."""

    table: Any

    def covariates(self, values: np.ndarray) -> Any:
        return self.table.take(values, axis=0)


@dataclass(frozen=True)
class _LifelinesFit(_UsersFit):
    """lifelines has no common risk score, and gives curves as the columns of a table."""

    horizon: float

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        return 1 - self.curves(values, np.array([self.horizon]))[:, 0]

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        rows = pd.DataFrame(self.covariates(values)).reset_index(drop=True)
        # A stratified model returns its rows by stratum.
        return self.estimator.predict_survival_function(rows, times=times)[rows.index].to_numpy().T


def last_time(model: Any) -> float:
    """Find when a model's training data end; infinity if it does not say."""
    last = last_step(model)
    if hasattr(last, "last_time_"):
        return last.last_time_
    for name in ("unique_times_", "durations"):
        if hasattr(last, "fit") and hasattr(last, name):
            return float(np.max(getattr(last, name)))
    return np.inf


def predict_elsewhere(model: Any, trial: Trial, has_formula: bool) -> ByCause:
    """Predict for the scored rows, from the columns that the model was fitted to."""
    cohort, last = trial.testing, last_step(model)
    causes = last.design_.causes if hasattr(last, "design_") else ()
    if causes != cohort.outcome.causes:
        raise ValueError(
            f"The model predicts {show(causes) or 'one kind of event'}, and the outcome has "
            f"{show(cohort.outcome.causes) or 'one'}. Pass a table of its predicted incidences."
        )
    design = replace(cohort.design, causes=causes)
    predictor: ForeignFit
    if hasattr(last, "predict"):
        predictor = _UsersFit(model, design, None, _columns(model, cohort, has_formula))
    else:
        predictor = _LifelinesFit(model, design, None, _as_given(cohort), trial.times[-1])
    return trial.ask(predictor, trial.rows, None)


def _as_given(cohort: Sample) -> Any:
    return cohort.table.source.take(cohort.rows, axis=0)


def _columns(model: Any, cohort: Sample, has_formula: bool) -> Any:
    """Select by the names that the model knows: among the data's, or else the formula's."""
    given, design = _as_given(cohort), cohort.design
    if (names := getattr(model, "feature_names_in_", None)) is None:
        return design.expand(cohort.values) if has_formula else given
    if not isinstance(given, pd.DataFrame):
        return given
    if absent := [name for name in names if name not in given]:
        if not (has_formula and set(names) <= set(design.columns)):
            raise ValueError(
                f"The model was fitted to the column {show(absent)}, which the data lack. Code "
                "the cohort as you coded the training data."
            )
        given = pd.DataFrame(design.expand(cohort.values), columns=design.columns)
    return given[list(names)]
