"""Cox regression with a ridge penalty."""

import warnings
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import pandas as pd
from scipy.special import ndtr
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from survbag.consistency import check_arrays, require
from survbag.estimators.base import SurvivalEstimator
from survbag.inputs.arguments import check_automatic
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.reporting.importance import ranking
from survbag.reporting.summary import Summary, summarise
from survbag.survival.cox.predictor import ProportionalHazards, spread_by_variable
from survbag.survival.cox.ridge import fit_cox, standard_errors
from survbag.survival.cox.sweep import make_sweep

MOST_DIMENSIONS = 5000


@dataclass(repr=False, eq=False)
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

    penalty: float | str = "auto"
    _: KW_ONLY
    na_action: str = "fail"

    predictor_: ProportionalHazards = field(init=False)
    coef_: pd.Series = field(init=False)
    standard_error_: pd.Series | None = field(init=False)
    penalty_: float = field(init=False)
    degrees_of_freedom_: float = field(init=False)
    converged_: bool = field(init=False)
    spread_: np.ndarray = field(init=False)

    def importance(self) -> pd.DataFrame:
        """Rank variables by the standard deviation of their part of the log hazard ratio."""
        check_is_fitted(self)
        return ranking(self.design_, self.spread_)

    def summary(self) -> Summary:
        """Describe the data, the penalty and the coefficients."""
        facts = self._facts()
        chosen = " (by marginal likelihood)" if self.penalty == "auto" else ""
        facts["Ridge penalty"] = f"{self.penalty_:.4g}{chosen}"
        facts["Degrees of freedom"] = f"{self.degrees_of_freedom_:.3g}"
        if not self.converged_:
            facts["Warning"] = "a coefficient may be infinite"
        with np.errstate(over="ignore"):
            table = pd.DataFrame({"coef": self.coef_, "exp(coef)": np.exp(self.coef_)})
        if self.standard_error_ is not None:
            z = self.coef_ / self.standard_error_
            table["se(coef)"], table["z"], table["p"] = self.standard_error_, z, 2 * ndtr(-abs(z))
        strongest = np.argsort(-self.spread_[self.design_.column_variable], kind="stable")
        tables = {"Coefficients, by importance": table.iloc[strongest]} if len(table) else {}
        return summarise("Cox proportional hazards model", facts, tables)

    def _fit(self, sample: Sample, plan: float | None) -> None:
        matrix = sample.design.expand(sample.values)
        scaling = Scaling.learn(matrix, sample.weight).for_ridge()
        X = scaling.standardise(matrix)
        fit = fit_cox(X, make_sweep(sample.outcome, sample.weights), plan)
        if not fit.converged:
            warnings.warn(
                "A coefficient may be infinite: some columns put the deaths in perfect order. "
                'Use a larger penalty, or penalty="auto".',
                ConvergenceWarning,
                stacklevel=3,
            )
        self.predictor_ = ProportionalHazards(
            sample.design, scaling, fit.coef, fit.likelihood.baseline()
        )
        self.penalty_, self.converged_ = fit.penalty, fit.converged
        self.degrees_of_freedom_ = fit.degrees_of_freedom
        columns = pd.Index(sample.design.columns)
        self.coef_, self.standard_error_ = (
            pd.Series(fit.coef / scaling.scale, columns, name="coef"),
            None,
        )
        if plan == 0:
            errors = standard_errors(fit.likelihood) / scaling.scale
            self.standard_error_ = pd.Series(errors, columns, name="se")
        self.spread_ = spread_by_variable(X, fit.coef, sample)

    def _check_state(self) -> None:
        super()._check_state()
        check_arrays(self, "spread_", np.float64, len(self.design_.variables))
        for table in (self.coef_, self.standard_error_):
            require(
                table is None or table.index.tolist() == self.design_.columns,
                "a coefficient's name",
            )

    def _plan(self, sample: Sample) -> float | None:
        n_rows, n_columns = len(sample), len(sample.design.columns)
        if min(n_rows, n_columns) > MOST_DIMENSIONS:
            raise ValueError(
                f"Cox has a limit of {MOST_DIMENSIONS:,} on the lesser of rows ({n_rows:,}) and "
                f"columns ({n_columns:,}). Choose fewer columns first, say with cox_screen."
            )
        penalty = check_automatic("penalty", self.penalty, low=0)
        if penalty == 0 and n_columns > n_rows:
            raise ValueError(
                f"penalty=0 cannot fit {n_columns:,} columns to {n_rows:,} rows. Use a penalty."
            )
        return penalty
