"""Cox regression with a ridge penalty."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from survbag.estimators.base import SurvivalEstimator
from survbag.inputs.arguments import check_choice, check_number
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.reporting.summary import Summary, summarise
from survbag.survival.cox.ridge import fit_cox, standard_errors

MOST_DIMENSIONS = 5000


class Cox(SurvivalEstimator):
    """Cox's proportional hazards model, with a ridge penalty that is tuned by default.

    Ties follow Efron's rule. Factors are coded as in R, and a missing value is filled with its
    column's training mean. The risk score is the log hazard ratio against a row of means.

    Parameters
    ----------
    penalty : "auto" or float, default="auto"
        The fit maximises the log partial likelihood minus `penalty` / 2 times the sum of the
        squared coefficients, with numeric columns scaled to a standard deviation of 1 and binary
        ones to a range of 2. "auto" chooses it by marginal likelihood. With 0 the fit is that of
        R's ``coxph``.
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.

    Attributes
    ----------
    coef_ : Series
        Log hazard ratios for one unit of each column, in the data's own units.
    standard_error_ : Series or None
        Their standard errors, if the penalty is 0.
    penalty_ : float
        The penalty used.
    """

    def __init__(self, penalty: float | str = "auto", *, na_action: str = "fail") -> None:
        self.penalty = penalty
        self.na_action = na_action

    def importance(self) -> pd.DataFrame:
        """Rank variables by the standard deviation of their part of the log hazard ratio."""
        check_is_fitted(self)
        variables = pd.Index(self.design_.variables, name="variable")
        table = pd.DataFrame({"importance": self._spread}, variables)
        return table.sort_values("importance", ascending=False, kind="stable")

    def summary(self) -> Summary:
        """Describe the data, the penalty and the coefficients."""
        facts = self._facts()
        chosen = " (by marginal likelihood)" if self.penalty == "auto" else ""
        facts["Ridge penalty"] = f"{self.penalty_:.4g}{chosen}"
        facts["Degrees of freedom"] = f"{self._model.degrees_of_freedom:.3g}"
        if not self._model.converged:
            facts["Warning"] = "a coefficient may be infinite"
        with np.errstate(over="ignore"):
            table = pd.DataFrame({"coef": self.coef_, "exp(coef)": np.exp(self.coef_)})
        if self.standard_error_ is not None:
            z = self.coef_ / self.standard_error_
            table["se(coef)"], table["z"], table["p"] = self.standard_error_, z, 2 * ndtr(-abs(z))
        strongest = np.argsort(-self._spread[self.design_.column_variable], kind="stable")
        tables = {"Coefficients, by importance": table.iloc[strongest]} if len(table) else {}
        return summarise("Cox proportional hazards model", facts, tables)

    def _fit(self, sample: Sample) -> None:
        penalty = self._checked_penalty(sample)
        matrix = sample.design.expand(sample.values)
        self._scaling = Scaling.learn(matrix, sample.weight).for_ridge()
        X = self._scaling.standardise(matrix)
        data = X, sample.time, sample.event, sample.weight
        self._model = fit_cox(*data, penalty)
        if not self._model.converged:
            warnings.warn(
                "A coefficient may be infinite: some columns put the deaths in perfect order. "
                'Use a larger penalty, or penalty="auto".',
                ConvergenceWarning,
                stacklevel=3,
            )
        coef, scale = self._model.coef, self._scaling.scale
        columns = pd.Index(sample.design.columns)
        self.penalty_ = self._model.penalty
        self.coef_ = pd.Series(coef / scale, columns, name="coef")
        self.standard_error_ = None
        if penalty == 0:
            errors = standard_errors(*data, coef)
            self.standard_error_ = pd.Series(errors / scale, columns, name="se")
        self._spread = _spread_by_variable(X, coef, sample)

    def _checked_penalty(self, sample: Sample) -> float | None:
        n_rows, n_columns = len(sample), len(sample.design.columns)
        if min(n_rows, n_columns) > MOST_DIMENSIONS:
            raise ValueError(
                f"Cox has a limit of {MOST_DIMENSIONS:,} on the lesser of rows ({n_rows:,}) and "
                f"columns ({n_columns:,}). Choose fewer columns first, say with cox_screen."
            )
        if isinstance(self.penalty, str):
            check_choice("penalty", self.penalty, ("auto",))
            return None
        penalty = check_number("penalty", self.penalty, low=0)
        if penalty == 0 and n_columns > n_rows:
            raise ValueError(
                f"penalty=0 cannot fit {n_columns:,} columns to {n_rows:,} rows. Use a penalty."
            )
        return penalty

    def _risk(self, values: np.ndarray) -> np.ndarray:
        return self._scaling.standardise(self.design_.expand(values)) @ self._model.coef

    def _survival(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        return self._model.survival(self._risk(values), times)


def _spread_by_variable(X: np.ndarray, coef: np.ndarray, sample: Sample) -> np.ndarray:
    """Find the standard deviation of each variable's part of ``X @ coef``, for centred X."""
    owner, n_variables = sample.design.column_variable, len(sample.design.variables)
    column_variance = np.einsum("i,ij,ij->j", sample.weight / sample.weight.sum(), X, X)
    variance = np.bincount(owner, column_variance * coef**2, n_variables)
    for variable in np.flatnonzero(np.bincount(owner) > 1):
        part = X[:, owner == variable] @ coef[owner == variable]
        variance[variable] = np.average(part**2, weights=sample.weight)
    return np.sqrt(variance)
