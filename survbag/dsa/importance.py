"""How far each variable moves the predictions, and the curves that show how."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from survbag.dsa.basis import Basis
from survbag.dsa.effects import DECILES, SPREAD, Effect, Effects, interpolation
from survbag.dsa.influence import Columns, Components, Influence
from survbag.dsa.polynomial import Polynomial
from survbag.inputs.design import Design
from survbag.inputs.lines import IS_MISSING, NUMBER
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import quantiles, ranges
from survbag.parallel import spread

# Inside components, a spline is set to so many rows' values, which is right to a few per cent.
N_TYPICAL = 200
VALUES_IN_TASK = 500_000

# A feature's curve, the variances that it causes, and its slope.
Measures = tuple[Effect, np.ndarray, float]


def measure_importance(
    polynomial: Polynomial,
    by_resample: list[sparse.csc_array],
    sample: Sample,
    period_shares: np.ndarray | None,
    n_jobs: int | None,
) -> tuple[pd.DataFrame, Effects]:
    """Give the table of importances by variable, and the curve of each feature in the model.

    `by_resample` holds each resample's coefficients of the polynomial's terms. Outputs are
    added up, or if they are periods, averaged by `period_shares`.
    """
    model = _Model.of(polynomial, by_resample, sample, period_shares)
    design, n_outputs = sample.design, len(by_resample)
    variance = np.zeros((len(design.variables), 1 + by_resample[0].shape[0]))
    slope, effects = np.zeros(len(design.variables)), {}
    features = np.unique(polynomial.columns.feature)
    # Threads gain nothing on a few rows, where Python's lock is seldom released.
    tasks = np.array_split(features, 1 + len(features) * len(sample) // VALUES_IN_TASK)
    for found in spread(_Model.measure_each, model, tasks, n_jobs=n_jobs):
        for feature, measures in found.items():
            variable = design.feature_variable[feature]
            effects[feature], variance[variable], slope[variable] = measures
    # A spline's columns have no meaning apart, so they are set together, to rows' own values.
    for variable in set(design.spline_variables()) & set(design.feature_variable[features]):
        owned = design.feature_variable[polynomial.columns.feature] == variable
        variance[variable] = model.measure_together(np.flatnonzero(owned))
    low, high = np.nan_to_num(ranges(sample.values, sample.weight)[:2], posinf=0, neginf=0)
    has_slope = n_outputs == 1 or period_shares is not None
    return _table(design, variance, slope, has_slope), Effects(effects, low, high, n_outputs)


@dataclass(frozen=True)
class _Model:
    """A polynomial, its resamples and its training rows."""

    columns: Basis
    terms: Columns | Components
    coef: sparse.csc_array  # by output, the polynomial and then each resample
    weights: np.ndarray  # (n_outputs,)
    by_period: bool
    values: np.ndarray  # (n_rows, n_features)
    n_levels: np.ndarray  # (n_features,)

    @classmethod
    def of(
        cls,
        polynomial: Polynomial,
        by_resample: list[sparse.csc_array],
        sample: Sample,
        period_shares: np.ndarray | None,
    ) -> Self:
        columns, rows = polynomial.columns, sample.weight > 0
        values = sample.values if rows.all() else sample.values[rows]
        own = polynomial.terms, columns.by_input(values), sample.weight[rows] / sample.weight.sum()
        terms = Columns(*own) if columns.rotation is None else Components(*own, columns.rotation)
        pairs = zip(polynomial.coef[:, None], by_resample, strict=True)
        coef = sparse.vstack([sparse.csc_array(part) for pair in pairs for part in pair], "csc")
        weights = np.ones(len(by_resample)) if period_shares is None else period_shares
        return cls(
            columns, terms, coef, weights, period_shares is not None, values, sample.design.n_levels
        )

    def measure_each(self, features: np.ndarray) -> dict[int, Measures]:
        """Measure those of the features that vary."""
        return {each: found for each in features.tolist() if (found := self._measure(each))}

    def _measure(self, feature: int) -> Measures | None:
        inputs = np.flatnonzero(self.columns.feature == feature)
        own, terms = replace(self.columns.take(inputs), feature=0 * inputs), self.terms
        seen = ~np.isnan(column := self.values[:, feature].copy())
        x = np.sort(column[seen])
        mixed = isinstance(terms, Components)
        powers = terms.terms >= 0 if mixed else (terms.terms[..., None] == inputs).any(axis=2)
        nodes, degree = _nodes(
            x, self.n_levels[feature], own, max(int(powers.sum(axis=1).max()), 1)
        )
        # Being missing is one more value, if the model has a term for it.
        n_missing = int((own.level == IS_MISSING).any())
        if len(nodes) + n_missing < 2:
            return None
        known = terms.share * seen
        known /= known.sum() or 1
        column[~seen] = nodes[0]
        centred = column - column @ known
        lever = known * centred / (known @ centred**2 or 1)
        settings = own.scaled(np.append(nodes, [np.nan] * n_missing)[:, None])
        rows = inputs, settings, terms.share if n_missing else known, lever
        if isinstance(terms, Components):
            basis = interpolation(nodes, column, degree) if degree else nodes[:, None] == column
            influence = terms.influence(*rows, np.vstack([basis * seen, *[~seen] * n_missing]))
        else:
            influence = terms.influence(*rows)
        coef = self._coef(influence)
        heights = coef @ influence.means[:, : len(nodes)]
        effect = Effect(nodes, heights[:, 0].copy(), float(nodes[0]), not degree, degree)
        if degree:
            median = (x[(len(x) - 1) // 2] + x[len(x) // 2]) / 2
            deciles = quantiles(x[:, None], DECILES)[:, 0]
            effect = replace(effect, reference=float(median), deciles=deciles)
        if self.by_period:
            typical = None if effect.deciles is None else effect.deciles[[0, -1]]
            effect = replace(
                effect, resamples=heights[:, 1:].swapaxes(0, 1).copy(), typical=typical
            )
        return effect, self._variance(coef, influence), self.weights @ coef[:, 0] @ influence.trend

    def measure_together(self, inputs: np.ndarray) -> np.ndarray:
        """Give the variances that several features' inputs cause."""
        terms, share = self.terms, self.terms.share
        if isinstance(terms, Components):
            order = np.lexsort(own := terms.inputs[inputs])
            middles = (np.arange(N_TYPICAL) + 0.5) / N_TYPICAL
            settings = own.T[order[np.cumsum(share[order]).searchsorted(middles)]]
            mass = np.full(N_TYPICAL, 1 / N_TYPICAL)
            influence = terms.influence(inputs, settings, mass, 0 * mass, np.eye(N_TYPICAL))
        else:
            influence = terms.influence(inputs, np.empty((0, len(inputs))), share, 0 * share)
        return self._variance(self._coef(influence), influence)

    def _coef(self, influence: Influence) -> np.ndarray:
        """Give the touched terms' coefficients, by output, model and term."""
        coef = self.coef[:, influence.touched].toarray()
        return coef.reshape(len(self.weights), -1, coef.shape[1])

    def _variance(self, coef: np.ndarray, influence: Influence) -> np.ndarray:
        return self.weights @ np.vecdot(coef @ influence.spread, coef)


