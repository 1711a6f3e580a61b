"""The model that ignores the covariates."""

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.estimators.base import SurvivalEstimator
from survbag.inputs.sample import Sample
from survbag.reporting.summary import Summary, summarise
from survbag.survival.curves import Curve, median, restricted_mean, thin
from survbag.survival.risk_sets import RiskSets

SUMMARY_TIMES = 6


class KaplanMeier(SurvivalEstimator):
    """One Kaplan-Meier curve for every row: the baseline that other models must beat.

    It takes covariates as any model does, and ignores them. Every risk score is 0.

    Parameters
    ----------
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.
    """

    def __init__(self, *, na_action: str = "fail") -> None:
        self.na_action = na_action

    def importance(self) -> pd.DataFrame:
        """Give every variable an importance of 0."""
        check_is_fitted(self)
        return pd.DataFrame({"importance": 0.0}, pd.Index(self.design_.variables, name="variable"))

    def summary(self) -> Summary:
        """Describe the data and the curve."""
        facts = self._facts()
        times, curve = self._curve.times, self._curve.values[None, :]
        half, mean = median(times, curve)[0], restricted_mean(times, curve, self.last_time_)[0]
        facts["Median survival"] = f"{half:.4g}" if np.isfinite(half) else "not reached"
        facts["Restricted mean"] = f"{mean:.4g}, up to time {self.last_time_:.4g}"
        shown = thin(times, SUMMARY_TIMES)
        table = pd.DataFrame({"survival": self._curve.at(shown)}, pd.Index(shown, name="time"))
        return summarise("Kaplan-Meier estimate", facts, {"Curve": table})

    def _fit(self, sample: Sample) -> None:
        curve = RiskSets.of(sample.time, sample.event).kaplan_meier(sample.weight)
        steps = np.diff(curve.values, prepend=1.0) < 0
        self._curve = Curve(curve.times[steps], curve.values[steps])

    def _risk(self, values: np.ndarray) -> np.ndarray:
        return np.zeros(len(values))

    def _survival(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        return np.tile(self._curve.at(times), (len(values), 1))
