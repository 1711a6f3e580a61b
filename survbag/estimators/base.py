"""What all estimators share, and what all survival estimators do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from survbag.consistency import check_times, require
from survbag.inputs.arguments import (
    check_choice,
    check_flag,
    check_integer,
    check_jobs,
    read_seed,
    read_times,
)
from survbag.inputs.design import Design
from survbag.inputs.formula.specials import refuse_specials
from survbag.inputs.labelled import read_new_survival, read_survival
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.table import read_table
from survbag.metrics.direction import mark_survival
from survbag.metrics.pairs import harrell
from survbag.parallel import one_blas_thread
from survbag.reporting.axes import Axes
from survbag.reporting.importance import plot_importance
from survbag.reporting.prediction_plots import plot_partial_dependence, plot_survival
from survbag.reporting.summary import describe_weights
from survbag.storage import Saveable
from survbag.storage.state import Sometimes
from survbag.survival.curves import StepFunction, restricted_mean, thin
from survbag.survival.follow_up import is_past, warn_of_unknown
from survbag.survival.predictor import Predictor
from survbag.survival.strata import Strata
from survbag.validation.fits import FOR_ANY_OUTCOME
from survbag.validation.inspection import partial_dependence, permutation_importance

MOST_TIMES = 1000
MOST_CURVE_VALUES = 500_000_000
ROWS_AT_ONCE = 4096
Predicted = TypeVar("Predicted", np.ndarray, pd.DataFrame)


def outcome_or_data(y: Any, data: Any) -> Any:
    """Take the second argument of a fit, which after a formula may be given as ``data=``."""
    if y is not None and data is not None:
        raise TypeError("Give the data once: either as the second argument or as data=.")
    return data if y is None else y


class Estimator(Saveable, BaseEstimator, ABC):
    """A model that remembers how its training data were coded.

    A fit's whole state is the annotated attributes that end in "_", and those are what is saved.
    """

    # Which of strata() and offset() the model has a meaning for.
    _specials: ClassVar[tuple[str, ...]] = ()
    # Which of "entry" and "causes" it can fit.
    _outcomes: ClassVar[tuple[str, ...]] = ()
    na_action: str
    n_jobs: int | None = None
    design_: Design
    facts_: dict[str, str]
    time_unit_: str | None
    feature_names_in_: Sometimes[np.ndarray]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    @property
    def n_features_in_(self) -> int:
        """The number of the data's columns that are read."""
        return len(self.design_.inputs)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The `importance` of each column that is read, in order, for scikit-learn's selectors."""
        importance = self.importance()["importance"]
        if set(self.design_.variables) != set(self.design_.inputs):
            raise AttributeError("The formula's terms are not plain columns: use importance().")
        return importance[list(self.design_.inputs)].to_numpy(copy=True)

    def _plan(self, sample: Sample) -> Any:
        """Check every argument against the data, and do no work."""

    @abstractmethod
    def _fit(self, sample: Sample, plan: Any) -> None: ...

    def _learn(self, sample: Sample, **options: Any) -> Self:
        """Replace any earlier fit; `options` go to `_plan`."""
        self._check_arguments_present()
        refuse_specials(sample.design, type(self).__name__, self._specials)
        sample.refuse_outcomes(type(self).__name__, self._outcomes, FOR_ANY_OUTCOME)
        plan = self._plan(sample, **options)
        self._forget()
        try:
            self._remember(sample)
            with one_blas_thread():
                self._fit(sample, plan)
        except BaseException:
            # Half of a new fit beside half of an old one would predict nonsense.
            self._forget()
            raise
        return self

    @abstractmethod
    def importance(self) -> pd.DataFrame:
        """Rank the variables, the most important first."""

    def plot_importance(self, top: int = 20, ax: Axes | None = None) -> Axes:
        """Draw the `top` rows of `importance`."""
        return plot_importance(self.importance(), top, ax)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _remember(self, sample: Sample) -> None:
        design = self.design_ = sample.design
        # As in scikit-learn, a frame's columns have names only if they are labelled by strings.
        labels = getattr(sample.table.source, "columns", ())
        if design.named and any(isinstance(label, str) for label in labels):
            self.feature_names_in_ = np.array(design.inputs, dtype=object)
        self.time_unit_ = sample.time_unit
        facts: dict[str, object] = {"Rows": len(sample)}
        if isinstance(sample.y, Outcome):
            facts["Events"] = int(sample.outcome.event.sum())
        if sample.n_dropped:
            facts["Rows dropped"] = f"{sample.n_dropped} with a missing outcome"
        facts |= describe_weights(sample)
        facts["Variables"] = len(design.variables)
        missing = np.isnan(sample.values)
        if missing.any():
            n_variables = len(np.unique(design.feature_variable[missing.any(axis=0)]))
            facts["Missing values"] = f"{missing.sum()} in {n_variables} of the variables"
        if sample.time_unit:
            facts["Time unit"] = sample.time_unit
        self.facts_ = {label: str(fact) for label, fact in facts.items()}

    def _check_state(self) -> None:
        check_jobs(self.n_jobs)
        check_choice("na_action", self.na_action, ("fail", "omit"))

    def _facts(self) -> dict[str, object]:
        check_is_fitted(self)
        return dict(self.facts_)

    def _features(self) -> np.ndarray | None:
        """List the features that new rows must supply, or None for all."""
        check_is_fitted(self)
        return cast(Any, self).predictor_.features()

    def _encode(self, X: Any) -> np.ndarray:
        features = self._features()
        return self.design_.encode(X, features)