def _nodes(x: np.ndarray, n_levels: int, columns: Basis, degree: int) -> tuple[np.ndarray, int]:
    """From sorted `x`, give the nodes and the degree between knots: 0 if `x` has no others."""
    if n_levels or not len(x):
        return np.arange(float(n_levels)), 0
    low, high = x[0], x[-1]
    if x.searchsorted(low, "right") >= x.searchsorted(high):
        return np.unique([low, high]), 0
    bounds = np.append(columns.low, columns.high)[np.tile(columns.level == NUMBER, 2)]
    knots = np.unique(np.r_[low, bounds.clip(low, high), high])
    places = np.arange(degree * (len(knots) - 1) + 1) / degree
    return np.interp(places, np.arange(len(knots)), knots), degree


def _table(
    design: Design, variance: np.ndarray, slope: np.ndarray, has_slope: bool
) -> pd.DataFrame:
    deviation = np.sqrt(np.maximum(variance, 0))
    table = {"importance": deviation[:, 0]}
    if deviation.shape[1] > 2:
        table["lower"], table["upper"] = np.quantile(deviation[:, 1:], SPREAD, axis=1)
    if has_slope:
        # A variable of several columns has no one slope.
        single = np.bincount(design.column_variable, minlength=len(slope)) <= 1
        table["slope"] = np.where(single, slope, np.nan)
    frame = pd.DataFrame(table, pd.Index(design.variables, name="variable"))
    return frame.sort_values("importance", ascending=False, kind="stable")
