"""The arguments that the D/S/A regressions share, whatever their outcome."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from survbag.dsa.losses.families import Family
from survbag.dsa.losses.response import Loss
from survbag.dsa.predictor import Regression
from survbag.dsa.procedure import DSAFit, Plan
from survbag.dsa.regression import RegressionProblem
from survbag.estimators.dsa_results import DSAResults
from survbag.estimators.dsa_settings import read_folds, read_grid
from survbag.inputs.sample import Sample
from survbag.resampling.folds import N_FOLDS


@dataclass(repr=False, eq=False)
class DSAEstimator(DSAResults):
    """A D/S/A regression of a response."""

    _no_search: ClassVar = {"maxorderint": 1, "screening": [], "n_screened": None}
    maxsize: int | str = 10
    maxorderint: int = 2
    maxsumofpow: int = 2
    _: KW_ONLY
    basis: str = "polynomial"
    force: Any = None
    deletion: bool = True
    substitution: bool = True
    screening: Any = "auto"
    n_screened: Any = None
    bootstrap: Any = None
    n_estimators: int | str = 100
    max_features: int | str | None = "auto"
    cv: Any = "auto"
    nsplits: int = 1
    selection: str = "auto"
    center: bool = True
    extrapolate: bool = False
    na_action: str = "fail"
    random_state: Any = None
    n_jobs: int | None = None

    predictor_: Regression = field(init=False)
    search_: DSAFit = field(init=False)
    residuals_: np.ndarray = field(init=False)

    @property
    def loadings_(self) -> pd.DataFrame:
        """With ``screening="pca"``, the components' loadings on the standardised columns."""
        columns = self.polynomial_.columns
        if columns.rotation is None:
            raise AttributeError('loadings_ exists only with screening="pca".')
        return pd.DataFrame(
            columns.rotation, columns.names(self.design_), columns.describe(self.design_)[0]
        )

    def _plan_search(
        self,
        sample: Sample,
        family: Family,
        strata: np.ndarray,
        loss: Callable[[int], Loss],
        split_weights: Any,
    ) -> Plan:
        """Check the arguments that all share; `loss` makes the loss, given the number of splits."""
        settings = self.get_params(deep=False)
        if np.ndim(split_weights) > 1 and isinstance(self.cv, str) and self.cv == "auto":
            # Whoever gives weights for each split must know how many there are.
            settings["cv"] = N_FOLDS
        grid = read_grid(settings, sample, family.n_outputs)
        folds = read_folds(settings, sample, strata)
        return Plan(RegressionProblem(sample, grid, loss(len(folds[0])), family), *folds)
