"""What all survival estimators do: fit, with competing risks too, score and explain."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import clone

from survbag.consistency import check_times, require
from survbag.estimators.causes import MODELS, belongs_to_a_cause, reroute
from survbag.estimators.estimator import Estimator, outcome_or_data
from survbag.estimators.explaining import ExplainingEstimator
from survbag.inputs.arguments import check_integer, read_seed
from survbag.inputs.labelled import fitted_groups, read_new_survival, read_survival
from survbag.inputs.sample import Sample
from survbag.inputs.table import read_table
from survbag.metrics.pairs import harrell, never_after_another
from survbag.reporting.axes import Axes, cause_name
from survbag.reporting.importance import (
    OF_CAUSES,
    PERMUTED,
    Measure,
    blend_importance,
    plot_importance,
)
from survbag.reporting.prediction_plots import plot_partial_dependence
from survbag.reporting.summary import Summary, join_causes
from survbag.storage.state import Sometimes
from survbag.survival.competing import CompetingRisks
from survbag.survival.curves import thin
from survbag.survival.late_entry import describe_entry
from survbag.validation.fits import naming
from survbag.validation.inspection import partial_dependence, permutation_importance
from survbag.validation.missing import warn_of_lost

MOST_TIMES = 1000


class SurvivalEstimator(ExplainingEstimator):
    """A model of censored times, which predicts a risk score and a survival curve for each row.

    One whose `_outcomes` has "causes" need only fit one kind of event: for competing risks a clone
    is fitted to each cause, and kept in `cause_models_`.
    """

    # False for an estimator whose own `_fit` takes all the causes at once.
    _splits_causes: ClassVar[bool] = True
    cause_models_: Sometimes[dict[str, Estimator]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "causes" in cls._outcomes and cls._splits_causes:
            reroute(cls, SurvivalEstimator)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            models = vars(self).get(MODELS, {}).values()
            if name[0] != "_" and any(hasattr(model, name) for model in models):
                raise AttributeError(belongs_to_a_cause(self, name))
            return object.__getattribute__(self, name)

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        counts: Any = None,
        data: Any = None,
    ) -> Self:
        """Fit the model, as ``fit(formula, data)`` or ``fit(X, y)``.

        Parameters
        ----------
        X : str, DataFrame or array
            A formula such as ``"Surv(time, status) ~ ."``, or the covariates. Its outcome is
            ``Surv(entry, exit, status)`` for delayed entry, and ``Surv(time, factor(cause))`` or
            ``Surv(time, cause, censored = "alive")`` for competing risks.
        y : DataFrame or outcome
            The data after a formula, and otherwise the outcome, as made by `Surv`.
        sample_weight : array or column name, optional
            Relative weights: any multiple gives the same fit.
        groups : array or column name, optional
            Subjects, whose rows stay together in folds and resamples. With entry times, each
            subject's (start, stop] rows must follow one another.
        counts : array or column name, optional
            How many patients each row stands for. The fit is that of the repeated rows.
        data : DataFrame, optional
            Another name for `y` after a formula.
        """
        y = outcome_or_data(y, data)
        sample = read_survival(X, y, sample_weight, groups, self.na_action, counts)
        self._check_whole(sample)
        self._learn(sample)
        if early := self.facts_.get("Early risk set"):
            warnings.warn(f"Under delayed entry, {early}.", stacklevel=2)
        return self

    def predict(self, X: Any, *, cause: Any = None) -> np.ndarray:
        """Predict a risk score for each row: higher means an earlier event.

        With competing risks it is the chance of any event, or of one `cause`, averaged over the
        training data's event times.
        """
        return self._risk(self._encode(X), self._code(cause))

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        counts: Any = None,
        cause: Any = None,
    ) -> float:
        """Measure Harrell's concordance; after a formula, `X` may hold the outcome too.

        It is for any event, or for one `cause`, which those who had another never have.
        """
        sample = self._labelled(X, y, cause, sample_weight=sample_weight, counts=counts)
        return harrell(sample.outcome, self._risk(sample.values, self._code(cause)), sample.weight)

    def recalibrate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        slope: bool = False,
        groups: Any = None,
        counts: Any = None,
    ) -> "SurvivalEstimator":
        """Make a new model with a new cohort's baseline hazard; this one is unchanged.

        With competing risks, each cause's hazard is updated.

        Parameters
        ----------
        X, y
            The cohort, which after a formula holds the outcome too; or as in `fit`.
        slope : bool, default=False
            Whether also to multiply all log hazard ratios by the number that suits the cohort.
        sample_weight, groups, counts
            As in `fit`.

        Returns
        -------
        Recalibrated
        """
        # That class is built on this one.
        from survbag.estimators.recalibrated import Recalibrated

        return Recalibrated._of(
            self, X, y, slope, groups, sample_weight=sample_weight, counts=counts
        )

    def permutation_importance(
        self,
        X: Any,
        y: Any = None,
        *,
        n_repeats: int = 5,
        random_state: Any = None,
        cause: Any = None,
    ) -> pd.DataFrame:
        """Measure the loss of concordance when each variable is shuffled, best on new data.

        `cause` is as in `score`.

        Returns
        -------
        DataFrame
            By variable, the largest first: the mean loss (`importance`), and the least (`lower`)
            and greatest (`upper`) of the `n_repeats` shuffles.
        """
        n_repeats = check_integer("n_repeats", n_repeats, low=1, high=10_000)
        rng = np.random.default_rng(read_seed(random_state))
        risk = partial(self._risk, code=self._code(cause))
        return permutation_importance(risk, self._labelled(X, y, cause), n_repeats, rng)

    def partial_dependence(
        self,
        X: Any,
        variable: str,
        *,
        values: Any = None,
        times: Any = None,
        extend: bool = False,
        cause: Any = None,
    ) -> pd.DataFrame:
        """Average the predictions for the rows of `X`, with one variable set to each value.

        Parameters
        ----------
        X : DataFrame or array
        variable : str
            A column of `X`; an array's columns are named x1, x2, ...
        values : sequence, optional
            By default a factor's levels, or 25 quantiles from the 5th to the 95th percentile.
        times : number or sequence, optional
            Average the probabilities of surviving beyond these times, not the risk score.
        extend : bool, default=False
            As in `predict_survival`.
        cause : label, optional
            Average this cause's risk score or, at `times`, its cumulative incidence.

        Returns
        -------
        DataFrame
            A row for each value, and the column "risk" or a column for each time.
        """
        features = self._features()

        def predict(rows: Any) -> pd.DataFrame:
            if times is None:
                return pd.DataFrame({"risk": self.predict(rows, cause=cause)})
            return self._chances(rows, times, extend, self._code(cause))

        means = partial_dependence(predict, self.design_, features, X, variable, values)
        return self._explained(means)

    def plot_permutation_importance(
        self, X: Any, y: Any = None, top: int = 20, ax: Axes | None = None, **options: Any
    ) -> Axes:
        """Draw the `top` rows of `permutation_importance`, which takes the `options`."""
        return plot_importance(self.permutation_importance(X, y, **options), PERMUTED, top, ax)

    def plot_partial_dependence(
        self, X: Any, variable: str, ax: Axes | None = None, **options: Any
    ) -> Axes:
        """Draw `partial_dependence`, which takes the `options`."""
        table = self.partial_dependence(X, variable, **options)
        seen = self.design_.align(read_table(X), self._features() is not None).raw(variable)
        return plot_partial_dependence(table, seen, ax, self._cause_label(options.get("cause")))

    def _measure_of(self, cause: Any) -> Measure:
        if cause is None:
            return OF_CAUSES if MODELS in vars(self) else self._measure
        label = cause_name(str(self._cause_label(cause)))
        return self._measure._replace(name=f"{self._measure.name},\nfor {label}")

    def _check_whole(self, sample: Sample) -> None:
        """Check what the user's data must meet, but a fold may miss by chance."""

    def _is_split(self, sample: Sample) -> bool:
        return bool(sample.outcome.causes) and "causes" in self._outcomes and self._splits_causes

    def _prepare(self, sample: Sample, **options: Any) -> Any:
        if not self._is_split(sample):
            return super()._prepare(sample, **options)
        self._check_arguments_present()
        codes = range(1, len(sample.outcome.causes) + 1)
        parts = [(clone(self), sample.of_cause(code)) for code in codes]
        return [(model, own, model._prepare(own, **options)) for model, own in parts]

    def _fitter(self, sample: Sample) -> Callable[[Sample, Any], None]:
        return self._fit_causes if self._is_split(sample) else self._fit

    def _fit_causes(self, sample: Sample, plans: list[tuple[Self, Sample, Any]]) -> None:
        models = {}
        for label, (model, own, plan) in zip(sample.outcome.causes, plans, strict=True):
            with naming(f"the model of cause {label!r}"):
                models[label] = model._follow(own, plan)
            model.facts_["Cause"] = (
                f"{label}, with the others as censoring, so 1 - survival overstates its risk"
            )
        self.cause_models_ = dict(models)
        members = [model.predictor_ for model in models.values()]
        times = np.concatenate([model.times_ for model in models.values()])
        self.predictor_ = CompetingRisks.learn(sample, members, times, self._hazard_jumps())
        self.times_ = thin(np.append(self.times_, times), MOST_TIMES)

    def _hazard_jumps(self) -> bool:
        """Tell whether a step of a cause's hazard is the chance of that event."""
        return False

    def _rank_for_causes(self) -> pd.DataFrame:
        models = self.cause_models_
        tables = {label: model.importance() for label, model in models.items()}
        events = [float(model.facts_["Events"]) for model in models.values()]
        return blend_importance(self.design_, tables, events)

    def _summarise_causes(self) -> Summary:
        models = self.cause_models_.items()
        parts = {label: cast(Any, model).summary() for label, model in models}
        return join_causes(self._facts(), parts)

    @classmethod
    def _owner(cls, state: dict[str, Any]) -> type:
        return SurvivalEstimator if MODELS in state else cls

    def _remember(self, sample: Sample) -> None:
        super()._remember(sample)
        counted = sample.weight > 0
        self.times_ = thin(sample.outcome.time[counted & sample.outcome.event], MOST_TIMES)
        self.last_time_ = float(sample.outcome.time[counted].max())
        self.facts_ |= describe_entry(sample)

    def _check_state(self) -> None:
        super()._check_state()
        check_times(self, "times_")
        require(0 <= self.last_time_ < np.inf, "the last time")
        if MODELS in vars(self):
            require(tuple(self.cause_models_) == self.design_.causes, "the names of the causes")
            require(isinstance(self.predictor_, CompetingRisks), "the kind of predictor")
            # A file holds one design.
            for code, model in enumerate(self.cause_models_.values(), 1):
                require(type(model) is type(self), "the kind of estimator")
                model.design_ = self.design_.of_cause(code)

    def _risk(self, values: np.ndarray, code: int = 0) -> np.ndarray:
        if code and self.design_.causes:
            return self.predictor_.cause_risk(values, code, self.n_jobs)
        return self.predictor_.risk(values, self.n_jobs)

    def _labelled(self, X: Any, y: Any, cause: Any, **weights: Any) -> Sample:
        """Read rows to be scored, with the time to any event or to one `cause`."""
        features, design = self._features(), self.design_
        groups = fitted_groups(design, X, y)
        sample = read_new_survival(design, X, y, groups=groups, features=features, **weights)
        warn_of_lost(design, sample.values, features)
        if sample.has_episodes:
            raise ValueError(
                "Scoring (start, stop] rows as if they were patients looks into the future. Make "
                "a table with survbag.landmarks, and fit and score that."
            )
        if cause is None or not design.causes:
            return sample
        return replace(sample, y=never_after_another(sample.outcome, self._code(cause)))
