"""Predictions under proportional hazards."""

from dataclasses import dataclass

import numpy as np

from survbag.consistency import check_arrays
from survbag.inputs.design import Design
from survbag.inputs.scaling import Scaling
from survbag.survival.cox.added_terms import AddedTerms, indicator_name
from survbag.survival.cox.partial_likelihood import proportional_curves, relative_risk
from survbag.survival.curves import Curve
from survbag.survival.predictor import Predictor
from survbag.survival.strata import Strata


@dataclass(frozen=True)
class ProportionalHazards(Predictor):
    """Log hazard ratios of the standardised columns, and the cumulative hazard where all are 0.

    An offset is a column whose coefficient is 1 in the data's units; a stratum's columns have 0.
    """

    kind = "proportional hazards"
    design: Design
    scaling: Scaling
    coef: np.ndarray
    baseline: Curve  # of all strata together
    added: AddedTerms | None = None
    strata: Strata | None = None
    limits: np.ndarray | None = None  # (2, n_columns) within which the columns are held

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Give the log hazard ratio against a row of means, and add any stratum's excess."""
        log_ratio = self.log_ratio(values)
        return log_ratio if self.strata is None else log_ratio + self.strata.risk(values)

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Scale the baseline."""
        if self.strata is None:
            return proportional_curves(self.baseline, self.log_ratio(values), times)
        return np.exp(-self.cumulative_hazard(values, times))

    def cumulative_hazard(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Scale the baseline."""
        strata, pooled = self.strata, self.baseline
        baselines = pooled.at(times) if strata is None else strata.at(values, times, pooled)
        return relative_risk(self.log_ratio(values))[:, None] * baselines

    def steps(self) -> np.ndarray:
        """List the baseline's steps."""
        return self.baseline.times

    def reported(self) -> tuple[list[str], np.ndarray]:
        """Name the coefficients that are reported, and give the variable of each."""
        design = self.design
        columns = np.flatnonzero(design.is_covariate(design.column_feature))
        incomplete = columns[:0] if self.added is None else self.added.incomplete
        names = [design.columns[column] for column in columns.tolist()]
        names += [indicator_name(design, feature) for feature in incomplete]
        return names, design.feature_variable[np.append(design.column_feature[columns], incomplete)]

    def log_ratio(self, values: np.ndarray) -> np.ndarray:
        """Give the log hazard ratio against a row of means in the same stratum."""
        design, kept = self.design.without_strata()
        columns = slice(None) if design is self.design else kept
        held = matrix = design.expand(values)
        if self.limits is not None:
            held = matrix.clip(*self.limits[:, columns])
        total = self.scaling.take(columns).standardise(held) @ self.coef[columns]
        return total if self.added is None else total + self.added.risk(design, values, matrix)

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "coef", np.float64, len(design.columns))
        if self.limits is not None:
            check_arrays(self, "limits", np.float64, 2, len(design.columns))
