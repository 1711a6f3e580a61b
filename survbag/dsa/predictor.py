"""Predictions from a fitted polynomial."""

from dataclasses import dataclass

import numpy as np

from survbag.consistency import check_arrays, require
from survbag.dsa.calibration import ScoreCurves
from survbag.dsa.losses.targets import LABELS, Target
from survbag.dsa.polynomial import Polynomial
from survbag.inputs.design import Design
from survbag.survival.predictor import Predictor


@dataclass(frozen=True)
class Regression:
    """A polynomial for each output."""

    polynomial: Polynomial

    def response(self, values: np.ndarray) -> np.ndarray:
        """Evaluate the polynomials, in shape (n_outputs, n_rows)."""
        return self.polynomial.values(values)

    def features(self) -> np.ndarray | None:
        """List the features that the polynomials read."""
        return np.unique(self.polynomial.columns.feature)


@dataclass(frozen=True)
class CalibratedRegression(Regression, Predictor):
    """A polynomial for the mean of a `target`, and the curves that go with its values."""

    kind = "polynomial"
    target: Target
    calibration: ScoreCurves

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Negate the predicted mean."""
        return -self.response(values)[0]

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Calibrate the predicted mean."""
        return self.calibration.survival(self.response(values)[0], times)

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        curves = self.calibration
        check_arrays(curves.link, "means log_risks", np.float64, max(len(curves.link.means), 2))
        check_arrays(curves, "slopes", np.float64, max(len(curves.baselines), 1))
        require(curves.baselines and self.target.kind in LABELS, "a polynomial's target")