class SurvivalEstimator(Estimator):
    """A model of censored times, which predicts a risk score and a survival curve for each row.

    Curves are right-continuous step functions, which end with the training data's follow-up.
    """

    predictor_: Predictor
    times_: np.ndarray
    last_time_: float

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
            A formula such as ``"Surv(time, status) ~ ."``, or the covariates.
        y : DataFrame or outcome
            The data after a formula, and otherwise the outcome, as made by `Surv`.
        sample_weight : array or column name, optional
            Relative weights: any multiple gives the same fit.
        groups : array or column name, optional
            Subjects, whose rows stay together in folds and resamples.
        counts : array or column name, optional
            How many patients each row stands for. The fit is that of the repeated rows.
        data : DataFrame, optional
            Another name for `y` after a formula.
        """
        y = outcome_or_data(y, data)
        sample = read_survival(X, y, sample_weight, groups, self.na_action, counts)
        return self._learn(sample)

    def predict(self, X: Any) -> np.ndarray:
        """Predict a risk score for each row: higher means an earlier event."""
        return self._risk(self._encode(X))

    def predict_survival(self, X: Any, times: Any = None, *, extend: bool = False) -> pd.DataFrame:
        """Predict the probability of surviving beyond each time.

        Parameters
        ----------
        X : DataFrame or array
        times : number or sequence, optional
            In any order; by default `times_`, the training data's event times.
        extend : bool, default=False
            Whether to carry each curve's last value past `last_time_`, the end of the training
            data's follow-up. Otherwise it is NaN there, with a warning, unless it has reached 0.

        Returns
        -------
        DataFrame
            A row for each row of `X`, and a column for each time.
        """
        return mark_survival(self._explained(self._survival(X, times, extend)))

    def predict_cumulative_hazard(
        self, X: Any, times: Any = None, *, extend: bool = False
    ) -> pd.DataFrame:
        """Predict minus the log of `predict_survival`."""
        with np.errstate(divide="ignore"):
            return self._explained(0.0 - np.log(self._survival(X, times, extend)))

    def predict_survival_function(self, X: Any) -> np.ndarray:
        """Predict one survival curve a row, each a function of time, as scikit-survival does.

        Its scorers ask at any time, so these functions always carry their last value forward.
        """
        curves = self.predict_survival(X).to_numpy()
        return np.array([StepFunction(self.times_, curve, 1.0) for curve in curves])

    def predict_cumulative_hazard_function(self, X: Any) -> np.ndarray:
        """Predict one cumulative hazard a row, each a function of time."""
        curves = self.predict_cumulative_hazard(X).to_numpy()
        return np.array([StepFunction(self.times_, curve, 0.0) for curve in curves])

    def predict_median(self, X: Any) -> np.ndarray:
        """Predict the median time, as R's survfit defines it; infinity if it is not reached."""
        values = self._encode(X)
        medians = partial(self.predictor_.medians, times=self.times_, n_jobs=self.n_jobs)
        return _in_blocks(medians, values)

    def predict_restricted_mean(
        self, X: Any, horizon: Any = None, *, extend: bool = False
    ) -> np.ndarray:
        """Predict the mean of min(T, `horizon`); by default up to the last training time.

        A later horizon needs `extend`, as in `predict_survival`.
        """
        values = self._encode(X)
        limits = [self.last_time_] if horizon is None else read_times(horizon, self.time_unit_)
        if len(limits) != 1 or not np.isfinite(limits[0]):
            raise ValueError(f"horizon must be one finite time, not {horizon!r}.")
        curves = partial(self.predictor_.curves, times=self.times_, n_jobs=self.n_jobs)
        means = _in_blocks(
            lambda rows: restricted_mean(self.times_, curves(rows), limits[0]), values
        )
        if not check_flag("extend", extend) and horizon is not None:
            means[np.isnan(self._survival(X, limits, False).to_numpy()[:, 0])] = np.nan
        return self._explained(means)

    def predict_time(self, X: Any) -> np.ndarray:
        """Predict a time for each row: the mean, restricted to the last training time."""
        return self.predict_restricted_mean(X)

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, counts: Any = None
    ) -> float:
        """Measure Harrell's concordance; after a formula, `X` may hold the outcome too."""
        sample = self._labelled(X, y, sample_weight=sample_weight, counts=counts)
        return harrell(sample.outcome, self._risk(sample.values), sample.weight)

    def permutation_importance(
        self, X: Any, y: Any = None, *, n_repeats: int = 5, random_state: Any = None
    ) -> pd.DataFrame:
        """Measure the loss of concordance when each variable is shuffled, best on new data.

        Returns
        -------
        DataFrame
            By variable, the largest first: the mean loss (`importance`), and the least (`lower`)
            and greatest (`upper`) of the `n_repeats` shuffles.
        """
        n_repeats = check_integer("n_repeats", n_repeats, low=1, high=10_000)
        rng = np.random.default_rng(read_seed(random_state))
        return permutation_importance(self._risk, self._labelled(X, y), n_repeats, rng)

    def partial_dependence(
        self, X: Any, variable: str, *, values: Any = None, times: Any = None, extend: bool = False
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

        Returns
        -------
        DataFrame
            A row for each value, and the column "risk" or a column for each time.
        """
        features = self._features()

        def predict(rows: Any) -> pd.DataFrame:
            if times is None:
                return pd.DataFrame({"risk": self.predict(rows)})
            return self._survival(rows, times, extend)

        means = partial_dependence(predict, self.design_, features, X, variable, values)
        return self._explained(means)

    def plot_survival(self, X: Any, ax: Axes | None = None) -> Axes:
        """Draw the predicted survival curve of each row."""
        check_is_fitted(self)
        times = np.unique(np.r_[0.0, self.times_, self.last_time_])
        return plot_survival(self._survival(X, times, False), self.time_unit_, ax)

    def plot_permutation_importance(
        self, X: Any, y: Any = None, top: int = 20, ax: Axes | None = None, **options: Any
    ) -> Axes:
        """Draw the `top` rows of `permutation_importance`, which takes the `options`."""
        return plot_importance(self.permutation_importance(X, y, **options), top, ax)

    def plot_partial_dependence(
        self, X: Any, variable: str, ax: Axes | None = None, **options: Any
    ) -> Axes:
        """Draw `partial_dependence`, which takes the `options`."""
        return plot_partial_dependence(self.partial_dependence(X, variable, **options), ax)

    def _remember(self, sample: Sample) -> None:
        super()._remember(sample)
        counted = sample.weight > 0
        self.times_ = thin(sample.outcome.time[counted & sample.outcome.event], MOST_TIMES)
        self.last_time_ = float(sample.outcome.time[counted].max())

    def _check_state(self) -> None:
        super()._check_state()
        check_times(self, "times_")
        require(0 <= self.last_time_ < np.inf, "the last time")

    def _risk(self, values: np.ndarray) -> np.ndarray:
        return self.predictor_.risk(values, self.n_jobs)

    def _survival(self, X: Any, times: Any, extend: bool) -> pd.DataFrame:
        values = self._encode(table := read_table(X))
        strata = None if times is None else self._strata()
        last = self.last_time_ if strata is None else strata.follow_up(values)[:, None]
        times = self.times_ if times is None else read_times(times, self.time_unit_)
        if len(values) * len(times) > MOST_CURVE_VALUES:
            raise ValueError(
                f"{len(values):,} rows x {len(times):,} times is over the limit of "
                f"{MOST_CURVE_VALUES:,} predicted values. Ask for fewer times, or fewer rows."
            )
        survival = self.predictor_.survival(values, times, self.n_jobs)
        if not check_flag("extend", extend) and (past := is_past(times, last)).any():
            survival = np.where(past & (survival > 0), np.nan, survival)
        return pd.DataFrame(survival, table.index, pd.Index(times, name="time"), copy=False)

    def _explained(self, predicted: Predicted) -> Predicted:
        strata = self._strata()
        ends = [self.last_time_] if strata is None else strata.last_times.tolist()
        warn_of_unknown(np.asarray(predicted), ends, self.time_unit_)
        return predicted

    def _strata(self) -> Strata | None:
        return getattr(self.predictor_, "strata", None)

    def _labelled(self, X: Any, y: Any, **weights: Any) -> Sample:
        features = self._features()
        return read_new_survival(self.design_, X, y, features=features, **weights)


def _in_blocks(predict: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """Predict a number for each row, without holding all the curves at once."""
    blocks = np.split(values, range(ROWS_AT_ONCE, len(values), ROWS_AT_ONCE))
    return np.concatenate([predict(block) for block in blocks])
