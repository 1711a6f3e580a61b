"""The model that ignores the covariates."""

from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.estimators.base import SurvivalEstimator
from survbag.inputs.sample import Sample
from survbag.reporting.importance import ranking
from survbag.reporting.summary import Summary, summarise
from survbag.survival.curves import Curve, median, restricted_mean, thin
from survbag.survival.predictor import OneCurve
from survbag.survival.risk_sets import kaplan_meier

SUMMARY_TIMES = 6


@dataclass(repr=False, eq=False)
class KaplanMeier(SurvivalEstimator):
    """One Kaplan-Meier curve for every row: the baseline that other models must beat.

    It takes covariates as any model does, and ignores them. Every risk score is 0.

    Parameters
    ----------
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.
    """

    _: KW_ONLY
    na_action: str = "fail"

    predictor_: OneCurve = field(init=False)

    def importance(self) -> pd.DataFrame:
        """Give every variable an importance of 0."""
        check_is_fitted(self)
        return ranking(self.design_, np.zeros(len(self.design_.variables)))

    def summary(self) -> Summary:
        """Describe the data and the curve."""
        facts = self._facts()
        times, curve = self.predictor_.curve.times, self.predictor_.curve.values[None, :]
        half, mean = median(times, curve)[0], restricted_mean(times, curve, self.last_time_)[0]
        facts["Median survival"] = f"{half:.4g}" if np.isfinite(half) else "not reached"
        facts["Restricted mean"] = f"{mean:.4g}, up to time {self.last_time_:.4g}"
        shown = thin(times, SUMMARY_TIMES)
        table = pd.DataFrame(
            {"survival": self.predictor_.curve.at(shown)}, pd.Index(shown, name="time")
        )
        return summarise("Kaplan-Meier estimate", facts, {"Curve": table})

    def _fit(self, sample: Sample, plan: None) -> None:
        curve = kaplan_meier(sample.outcome, sample.weight)
        steps = np.diff(curve.values, prepend=1.0) < 0
        self.predictor_ = OneCurve(Curve(curve.times[steps], curve.values[steps]))
