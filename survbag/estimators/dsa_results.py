"""What every D/S/A fit tells: its equation, risks, importances and stability."""

import sys
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from survbag.consistency import ANY, check_arrays, require
from survbag.dsa.forced import Forced
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.predictor import Regression
from survbag.dsa.procedure import Byproducts, DSAFit
from survbag.dsa.selection import FOLDS_AT_ONCE
from survbag.estimators.estimator import Estimator, outcome_or_data
from survbag.inputs.arguments import check_choice
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.inputs.splits import Split
from survbag.reporting import dsa_plots
from survbag.reporting.axes import Axes, Figure
from survbag.reporting.dsa_summary import limits_of, summarise_dsa
from survbag.reporting.importance import Measure
from survbag.reporting.summary import Summary


@dataclass(frozen=True)
class SizedModel:
    """The best model of one size.

    Attributes
    ----------
    terms : tuple of str
        As searched; for a bagged model, those of all the resamples.
    coef : Series or DataFrame
        Its equation in the user's units.
    cv_risk : float
    """

    terms: tuple[str, ...]
    coef: pd.Series | pd.DataFrame
    cv_risk: float


class DSAResults(Estimator):
    """A polynomial chosen by cross-validated, and perhaps bagged, D/S/A searches."""

    _measure = Measure(
        "Standard deviation of the prediction over its values", "95% of the resamples"
    )
    _reader: ClassVar[Any]
    # With these arguments, nothing but the forced terms is looked at.
    _no_search: ClassVar[dict[str, Any]] = {}
    predictor_: Regression
    search_: DSAFit

    def _check_state(self) -> None:
        super()._check_state()
        n_outputs = self._n_outputs()
        for polynomial in (self.polynomial_, *self.search_.by_size.values()):
            check_arrays(polynomial, "coef", np.float64, n_outputs, ANY)
        require(self.search_.effects.n_outputs == n_outputs, "the number of outputs")

    def _shares_folds(self, cv: Any) -> bool:
        """Tell whether its own cross-validation can stand in for one of `cv` random folds."""
        own = self.get_params(deep=False)
        alike = np.isscalar(cv) and np.isscalar(own["cv"]) and own["cv"] == cv
        return alike and (cv == "auto" or own["cv"] <= FOLDS_AT_ONCE) and own["nsplits"] == 1

    def _learn_held_out(self, sample: Sample, splits: list[Split], times: np.ndarray) -> np.ndarray:
        """Fit with these folds, and give each validated row's out-of-fold curve."""
        plan = self._prepare(sample)._replace(pairs=splits)
        with self._fitting(sample):
            return self._held_out(sample, self._fit(sample, plan), times)

    def _held_out(self, sample: Sample, byproducts: Byproducts, times: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _n_outputs(self) -> int:
        return max(len(getattr(self, "classes_", ())) - 1, 1)

    def _terms(self, polynomial: Polynomial) -> tuple[str, ...]:
        return tuple(polynomial.term_names(self.design_)[1:])

    def _fitted(self) -> DSAFit:
        check_is_fitted(self)
        return self.search_

    def _response(self, X: Any) -> np.ndarray:
        values = self._encode(X)
        return self.predictor_.response(values)

    def _equation(self, polynomial: Polynomial) -> pd.Series | pd.DataFrame:
        return self._label_outputs(polynomial.equation(self.design_))

    @property
    def polynomial_(self) -> Polynomial:
        """The fitted polynomial, in the search's own columns."""
        check_is_fitted(self)
        return self.predictor_.polynomial

    @property
    def coef_(self) -> pd.Series | pd.DataFrame:
        """Coefficients in the user's units, uncentred. `equation` adds the limits and fills."""
        # scikit-learn's selectors take any coef_ for a value a column, and no tag says otherwise.
        # Without one they read `feature_importances_`.
        caller = sys._getframe().f_back  # None from R
        caller = caller.f_back if caller and caller.f_code.co_name == "__getattr__" else caller
        if caller and caller.f_globals.get("__name__", "").startswith("sklearn.feature_selection"):
            raise AttributeError("coef_ has a value for each term: use feature_importances_.")
        return self._equation(self.polynomial_)

    @property
    def terms_(self) -> tuple[str, ...]:
        """The polynomial's terms, as searched: in centred columns, unless ``center=False``."""
        return self._terms(self.polynomial_)

    @property
    def cv_risk_(self) -> pd.DataFrame:
        """The cross-validated risk by size and order, at the other settings of `best_params_`."""
        return self._fitted().risk_by_order.copy()

    @property
    def cv_results_(self) -> pd.DataFrame:
        """Every model of the grid: its settings, risk, and weight in the final polynomial."""
        return self._fitted().risk_by_model.copy()

    @property
    def best_params_(self) -> dict[str, Any]:
        """The bootstrap, number of screened columns, order and size of the lowest `cv_risk_`."""
        return dict(self._fitted().best)

    def summary(self) -> Summary:
        """Describe the data, the procedure, the risks, the equation and the importances."""
        facts, limits = self._facts(), limits_of(self.polynomial_, self.design_)
        return summarise_dsa(type(self).__name__, facts, self.search_, self.coef_, limits)

    def best_models(self) -> dict[int, SizedModel]:
        """Give the model of every size, at the other settings of `best_params_`."""
        fit = self._fitted()
        return {
            size: SizedModel(
                self._terms(polynomial),
                self._equation(polynomial),
                float(fit.risk_by_order.loc[size, fit.best["order"]]),
            )
            for size, polynomial in fit.by_size.items()
        }

    def cv_risk_of(self, terms: Any, X: Any, y: Any = None, **fit_options: Any) -> float:
        """Cross-validate one given model, unbagged, on this estimator's folds and loss.

        Parameters
        ----------
        terms : list of str
            Written as for ``force``.
        X, y, **fit_options
            As for `fit`. The estimator itself need not be fitted, and is left unchanged.
        """
        y = outcome_or_data(y, fit_options.pop("data", None))
        weight, groups = fit_options.pop("sample_weight", None), fit_options.pop("groups", None)
        sample = self._reader(X, y, weight, groups, self.na_action, fit_options.pop("counts", None))
        size = self._n_forced(terms, sample.design)
        given = clone(self).set_params(force=terms, maxsize=size, bootstrap=None, **self._no_search)
        return float(given._learn(sample, **fit_options).cv_risk_.iloc[-1, 0])

    def importance(self) -> pd.DataFrame:
        """Rank the variables by how far they move the predictions.

        Returns
        -------
        DataFrame
            By variable, the largest first. `importance` is the standard deviation of a row's
            prediction as the variable takes its training values, as a root mean square over
            rows; `lower` and `upper` hold 95% of the resamples' values; `slope` is the
            least-squares slope of `importance_curve`.
        """
        return self._fitted().importance.copy()

    def importance_curve(
        self, variable: str, values: Any = None, reference: Any = None
    ) -> pd.Series | pd.DataFrame:
        """Give the mean prediction with a variable set to each value, less that at a reference.

        Parameters
        ----------
        variable : str
        values : sequence, optional
            By default a factor's levels, or 50 points over the training range. The curve is
            the polynomial's own, also outside that range.
        reference : number or level, optional
            By default the median, or the first level. Sinisi et al. (2005) use 0.

        Returns
        -------
        Series
            By value; for more than two classes, a DataFrame with a column for each logit.
        """
        curve = self._fitted().effects.table(self.design_, variable, values, reference)
        return self._label_outputs(curve)

    def stability(self, by: str = "variable") -> pd.DataFrame:
        """Count how often each variable or term is chosen.

        Parameters
        ----------
        by : {"variable", "term"}

        Returns
        -------
        DataFrame
            `resamples` is the share of resamples whose model at `best_params_` holds it.
            `splits` averages that share over the settings that each of the `nsplits` repeats
            of cross-validation would choose alone: unbagged, the share of reruns that choose it.
        """
        return self._fitted().stability[check_choice("by", by, ("variable", "term"))].copy()

    def plot_cv_risk(self, ax: Axes | None = None) -> Axes:
        """Draw the cross-validated risk against size, a line for each order."""
        return dsa_plots.plot_risk(self.cv_risk_, ax)

    def plot_importance_curves(self, variables: Any = None) -> Figure:
        """Draw the importance curves of `variables`; by default up to six that matter most."""
        if variables is None:
            sizes = self.importance()["importance"]
            sizes = sizes[sizes.index.isin(self.design_.features)]
            variables = sizes.index[: np.clip((sizes > 0).sum(), 1, 6)]
        names = [variables] if isinstance(variables, str) else variables
        curves, effects = [self.importance_curve(name) for name in names], self._fitted().effects
        deciles = [effects.look_up(self.design_, name, None, None)[0].deciles for name in names]
        return dsa_plots.plot_curves(curves, deciles, self._quantity())

    def plot_stability(self, by: str = "variable", top: int = 20, ax: Axes | None = None) -> Axes:
        """Draw the `top` rows of `stability`."""
        return dsa_plots.plot_stability(self.stability(by), top, ax)

    def _quantity(self) -> str:
        """Name the polynomial's value."""
        return "log odds" if hasattr(self, "classes_") else "prediction"

    def _n_forced(self, force: Any, design: Design) -> int:
        return len(Forced.read(force, design).terms)

    def _label_outputs(self, table: pd.DataFrame) -> pd.Series | pd.DataFrame:
        """Name the columns of a table that has one for each polynomial."""
        return table[0].rename(None)
