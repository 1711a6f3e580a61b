"""From a sample to a fitted Cox model: its terms, their penalties, and what is reported."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from survbag.inputs.ranges import ranges
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.survival.cox.added_terms import (
    AddedTerms,
    compute_terms,
    incomplete_features,
    reference_levels,
)
from survbag.survival.cox.outliers import find_limits
from survbag.survival.cox.partial_likelihood import PartialLikelihood, relative_risk
from survbag.survival.cox.predictor import ProportionalHazards
from survbag.survival.cox.ridge import standard_errors
from survbag.survival.cox.robust import design_effect, subjects_for_sandwich
from survbag.survival.cox.shrinkage import fit_shrunk
from survbag.survival.cox.sweep import make_sweep
from survbag.survival.curves import Curve
from survbag.survival.risk_sets import RiskSets
from survbag.survival.strata import Strata, find_strata


@dataclass(frozen=True)
class CoxModel:
    """A fit, with coefficients in the data's units and R's coding."""

    predictor: ProportionalHazards
    coef: pd.Series
    standard_error: pd.Series | None
    robust: bool
    penalty: float
    degrees_of_freedom: float
    converged: bool
    spread: np.ndarray  # (n_variables,) the standard deviation of each one's part


def fit_model(sample: Sample, penalty: float | None, forced: list[int]) -> CoxModel:
    """Fit with the ridge `penalty`, or a tuned one, from which the `forced` columns are exempt."""
    terms, stratum = _Terms(sample, automatic=penalty is None), find_strata(sample)
    # An offset's coefficient is 1 in the data's units.
    coef = terms.scaling.scale * terms.is_offset
    offset = terms.standard @ coef if sample.design.offsets else None
    sweep = make_sweep(sample.outcome, sample.weights, stratum, offset)
    used = np.flatnonzero(terms.is_covariate & ~terms.scaling.constant)
    X = terms.standard.take(sweep.order, axis=0)
    X = X if len(used) == X.shape[1] else X.take(used, axis=1)
    subjects, discount = subjects_for_sandwich(sample, sweep), 1.0
    if penalty is None and subjects is not None and sample.groups is not None:
        discount = design_effect(PartialLikelihood(sweep, X, np.zeros(len(used))), subjects)
    is_forced = np.zeros(len(coef), bool)
    is_forced[terms.kept.searchsorted(forced)] = True
    is_indicator = used >= terms.indicators
    fit = fit_shrunk(X, sweep.discounted(discount), penalty, is_forced[used], is_indicator)
    coef[used] = fit.coef
    predictor = terms.predictor(coef, fit.likelihood.baseline())
    spread: np.ndarray | float = 0.0
    if stratum is not None:
        risk, sets = relative_risk(terms.standard @ coef), RiskSets(sample.outcome)
        baselines = [fit.likelihood.baseline(each) for each in range(stratum.max() + 1)]
        strata = Strata.learn(sample, stratum, baselines, risk)
        pooled = sets.running_sum(sets.hazard(sample.weight, risk)).steps()
        predictor = replace(predictor, baseline=pooled, strata=strata)
        spread = strata.spread(stratum, sample.weight)
    names, errors = pd.Index(predictor.reported()[0]), None
    if penalty == 0:
        standard = np.full(len(coef), np.nan)
        # A rare cause may have fewer rows at risk than there are columns.
        if len(X) >= max(len(used), 1):
            standard[used] = standard_errors(fit.likelihood, fit.penalties, subjects)
        errors = pd.Series(terms.as_reported(standard), names, name="se")
    return CoxModel(
        predictor,
        pd.Series(terms.as_reported(coef), names, name="coef"),
        errors,
        subjects is not None,
        fit.penalty * discount,
        fit.degrees_of_freedom,
        fit.converged,
        terms.spread(coef) + spread,
    )


class _Terms:
    """The design's `kept` columns, any reference levels, and from `indicators` on, missingness."""

    def __init__(self, sample: Sample, automatic: bool) -> None:
        self.sample, (design, self.kept) = sample, sample.design.without_strata()
        matrix, self.n_columns = design.expand(sample.values), len(design.columns)
        self.recipes = reference_levels(design) if automatic else []
        self.indicators = self.n_columns + len(self.recipes)
        low, high, n_missing = ranges(sample.values, sample.weight)
        self.incomplete = incomplete_features(design, (n_missing > 0) & (low <= high))
        # The last column in a reference level's recipe is of the level's own term.
        references = design.column_feature[[max(recipe) for recipe in self.recipes]]
        self.feature = np.concatenate([design.column_feature, references, self.incomplete])
        self.is_covariate = design.is_covariate(self.feature)
        self.is_offset = ~self.is_covariate
        if len(self.feature) > self.n_columns:
            added = compute_terms(self.recipes, self.incomplete, sample.values, matrix)
            matrix = np.hstack([matrix, added])
        scaling = Scaling.learn(matrix, sample.weight)
        self.limits = find_limits(design, matrix, sample.weight, scaling) if automatic else None
        if self.limits is not None:
            matrix = matrix.clip(*self.limits)
            scaling = Scaling.learn(matrix, sample.weight)
        self.scaling = scaling.for_ridge()
        # New rows' offsets count even if these rows' are all alike.
        self.scaling.constant[self.is_offset] = False
        if self.recipes:
            # Two levels, of a column each, then differ by as much as a binary column's values.
            levels = np.flatnonzero(design.n_levels[self.feature[: self.indicators]] > 2)
            self.scaling.scale[levels] *= np.sqrt(2)
        self.standard = self.scaling.standardise(matrix)

    def predictor(self, coef: np.ndarray, baseline: Curve) -> ProportionalHazards:
        design, scaling, n = self.sample.design, self.scaling, self.n_columns
        own, limits = np.zeros(len(design.columns)), None
        own[self.kept] = coef[:n]
        if self.limits is not None:
            limits = np.outer([-np.inf, np.inf], np.ones(len(own)))
            limits[:, self.kept] = self.limits[:, :n]
        added = None
        if len(coef) > n:
            slopes = coef[n:] / scaling.scale[n:]
            added = AddedTerms(bool(self.recipes), self.incomplete, scaling.center[n:], slopes)
        scaling = scaling.take(slice(n)).placed(self.kept, len(own))
        return ProportionalHazards(design, scaling, own, baseline, added, None, limits)

    def as_reported(self, standard: np.ndarray) -> np.ndarray:
        """Go back to the data's units, and measure each level from the first."""
        values, shown = standard / self.scaling.scale, self.is_covariate.copy()
        for term, recipe in enumerate(self.recipes, self.n_columns):
            values[list(recipe)] += values[term] * np.fromiter(recipe.values(), float)
            shown[term] = False
        return values[shown]

    def spread(self, coef: np.ndarray) -> np.ndarray:
        """Find the standard deviation of each variable's part of the risk score."""
        design, X = self.sample.design, self.standard
        owner, share = design.feature_variable[self.feature], self.sample.weight
        share = share / share.sum()
        term_variance = np.einsum("i,ij,ij->j", share, X, X)
        variance = np.bincount(owner, term_variance * coef**2, len(design.variables))
        for variable in np.flatnonzero(np.bincount(owner, coef != 0) > 1):
            variance[variable] = share @ (X[:, owner == variable] @ coef[owner == variable]) ** 2
        return np.sqrt(variance)
