"""The model that ignores the covariates."""

from dataclasses import KW_ONLY, dataclass, field
from typing import cast

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.consistency import check_arrays, require
from survbag.estimators.base import SurvivalEstimator
from survbag.inputs.sample import Sample
from survbag.reporting.importance import Measure, ranking
from survbag.reporting.summary import MOST_ROWS, Summary, summarise
from survbag.storage.state import Sometimes
from survbag.survival.curves import Curve, median, restricted_mean, thin
from survbag.survival.predictor import OneCurve, Predictor
from survbag.survival.risk_sets import RiskSets
from survbag.survival.strata import CurveByStratum, Strata, find_strata

SUMMARY_TIMES = 6


@dataclass(repr=False, eq=False)
class KaplanMeier(SurvivalEstimator):
    """The Kaplan-Meier curve: the baseline that other models must beat.

    It takes covariates as any model does, and ignores them; every risk score is 0. With
    ``strata(arm)`` in the formula each stratum has its own curve, and its risk score is the log of
    its observed over its expected deaths. With competing risks it is Aalen and Johansen's estimate.

    Parameters
    ----------
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.
    """

    _measure = Measure("Standard deviation of the risk score")
    _specials = ("strata",)
    _outcomes = ("entry", "causes")
    _: KW_ONLY
    na_action: str = "fail"

    predictor_: Predictor = field(init=False)
    # Only with strata.
    spread_: Sometimes[np.ndarray] = field(init=False)

    def importance(self) -> pd.DataFrame:
        """Give strata the standard deviation of the risk score, and every other variable 0."""
        check_is_fitted(self)
        return ranking(
            self.design_, getattr(self, "spread_", np.zeros(len(self.design_.variables)))
        )

    def summary(self) -> Summary:
        """Describe the data and the curves."""
        facts, predictor = self._facts(), cast(OneCurve | CurveByStratum, self.predictor_)
        shown = pd.Index(thin(predictor.curve.times, SUMMARY_TIMES), name="time")
        if isinstance(predictor, CurveByStratum):
            return summarise("Kaplan-Meier estimates", facts, _by_stratum(predictor.strata, shown))
        half, mean = _median_and_mean(predictor.curve, self.last_time_)
        facts["Median survival"] = half
        facts["Restricted mean"] = f"{mean:.4g}, up to time {self.last_time_:.4g}"
        table = pd.DataFrame({"survival": predictor.curve.at(shown.to_numpy())}, shown)
        return summarise("Kaplan-Meier estimate", facts, {"Curve": table})

    def _fit(self, sample: Sample, plan: None) -> None:
        design, stratum = sample.design, find_strata(sample)
        if n_ignored := len(design.variables) - design.is_stratum.sum():
            self.facts_["Variables"] += (
                f" ({n_ignored} ignored: for a curve for each group, write strata(group))"
            )
        (pooled,), hazards = _estimate(sample, None)
        if stratum is None:
            self.predictor_ = OneCurve(pooled, hazards[0])
            return
        curves, own = _estimate(sample, stratum)
        strata = Strata.learn(sample, stratum, curves)
        self.predictor_ = CurveByStratum(pooled, strata, own + hazards)
        self.spread_ = strata.spread(stratum, sample.weight)

    def _summarise_causes(self) -> Summary:
        """Show the incidences, since each cause's own curve would overstate its risk."""
        strata, times = self._strata(), thin(self.times_, SUMMARY_TIMES)
        values = np.full(
            (1 if strata is None else len(strata.codes), len(self.design_.features)), np.nan
        )
        if strata is not None:
            values[:, self.design_.is_stratum] = strata.codes
        names = ["event-free", *self.design_.causes]
        states = self.predictor_.states(values, times, range(len(names)))
        if strata is not None:
            states[:, (strata.last_times[:, None] < times) & (states[0] > 0)] = np.nan
        headings = ["Probabilities"]
        if strata is not None:
            headings = [f"Stratum {name}" for name in strata.names()[:MOST_ROWS]]
        index = pd.Index(times, name="time")
        tables = {h: pd.DataFrame(states[:, i].T, index, names) for i, h in enumerate(headings)}
        return summarise("Aalen-Johansen estimate", self._facts(), tables)

    def _hazard_jumps(self) -> bool:
        return True

    def _check_state(self) -> None:
        super()._check_state()
        require(isinstance(self.predictor_, OneCurve | CurveByStratum), "the kind of predictor")
        if hasattr(self, "spread_"):
            check_arrays(self, "spread_", np.float64, len(self.design_.variables))


def _estimate(sample: Sample, stratum: np.ndarray | None) -> tuple[list[Curve], list[Curve]]:
    """Give each stratum's survival curve, and its cumulative hazard."""
    sets = RiskSets(sample.outcome, stratum)
    hazard, strata = sets.hazard(sample.weight), range(len(sets.edges) - 1)
    curves = [sets.product_limit(hazard, each).steps() for each in strata]
    return curves, [sets.running_sum(hazard, each).steps() for each in strata]


def _median_and_mean(curve: Curve, horizon: float) -> tuple[str, float]:
    times, survival = curve.times, curve.values[None, :]
    half, mean = median(times, survival)[0], restricted_mean(times, survival, horizon)[0]
    return f"{half:.4g}" if np.isfinite(half) else "not reached", mean


def _by_stratum(strata: Strata, times: pd.Index) -> dict[str, pd.DataFrame]:
    names, horizon = pd.Index(strata.names(), name="stratum"), strata.last_times.min()
    centres = [_median_and_mean(curve, horizon) for curve in strata.curves]
    table = pd.DataFrame(centres, names, ["median", f"mean up to {horizon:.4g}"])
    survival = np.array([curve.at(times.to_numpy()) for curve in strata.curves])
    survival[(strata.last_times[:, None] < times.to_numpy()) & (survival > 0)] = np.nan
    return {
        "Strata": table.assign(**{"last time": strata.last_times}),
        "Survival": pd.DataFrame(survival, names, times.map("{:.4g}".format)),
    }
