"""A survival estimator's account of its predictions: Shapley values, and its equation."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.estimators.curves import CurveEstimator
from survbag.estimators.scoring_arguments import read_given, read_one_time
from survbag.explaining.equation import survival_equation
from survbag.explaining.explanation import Explanation
from survbag.explaining.games import Quantity
from survbag.explaining.shapley import LEAST_ORDERS, Shapley
from survbag.inputs.arguments import check_flag, check_integer, read_seed, read_times
from survbag.inputs.table import Table, read_table
from survbag.parallel import one_blas_thread
from survbag.reporting.axes import cause_name, time_name
from survbag.reporting.summary import Summary
from survbag.survival.follow_up import is_past

MOST_ORDERS = 100_000


class ExplainingEstimator(CurveEstimator):
    """Tells why a prediction is what it is."""

    def explain(
        self,
        X: Any,
        time: Any = None,
        *,
        cause: Any = None,
        given: Any = None,
        background: Any = None,
        extend: bool = False,
        n_orders: int | None = None,
        random_state: Any = 0,
    ) -> Explanation:
        """Split each row's prediction among the variables, by Shapley values.

        A variable is a term of the formula, so a factor or a spline is one.

        Parameters
        ----------
        X : DataFrame or array
        time : number, optional
            Explain the chance of an event by this time, which is 1 - survival. By default the
            risk score of `predict` is explained.
        cause : label, optional
            Explain this cause's incidence, or its risk score.
        given : number, optional
            Explain the chance for those who are free of events at this time, such as an age.
        background : DataFrame or array, optional
            Rows to compare with, each in turn. By default there is one typical patient, with the
            training data's median of each number and the commonest level of each factor.
        extend : bool, default=False
            As in `predict_survival`.
        n_orders : int, optional
            Where there are too many variables to try every subset, the number of random orders
            in which they are added. By default it falls as the variables grow in number.
        random_state : int, default=0
            Seeds those orders.

        Returns
        -------
        Explanation
            With `contributions`, `reference`, `prediction`, `standard_error` and `plot`.
        """
        values, code = self._encode(table := read_table(X)), self._code(cause)
        times = None if time is None else np.array([read_one_time("time", time, self.time_unit_)])
        given = read_given(given, self.time_unit_)
        if given is not None and (times is None or times[0] <= given):
            raise ValueError(f"given is {given:g}, so time must be a later time.")
        if n_orders is not None:
            n_orders = check_integer("n_orders", n_orders, low=LEAST_ORDERS, high=MOST_ORDERS)
        rng, extend = np.random.default_rng(read_seed(random_state)), check_flag("extend", extend)
        references, against = self._references(background)
        design, predictor = self.design_, self.predictor_
        quantity = Quantity(times, code * bool(design.causes), self.n_jobs, given)
        prediction, start = (
            quantity.of(predictor, values),
            quantity.of(predictor, references).mean(),
        )
        with one_blas_thread():
            shares = Shapley(design, values, references, n_orders, rng).of(predictor, quantity)
        if times is not None and not extend:
            # Even a curve that has reached 0 has no reference to be compared with.
            start = np.nan if is_past(times[0], self.last_time_) else start
            unknown = np.isnan(start + self._chances(X, times, False, code, given).to_numpy()[:, 0])
            prediction[unknown] = shares[:, unknown] = np.nan
        variables = pd.Index(design.variables, name="variable")
        return Explanation(
            pd.DataFrame(shares[0] + 0.0, table.index, variables),
            float(start),
            pd.Series(self._explained(prediction), table.index, name="prediction"),
            pd.DataFrame(np.sqrt(shares[1]), table.index, variables),
            self._describe_quantity(quantity),
            against,
            *self._given_values(table),
        )

    def equation(self, times: Any = None, *, cause: Any = None, digits: int = 7) -> Summary:
        """Write out all that is needed to compute a prediction, as lines that R can also run.

        `Cox` and the D/S/A models have an equation; for the others this is an error.

        Parameters
        ----------
        times : number or sequence, optional
            When to predict; by default a few round times within follow-up.
        cause : label, optional
            Give only this competing cause's cumulative hazard. Without it, every cause's is
            given at every step, as the incidences need.
        digits : int, default=7
            Significant digits. Numbers that nearly cancel get more.

        Returns
        -------
        str
            It shows as itself at a prompt.
        """
        check_is_fitted(self)
        code, last = self._code(cause) * bool(self.design_.causes), self.last_time_
        times = _round_times(last) if times is None else read_times(times, self.time_unit_)
        if is_past(times, last).any():
            raise ValueError(
                f"times must lie within the training data's follow-up, which ends at {last:g}; "
                f"got {times.max():g}. Check their unit."
            )
        name, digits = type(self).__name__, check_integer("digits", digits, low=1, high=17)
        return survival_equation(
            name, self.predictor_, self.design_, np.unique(times), code, self.time_unit_, digits
        )

    def _references(self, background: Any) -> tuple[np.ndarray, str]:
        if background is not None:
            if not len(rows := self._encode(background)):
                raise ValueError("background has no rows: give at least one, or leave it out.")
            return rows, f"background: the mean over {len(rows)} row{'s' * (len(rows) > 1)}"
        if self.design_.typical is None:
            raise ValueError(
                "This model was saved by a version that kept no typical patient. Give "
                "background=, a table of one or more patients to compare with."
            )
        return self.design_.typical[None], "typical patient: medians, and the commonest levels"

    def _describe_quantity(self, quantity: Quantity) -> str:
        causes = self.design_.causes
        cause = ["any event", *map(cause_name, causes)][quantity.code] if causes else None
        if quantity.times is None:
            return f"risk score for {cause}" if cause else "risk score"
        when = time_name(quantity.times[0], self.time_unit_)
        alone = ", if no other cause competed" * bool(self.design_.cause)
        since = "" if quantity.given is None else f", given none by {quantity.given:g}"
        return f"chance of {cause or 'an event'} by {when}{since}{alone}"

    def _given_values(self, table: Table) -> tuple[pd.DataFrame, list[list[str]]]:
        """Copy the columns that were read, and list those of each variable."""
        design, features = self.design_, self._features()
        table = design.align(table, in_part=features is not None)
        names = list(design.inputs) if features is None else design.inputs_of(features)
        read = set(names)
        inputs = [[n for n in own if n in read] for own in design.inputs_by_variable()]
        return table.frame().take(table.locate(names), axis=1), inputs


def _round_times(last: float) -> np.ndarray:
    """Choose two to five multiples of 1, 2 or 5 times a power of ten."""
    if not last:
        return np.zeros(1)
    steps = 10 ** np.floor(np.log10(last / 6)) * np.array([1, 2, 5, 10])
    step = steps[steps > last / 6][0]
    return np.array([float(f"{time:.6g}") for time in step * np.arange(1, last // step + 1)])
