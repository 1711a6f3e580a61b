"""Cross-validated bagged D/S/A for the log hazard."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from survbag.dsa.effects import Effect
from survbag.dsa.hazard.effects import (
    by_change,
    effects_with_rest,
    hazard_ratios,
    importance_with_rest,
    with_time_terms,
)
from survbag.dsa.hazard.fold import HazardFold
from survbag.dsa.hazard.predictor import HazardRegression
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.procedure import Byproducts, DSAFit, Plan, fit_dsa
from survbag.estimators.base import SurvivalEstimator
from survbag.estimators.dsa_results import DSAResults
from survbag.estimators.dsa_settings import read_folds
from survbag.estimators.hazard_settings import check_cuts, read_force, read_problem
from survbag.inputs.design import Design
from survbag.inputs.labelled import read_survival
from survbag.inputs.sample import Sample
from survbag.reporting.axes import Figure
from survbag.reporting.dsa_summary import describe_procedure
from survbag.reporting.hazard_plot import plot_hazard_ratios

# Leaving one row out is a choice, and not the lot of a tiny sample, from this many folds.
MANY_FOLDS = 10


@dataclass(repr=False, eq=False)
class HazardDSA(DSAResults, SurvivalEstimator):
    """Find curved effects, interactions and effects that change over time, as hazard ratios.

    Searches of resamples add lines, hinges, products and products with time to a ridge Cox model.
    Their equations are averaged, and weighted by cross-validated partial likelihood. No censoring
    model is needed. The risk score is the log hazard ratio, averaged over the periods.

    Parameters
    ----------
    maxsize : "auto" or int
        The most terms that a search has, forced ones included. "auto" allows 10 to 20 besides
        those, growing with the number of events.
    maxorderint : int
        The most factors in a term, time included. At 1, hazards are additive and proportional.
    force : list of str, optional
        Terms that every model keeps, unpenalised, as in ``["age", "age*sex", "pmax(bmi, 30)"]``.
        ``"arm*time"`` gives `arm` a hazard ratio in each period.
    periods : "auto", list of times or None
        The times after which effects may change. "auto" places up to five, as the data ask.
        None keeps the hazards proportional.
    bootstrap : {"efron", "rubin", None}
        None gives one short equation, without the ridge model.
    n_estimators : "auto" or int
        The number of resamples. "auto" is 100, with 40 in each fold.
    cv : "auto", int, splitter, fold labels, or list of (train, validation) rows
        A number gives folds stratified by status, and grouped by any `groups`. "auto" draws
        five; a blend of bagged models uses as many as it takes to validate on 5,000 events.
    nsplits : int
        How many times to repeat the cross-validation.
    na_action : {"fail", "omit"}
        What to do with rows whose outcome is missing.
    random_state : int, optional
    n_jobs : int, optional
        By default all cores. It does not change the result.
    """

    _reader = staticmethod(read_survival)
    _outcomes = ("entry", "causes")

    maxsize: int | str = "auto"
    maxorderint: int = 2
    _: KW_ONLY
    force: Any = None
    periods: Any = "auto"
    bootstrap: str | None = "efron"
    n_estimators: int | str = "auto"
    cv: Any = "auto"
    nsplits: int = 1
    na_action: str = "fail"
    random_state: Any = None
    n_jobs: int | None = None

    predictor_: HazardRegression = field(init=False)
    search_: DSAFit = field(init=False)

    @property
    def periods_(self) -> np.ndarray:
        """The times after which effects may change; none if the hazards are proportional."""
        check_is_fitted(self)
        return self.predictor_.cuts.copy()

    def hazard_ratios(
        self, variable: str, values: Any = None, reference: Any = None
    ) -> pd.DataFrame:
        """Give a variable's hazard ratios in each period, averaged over any interactions.

        Parameters
        ----------
        variable : str
        values : sequence, optional
            By default a factor's levels, or 50 points over the training range.
        reference : number or level, optional
            By default the median, or the first level.

        Returns
        -------
        DataFrame
            By value and by the period's `start` and `stop`: the `hazard_ratio`, and the `lower`
            and `upper` ends of 95% of the resamples' values. These are NaN for an unbagged fit,
            and for a column of wide data that was not searched.
        """
        effect, x, origin, labels = self._look_up(variable, values, reference)
        edges = np.r_[0, self.predictor_.cuts, self.last_time_]
        index = pd.MultiIndex.from_arrays(
            [
                labels.repeat(len(edges) - 1),
                np.tile(edges[:-1], len(x)),
                np.tile(edges[1:], len(x)),
            ],
            names=[variable, "start", "stop"],
        )
        table = hazard_ratios(effect, x, origin).T.reshape(-1, 3)
        return pd.DataFrame(table, index, ["hazard_ratio", "lower", "upper"])

    def plot_hazard_ratios(
        self, variable: str, values: Any = None, reference: Any = None
    ) -> Figure:
        """Draw `hazard_ratios` over the variable's range, and for some `values` over time.

        Those are by default a number's 10th and 90th percentiles, or a factor's other levels.
        """
        effect, _, origin, _ = self._look_up(variable, None, reference)
        levels = self.design_.levels(self.design_.features.index(variable))
        if values is None:
            x = effect.nodes[[0, -1]] if effect.typical is None else effect.typical
            x = np.setdiff1d(effect.nodes if effect.discrete else x, origin)
            values = [levels[int(code)] for code in x] if levels else x if len(x) else origin
        against = levels[int(origin[0])] if levels else f"{origin[0]:.4g}"
        tables = (self.hazard_ratios(variable, each, reference) for each in (None, values))
        return plot_hazard_ratios(
            next(tables), next(tables), effect.deciles, against, self.time_unit_
        )

    def importance_curve(
        self, variable: str, values: Any = None, reference: Any = None
    ) -> pd.Series:
        """Give the log of `hazard_ratios`, averaged over the periods as the risk score is."""
        effect, x, origin, labels = self._look_up(variable, values, reference)
        return pd.Series(self.predictor_.shares @ (effect.at(x) - effect.at(origin)), labels)

    def _check_whole(self, sample: Sample) -> None:
        check_cuts(self.periods, sample)

    def _plan(self, sample: Sample) -> Plan:
        settings = self.get_params(deep=False)
        plan = Plan(
            read_problem(settings, sample), *read_folds(settings, sample, sample.outcome.event)
        )
        if len(plan.pairs) >= MANY_FOLDS and max(len(rows) for _, rows in plan.pairs) == 1:
            raise ValueError(
                "cv leaves out one row at a time, but a partial likelihood compares rows. Use "
                "fewer folds, such as cv=10."
            )
        return plan

    def _fit(self, sample: Sample, plan: Plan) -> Byproducts:
        search, byproducts = fit_dsa(plan)
        fold = cast(HazardFold, byproducts.fold)
        self.predictor_ = HazardRegression.learn(byproducts.polynomial, fold, sample)
        importance = importance_with_rest(search.importance, self.predictor_.rest, sample)
        self.search_ = replace(search, importance=importance)
        cuts = ", ".join(f"{cut:.4g}" for cut in fold.cuts)
        self.facts_["Periods"] = (
            f"effects may change after {cuts}" if cuts else "one: hazards are proportional"
        )
        if self.bootstrap is not None:
            self.facts_["Start"] = f"ridge Cox on {len(plan.problem.grid.lines)} lines"
        self.facts_["Risk"] = "minus the log partial likelihood, for each row"
        parts = byproducts.polynomial, self.predictor_.rest
        n_terms = sum(len(by_change(part.coef.T[1:]).nonzero()[0]) for part in parts)
        self.facts_ |= describe_procedure(plan, search, n_terms)
        return byproducts

    def _held_out(self, sample: Sample, byproducts: Byproducts, times: np.ndarray) -> np.ndarray:
        curves = np.empty((len(sample), len(times)))
        for fold, values in byproducts.held_out:
            curves[fold.split.validation] = cast(HazardFold, fold).held_out_curves(values, times)
        return curves

    def _look_up(
        self, variable: str, values: Any, reference: Any
    ) -> tuple[Effect, np.ndarray, np.ndarray, pd.Index]:
        effects, design = self._fitted().effects, self.design_
        if variable in design.features:
            feature = design.features.index(variable)
            effects = effects_with_rest(
                effects, self.predictor_.rest, feature, design.n_levels[feature]
            )
        return effects.look_up(design, variable, values, reference)

    def _equation(self, polynomial: Polynomial) -> pd.Series:
        return self._with_time(
            [part.equation(self.design_) for part in (polynomial, self.predictor_.rest)]
        )

    def _terms(self, polynomial: Polynomial) -> tuple[str, ...]:
        parts = polynomial, self.predictor_.rest
        tables = [pd.DataFrame(part.coef.T, part.term_names(self.design_)) for part in parts]
        return tuple(self._with_time(tables).index)

    def _with_time(self, tables: list[pd.DataFrame]) -> pd.Series:
        return pd.concat([with_time_terms(table, self.predictor_.cuts) for table in tables])

    def _quantity(self) -> str:
        return "log hazard"

    def _n_outputs(self) -> int:
        return len(self.predictor_.shares)

    def _n_forced(self, force: Any, design: Design) -> int:
        return super()._n_forced(read_force(force, design)[0], design)
