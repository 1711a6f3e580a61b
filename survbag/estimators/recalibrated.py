"""A fitted model, updated on a new cohort."""

import warnings
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from survbag.estimators.base import SurvivalEstimator
from survbag.inputs.arguments import check_flag
from survbag.inputs.labelled import fitted_groups, read_new_survival
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.reporting.importance import Measure
from survbag.reporting.summary import Summary, summarise
from survbag.survival.competing import CompetingRisks
from survbag.survival.predictor import Predictor
from survbag.survival.recalibration import period_ends, recalibrate
from survbag.validation.missing import describe_missing


@dataclass(repr=False, eq=False, kw_only=True)
class Recalibrated(SurvivalEstimator):
    """A model with a new cohort's baseline, and perhaps its slope. Made by a fit's `recalibrate`.

    It predicts, and is validated and saved, as any fit is, up to the end of that cohort's
    follow-up. It cannot be fitted afresh.

    Attributes
    ----------
    original_ : estimator
        The model that was recalibrated.
    slopes_ : DataFrame
        By cause: the cohort's `events`, the `slope` that multiplies the original's log hazard
        ratios, and its standard error `se`, which is NaN where the slope was left at 1.
    """

    _specials = ("strata", "offset")
    _outcomes = ("entry", "causes")
    _splits_causes = False
    slope: bool = False
    na_action: str = "fail"
    n_jobs: int | None = None

    predictor_: Predictor = field(init=False)
    original_: SurvivalEstimator = field(init=False)
    slopes_: pd.DataFrame = field(init=False)

    def importance(self, *, cause: Any = None) -> pd.DataFrame:
        """Give the original's ranking, which recalibration does not change."""
        check_is_fitted(self)
        return self.original_.importance(**{} if cause is None else {"cause": cause})

    def _measure_of(self, cause: Any) -> Measure:
        return self.original_._measure_of(cause)

    def summary(self) -> Summary:
        """Describe the new cohort, and what was updated."""
        facts = self._facts()
        tables = {"Slope": self.slopes_} if self.slope else {}
        facts = {"Original model": type(self.original_).__name__} | facts
        return summarise("Recalibrated survival model", facts, tables)

    def equation(self, *args: Any, **options: Any) -> NoReturn:
        """Refuse, since the original's equation has the old baseline."""
        raise TypeError(
            "A recalibrated model has no printed equation. That of fit.original_ gives the "
            "predictions before recalibration; for the new ones, use predict_survival."
        )

    @classmethod
    def _of(
        cls, original: SurvivalEstimator, X: Any, y: Any, slope: bool, groups: Any, **weights: Any
    ) -> Self:
        features, design = original._features(), original.design_
        model = cls(
            slope=check_flag("slope", slope), na_action=original.na_action, n_jobs=original.n_jobs
        )
        groups = fitted_groups(design, X, y) if groups is None else groups
        sample = read_new_survival(
            design, X, y, groups=groups, na_action=model.na_action, features=features, **weights
        )
        if not sample.n_events > 0:
            raise ValueError(
                "The cohort has no events, so it has no baseline. Check how its status is coded."
            )
        missing = describe_missing([(sample, features)], np.flatnonzero(sample.weight))
        if features is not None:
            # Features that nothing reads are not missing.
            is_read = np.isin(np.arange(len(design.features)), features)
            sample = replace(sample, values=np.where(is_read, sample.values, 0.0))
        model._follow(replace(sample, time_unit=sample.time_unit or original.time_unit_), original)
        # A copy outlives the original's next fit.
        model.original_ = copy(original)
        model.facts_ |= {label: str(fact) for label, fact in missing.items()}
        model.__dict__.pop("feature_names_in_", None)
        if hasattr(original, "feature_names_in_"):
            model.feature_names_in_ = original.feature_names_in_
        return model

    def _plan(self, sample: Sample) -> NoReturn:
        raise TypeError(
            "A recalibrated model cannot be fitted afresh. Make one with fit.recalibrate(cohort), "
            "and score it on other patients with survbag.validate."
        )

    def _fit(self, sample: Sample, plan: SurvivalEstimator) -> None:
        labels, ends = sample.design.causes, period_ends(plan.times_, plan.last_time_)
        parts = [sample.of_cause(k + 1) for k in range(len(labels))] or [sample]
        hazards, errors, converged = zip(
            *(
                recalibrate(plan.predictor_, code, ends, part, self.slope, self.n_jobs)
                for code, part in enumerate(parts, 1)
            ),
            strict=True,
        )
        self.predictor_ = (
            CompetingRisks.learn(sample, [*hazards], self.times_, False) if labels else hazards[0]
        )
        table = {
            "events": [int(part.outcome.event[part.weight > 0].sum()) for part in parts],
            "slope": [hazard.slope for hazard in hazards],
            "se": errors,
        }
        self.slopes_ = pd.DataFrame(table, pd.Index(labels or ["event"], name="cause"))
        self.facts_["Updated"] = "the baseline" + " and the slope" * self.slope
        self.facts_["Follow-up"] = f"to {self.last_time_:.4g}; originally to {plan.last_time_:.4g}"
        self._warn(all(converged))

    def _warn(self, converged: bool) -> None:
        table = self.slopes_
        if early := self.facts_.get("Early risk set"):
            warnings.warn(f"Under delayed entry, {early}.", stacklevel=6)
        if absent := table.index[table["events"] == 0].tolist():
            message = f"The cohort has no event of {show(absent)}, whose incidence is now 0."
            warnings.warn(message, stacklevel=6)
        if not converged:
            warnings.warn(
                "The slope may be infinite: the model puts the cohort's events in perfect order. "
                "Use slope=False.",
                ConvergenceWarning,
                stacklevel=6,
            )
        elif (table["slope"] < 0).any():
            warnings.warn(
                "A slope is negative, which reverses the model's order of risks. Check that the "
                "cohort is coded as the training data were, or use slope=False.",
                stacklevel=6,
            )
