"""A survival estimator's curves, and the numbers that are read from them."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.estimators.estimator import Estimator
from survbag.inputs.arguments import check_flag, read_times
from survbag.inputs.rows import check_same_rows
from survbag.inputs.status import find_cause
from survbag.inputs.table import Table, read_table
from survbag.metrics.direction import mark_survival
from survbag.reporting.axes import Axes
from survbag.reporting.prediction_plots import plot_incidence, plot_survival
from survbag.survival.curves import StepFunction, restricted_mean
from survbag.survival.follow_up import is_past, warn_of_unknown
from survbag.survival.predictor import Predictor
from survbag.survival.strata import Strata

MOST_CURVE_VALUES = 500_000_000
ROWS_AT_ONCE = 4096
Predicted = TypeVar("Predicted", np.ndarray, pd.DataFrame)


class CurveEstimator(Estimator):
    """Curves are right-continuous step functions, which end with the training data's follow-up."""

    predictor_: Predictor
    times_: np.ndarray
    last_time_: float

    def predict_survival(
        self, X: Any, times: Any = None, *, extend: bool = False, given: Any = None
    ) -> pd.DataFrame:
        """Predict the probability of surviving beyond each time, free of every cause.

        Parameters
        ----------
        X : DataFrame or array
        times : number or sequence, optional
            In any order; by default `times_`, the training data's event times.
        extend : bool, default=False
            Whether to carry each curve's last value past `last_time_`, the end of the training
            data's follow-up. Otherwise it is NaN there, with a warning, unless it has reached 0.
        given : number or array of shape (n_rows,), optional
            Predict for those known to have survived beyond this time, which is on the clock of
            `times`. Up to it, survival is 1.

        Returns
        -------
        DataFrame
            A row for each row of `X`, and a column for each time.
        """
        return mark_survival(self._explained(self._survival(X, times, extend, given)))

    def predict_incidence(
        self,
        X: Any,
        times: Any = None,
        cause: Any = None,
        *,
        extend: bool = False,
        given: Any = None,
    ) -> pd.DataFrame:
        """Predict the probability of having had an event of one cause by each time.

        The incidences of all causes and `predict_survival` sum to 1.

        Parameters
        ----------
        X, times, extend, given
            As for `predict_survival`.
        cause : label
            One of the competing risks or, if their labels are words, its position from 1.
            With one kind of event it is left out.

        Returns
        -------
        DataFrame
            A row for each row of `X`, and a column for each time.
        """
        check_is_fitted(self)
        code = find_cause(self.design_.causes, cause)
        return self._explained(self._chances(X, times, extend, code, given))

    def predict_cumulative_hazard(
        self, X: Any, times: Any = None, *, extend: bool = False, given: Any = None
    ) -> pd.DataFrame:
        """Predict minus the log of `predict_survival`."""
        with np.errstate(divide="ignore"):
            return self._explained(0.0 - np.log(self._survival(X, times, extend, given)))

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

    def plot_survival(self, X: Any, ax: Axes | None = None, *, given: Any = None) -> Axes:
        """Draw the predicted survival curve of each row."""
        curves = self._survival(X, self._plotted_times(), False, given)
        quantity = "event-free survival" if self.design_.causes else "survival"
        return plot_survival(curves, self.time_unit_, ax, f"Predicted {quantity}")

    def plot_incidence(
        self, X: Any, cause: Any = None, ax: Axes | None = None, *, given: Any = None
    ) -> Axes:
        """Draw each row's cumulative incidence of `cause`; by default, each cause's mean."""
        times, causes = self._plotted_times(), self.design_.causes
        if cause is None and causes:
            curves = [self._chances(X, times, False, k + 1, given) for k in range(len(causes))]
            means = [each.mean(skipna=False) for each in curves]
            table = pd.DataFrame(means, pd.Index(causes, name="Cause"))
        else:
            table = self._chances(X, times, False, find_cause(causes, cause), given)
        return plot_incidence(table, self.time_unit_, ax, self._cause_label(cause))

    def _plotted_times(self) -> np.ndarray:
        check_is_fitted(self)
        return np.unique(np.r_[0.0, self.times_, self.last_time_])

    def _code(self, cause: Any) -> int:
        """Give a cause's code, or 0 for all of them."""
        check_is_fitted(self)
        return 0 if cause is None else find_cause(self.design_.causes, cause)

    def _cause_label(self, cause: Any) -> str | None:
        return (None, *(self.design_.causes or ["the event"]))[self._code(cause)]

    def _survival(self, X: Any, times: Any, extend: bool, given: Any = None) -> pd.DataFrame:
        return self._chances(X, times, extend, 0, given)

    def _chances(
        self, X: Any, times: Any, extend: bool, code: int, given: Any = None
    ) -> pd.DataFrame:
        """Predict the incidence of the cause with this `code`; for 0, survival."""
        values = self._encode(table := read_table(X))
        strata = None if times is None else self._strata()
        last = self.last_time_ if strata is None else strata.follow_up(values)[:, None]
        times = self.times_ if times is None else read_times(times, self.time_unit_)
        if len(values) * len(times) > MOST_CURVE_VALUES:
            raise ValueError(
                f"{len(values):,} rows x {len(times):,} times is over the limit of "
                f"{MOST_CURVE_VALUES:,} predicted values. Ask for fewer times, or fewer rows."
            )
        since = None if given is None else self._read_given(given, table)
        ascending, position = np.unique(times, return_inverse=True)
        states = self.predictor_.states(values, ascending, sorted({0, code}), since, self.n_jobs)
        states = states if np.array_equal(ascending, times) else states[..., position]
        chances = states[-1]
        if not check_flag("extend", extend) and (past := is_past(times, last)).any():
            chances = np.where(past & (states[0] > 0), np.nan, chances)
        return pd.DataFrame(chances, table.index, pd.Index(times, name="time"), copy=False)

    def _read_given(self, given: Any, table: Table) -> np.ndarray:
        check_same_rows(table.source, given, ("X", "given"))
        since = read_times(given, self.time_unit_, "given")
        if len(since) not in (1, len(table)):
            raise ValueError(
                f"given must be one time, or one for each of the {len(table)} rows; got "
                f"{len(since)}."
            )
        return np.broadcast_to(since, len(table))

    def _explained(self, predicted: Predicted) -> Predicted:
        strata = self._strata()
        ends = [self.last_time_] if strata is None else strata.last_times.tolist()
        warn_of_unknown(np.asarray(predicted), ends, self.time_unit_)
        return predicted

    def _strata(self) -> Strata | None:
        return getattr(self.predictor_, "strata", None)


def _in_blocks(predict: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """Predict a number for each row, without holding all the curves at once."""
    blocks = np.split(values, range(ROWS_AT_ONCE, len(values), ROWS_AT_ONCE))
    return np.concatenate([predict(block) for block in blocks])
