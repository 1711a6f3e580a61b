"""Predictions under proportional hazards."""

from dataclasses import dataclass

import numpy as np

from survbag.consistency import check_arrays
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.survival.cox.partial_likelihood import proportional_curves
from survbag.survival.curves import Curve
from survbag.survival.predictor import Predictor


@dataclass(frozen=True)
class ProportionalHazards(Predictor):
    """Log hazard ratios of the standardised columns, and the cumulative hazard where all are 0."""

    kind = "proportional hazards"
    design: Design
    scaling: Scaling
    coef: np.ndarray
    baseline: Curve

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Give the log hazard ratio against a row of means."""
        return self.scaling.standardise(self.design.expand(values)) @ self.coef

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Scale the baseline."""
        return proportional_curves(self.baseline, self.risk(values), times)

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "coef", np.float64, len(design.columns))


def spread_by_variable(X: np.ndarray, coef: np.ndarray, sample: Sample) -> np.ndarray:
    """Find the standard deviation of each variable's part of ``X @ coef``, for centred X."""
    owner, n_variables = sample.design.column_variable, len(sample.design.variables)
    column_variance = np.einsum("i,ij,ij->j", sample.weight / sample.weight.sum(), X, X)
    variance = np.bincount(owner, column_variance * coef**2, n_variables)
    for variable in np.flatnonzero(np.bincount(owner) > 1):
        part = X[:, owner == variable] @ coef[owner == variable]
        variance[variable] = np.average(part**2, weights=sample.weight)
    return np.sqrt(variance)
