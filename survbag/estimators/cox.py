"""Cox regression with a ridge penalty."""

import warnings
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from survbag.consistency import check_arrays, require
from survbag.estimators.base import SurvivalEstimator
from survbag.inputs.arguments import check_automatic, check_number
from survbag.inputs.dsa_arguments import read_forced
from survbag.inputs.labelled import read_new_survival
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.reporting.importance import Measure, ranking
from survbag.reporting.summary import Summary, summarise
from survbag.survival.cox.predictor import ProportionalHazards
from survbag.survival.cox.procedure import fit_model
from survbag.survival.cox.proportionality import proportionality_table

MOST_DIMENSIONS = 5000


@dataclass(repr=False, eq=False)
class Cox(SurvivalEstimator):
    """Cox's proportional hazards model, with a ridge penalty that is tuned by default.

    Ties follow Efron's rule. A missing value is filled with its column's training mean, and a
    shrunken indicator such as ``is.na(age)`` learns what its absence tells. The formula may hold
    ``strata()``, ``offset()`` and ``cluster()``. The risk score is the log hazard ratio against a
    row of means, plus the log of observed over expected deaths in any stratum.

    It takes delayed entry, (start, stop] rows and competing risks. With those, each cause has a
    model of its own in `cause_models_`, which holds the attributes below.

    Parameters
    ----------
    penalty : "auto" or float, default="auto"
        Given a number, the fit maximises the log partial likelihood minus `penalty` / 2 times the
        sum of the squared coefficients of R's columns, with numeric ones scaled to a standard
        deviation of 1 and binary ones to a range of 2. With 0 it is that of R's ``coxph``.
        "auto" chooses by marginal likelihood, shrinks all of a factor's levels alike, and spares
        the few columns, if any, that stand out from the rest. It also holds a column's far
        outliers in, in fitting and in predicting.
    force : str or list of str, optional
        Terms of the formula to leave unpenalised, as in ``["age", "stage"]`` or ``"age + stage"``.
    na_action : {"fail", "omit"}, default="fail"
        What to do with rows whose outcome is missing.

    Attributes
    ----------
    coef_ : Series
        Log hazard ratios for one unit of each column, in the data's own units.
    standard_error_ : Series or None
        Their standard errors, if the penalty is 0: robust ones, given groups or unequal weights.
    penalty_ : float
        The penalty that the columns share.
    """

    _measure = Measure("Standard deviation of its part of the log hazard ratio")
    _specials = ("strata", "offset")
    _outcomes = ("entry", "causes")
    penalty: float | str = "auto"
    _: KW_ONLY
    force: Any = None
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

    def hazard_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Give the hazard ratio for one unit of each column of `coef_`.

        Returns
        -------
        DataFrame
            The `hazard_ratio`, the `lower` and `upper` ends of its Wald interval at this `level`,
            and its `p` value. Those three need ``penalty=0``, and are otherwise NaN: a shrunken
            estimate is biased, so an interval about it would not keep its level.
        """
        check_is_fitted(self)
        if not 0 < (level := check_number("level", level)) < 1:
            raise ValueError(f"level must lie between 0 and 1, as 0.95 does; got {level:g}.")
        error = np.nan if self.standard_error_ is None else self.standard_error_
        coef, reach = self.coef_, ndtri((1 + level) / 2) * error
        logs = pd.DataFrame({"hazard_ratio": coef, "lower": coef - reach, "upper": coef + reach})
        with np.errstate(over="ignore"):
            return np.exp(logs).assign(p=2 * ndtr(-abs(coef / error))).rename_axis("term")

    def proportional_hazards_test(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        counts: Any = None,
    ) -> pd.DataFrame:
        """Test whether effects change with time, as R's ``cox.zph`` does by default.

        It needs ``penalty=0``. A fit keeps no rows, so give the training data again.

        Parameters
        ----------
        X, y, sample_weight, groups, counts
            As for `fit`; after a formula, `X` may hold the outcome too.

        Returns
        -------
        DataFrame
            The score statistic `chisq`, its `df` and `p`, for each term and then "GLOBAL".
        """
        check_is_fitted(self)
        if self.standard_error_ is None:
            raise ValueError("The test needs a fit without a penalty: fit Cox(0), and test that.")
        if not len(self.coef_):
            raise ValueError("The model has no coefficient, so there is no effect to test.")
        design = self.design_
        groups = design.subject if groups is None else groups
        sample = read_new_survival(design, X, y, sample_weight, groups, self.na_action, counts)
        return proportionality_table(self.predictor_, sample)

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
            ratios = self.hazard_ratios()
            table["lower .95"], table["upper .95"] = ratios["lower"], ratios["upper"]
            table["se(coef)"], table["z"] = self.standard_error_, self.coef_ / self.standard_error_
            table["p"] = ratios["p"]
        strongest = np.argsort(-self.spread_[self.predictor_.reported()[1]], kind="stable")
        tables = {"Coefficients, by importance": table.iloc[strongest]} if len(table) else {}
        return summarise("Cox proportional hazards model", facts, tables)

    def _fit(self, sample: Sample, plan: tuple[float | None, list[int]]) -> None:
        fit = fit_model(sample, *plan)
        if not fit.converged:
            warnings.warn(
                "A coefficient may be infinite: some columns put the deaths in perfect order. "
                'Use a larger penalty, or penalty="auto".',
                ConvergenceWarning,
                stacklevel=3,
            )
        self.predictor_, self.coef_, self.spread_ = fit.predictor, fit.coef, fit.spread
        self.penalty_, self.converged_ = fit.penalty, fit.converged
        self.standard_error_, self.degrees_of_freedom_ = fit.standard_error, fit.degrees_of_freedom
        if fit.standard_error is not None:
            units = "row" if sample.groups is None else "group"
            kind = f"robust (sandwich), by {units}" if fit.robust else "from the information"
            self.facts_["Standard errors"] = kind
        if fit.predictor.strata is not None:
            self.facts_["Strata"] = str(len(fit.predictor.strata.curves))
        if offsets := [sample.design.features[each] for each in sample.design.offsets]:
            self.facts_["Offset"] = " + ".join(offsets)
        if fit.predictor.limits is not None:
            held = np.flatnonzero(np.isfinite(fit.predictor.limits).any(axis=0))
            self.facts_["Outliers held in"] = show([sample.design.columns[each] for each in held])
        if plan[1]:
            self.facts_["Unpenalised"] = show([sample.design.columns[each] for each in plan[1]])

    def _hazard_jumps(self) -> bool:
        # R's CSC takes Efron's steps for chances, which overstates risk where many times tie.
        return self.penalty == 0

    def _check_state(self) -> None:
        super()._check_state()
        check_arrays(self, "spread_", np.float64, len(self.design_.variables))
        names = self.predictor_.reported()[0]
        for table in (self.coef_, self.standard_error_):
            require(table is None or table.index.tolist() == names, "a coefficient's name")

    def _plan(self, sample: Sample) -> tuple[float | None, list[int]]:
        design = sample.design
        n_rows, n_columns = check_dimensions("Cox", sample)
        penalty = check_automatic("penalty", self.penalty, low=0)
        if penalty == 0 and n_columns > n_rows:
            raise ValueError(
                f"penalty=0 cannot fit {n_columns:,} columns to {n_rows:,} rows. Use a penalty."
            )
        forced = read_forced(self.force, design)
        if products := [term for term in forced if len(term) > 1]:
            name = ":".join(design.columns[column] for column in products[0])
            raise ValueError(
                f"force names the product {name}, but Cox fits only the formula's terms. Add it to "
                "the formula, as a:b or I(a^2), and give force that name."
            )
        columns = [column for (column,) in forced]
        if not design.is_covariate(design.column_feature[columns]).all():
            raise ValueError("force names strata() or offset(), which has no coefficient to fit.")
        if len(forced) >= n_rows:
            raise ValueError(f"force leaves {len(forced)} columns unpenalised, for {n_rows} rows.")
        return penalty, columns


def check_dimensions(model: str, sample: Sample) -> tuple[int, int]:
    """Count the rows and the columns, and refuse more of both than a ridge fit can take."""
    n_rows, n_columns = len(sample), sample.design.is_covariate(sample.design.column_feature).sum()
    if min(n_rows, n_columns) > MOST_DIMENSIONS:
        raise ValueError(
            f"{model} has a limit of {MOST_DIMENSIONS:,} on the lesser of rows ({n_rows:,}) and "
            f"columns ({n_columns:,}). Choose fewer columns first, say with cox_screen."
        )
    return n_rows, n_columns
