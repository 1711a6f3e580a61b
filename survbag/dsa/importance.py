"""Importance curves: the mean prediction with one feature set to each of its values.

For a numeric feature the curve is a polynomial between knots, so a few nodes determine it exactly.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import block_diag

from survbag.consistency import ANY, check_arrays, require
from survbag.dsa.basis import Basis
from survbag.dsa.polynomial import Polynomial, term_means
from survbag.dsa.search.terms import NO_COLUMN
from survbag.inputs.arguments import check_choice, check_number
from survbag.inputs.design import Design
from survbag.inputs.lines import IS_MISSING, NUMBER
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import quantiles
from survbag.survival.curves import steps_taken, thin

SPREAD, DECILES = (0.025, 0.975), np.arange(1, 10) / 10
# An interaction's part of an importance is averaged over evenly spaced rows, within these bounds.
MOST_ROWS, MOST_VALUES = 2000, 10_000_000
# A spline is set to the values of this many rows, which gives its importance to a few per cent.
N_TYPICAL = 200


@dataclass(frozen=True)
class Effect:
    """One feature's importance curve."""

    # A factor's level codes, or points that span a numeric feature's training range.
    nodes: np.ndarray  # (n_nodes,)
    heights: np.ndarray  # (n_outputs, n_nodes) the curve at the nodes, up to a constant
    # The reference level's code, a binary feature's lower value, or else the median.
    reference: float
    discrete: bool  # whether the nodes are the only values
    degree: int = 0  # of each piece; 0 for one polynomial through all the nodes
    # Only for a hazard: each resample's heights, and a number's 10th and 90th percentiles.
    resamples: np.ndarray | None = None  # (n_resamples, n_outputs, n_nodes)
    typical: np.ndarray | None = None  # (2,)
    deciles: np.ndarray | None = None  # (9,) of a number, which a plot shows in place of a rug

    def at(self, values: np.ndarray) -> np.ndarray:
        """Read the curve; the shape is (n_outputs, n_values)."""
        return self.heights @ interpolation(self.nodes, values, self.degree)


@dataclass(frozen=True)
class Effects:
    """The curves of the features in the model, and the ranges of all, for the flat ones."""

    curves: dict[int, Effect]
    low: np.ndarray
    high: np.ndarray
    n_outputs: int

    def table(self, design: Design, name: str, values: Any, reference: Any) -> pd.DataFrame:
        """Tabulate a feature's curve against its values, with a column for each output."""
        effect, x, origin, index = self.look_up(design, name, values, reference)
        return pd.DataFrame((effect.at(x) - effect.at(origin)).T, index)

    def look_up(
        self, design: Design, name: str, values: Any, reference: Any
    ) -> tuple[Effect, np.ndarray, np.ndarray, pd.Index]:
        """Find a feature's effect, code the values and the reference, and label the values."""
        if name in design.variables and name not in design.features:
            raise ValueError(
                f"{name!r} has a curve for each of its columns: name one, as in coef_."
            )
        if name not in design.features:
            raise ValueError(f"variable must be one of {show(design.features)}; got {name!r}.")
        feature = design.features.index(name)
        levels, ends = design.levels(feature), [self.low[feature], self.high[feature]]
        nodes = np.arange(len(levels)) if levels else np.unique(ends)
        flat = Effect(nodes, np.zeros((self.n_outputs, len(nodes))), nodes[0], True)
        effect = self.curves.get(feature, flat)
        x = effect.nodes if effect.discrete else np.linspace(ends[0], ends[1], 50)
        x = x if values is None else _coded("values", values, levels)
        origin = [effect.reference] if reference is None else _coded("reference", reference, levels)
        if len(origin) != 1:
            raise ValueError(f"reference must be one value; got {len(origin)}.")
        index = pd.Index([levels[int(code)] for code in x] if levels else x, name=name)
        return effect, x, np.array(origin), index

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "low high", np.float64, len(design.features))
        for effect in self.curves.values():
            check_arrays(effect, "nodes", np.float64, ANY)
            check_arrays(effect, "heights", np.float64, self.n_outputs, len(effect.nodes))
            if effect.resamples is not None:
                check_arrays(effect, "resamples", np.float64, ANY, *effect.heights.shape)
            if effect.deciles is not None:
                check_arrays(effect, "deciles", np.float64, len(DECILES))
            if effect.typical is not None:
                check_arrays(effect, "typical", np.float64, 2)
            require(
                effect.degree >= 0 and (len(effect.nodes) - 1) % (effect.degree or 1) == 0,
                "a curve",
            )


def _coded(argument: str, values: Any, levels: tuple[str, ...]) -> np.ndarray:
    listed = np.atleast_1d(values).tolist()
    if levels:
        return np.array([levels.index(check_choice(argument, str(v), levels)) for v in listed])
    return np.array([check_number(argument, value) for value in listed])


def interpolation(nodes: np.ndarray, values: np.ndarray, degree: int) -> np.ndarray:
    """Give Lagrange's weights within each value's piece, of shape (n_nodes, n_values)."""
    degree = degree or len(nodes) - 1
    first = degree * steps_taken(nodes[degree : -1 : degree or 1], values)
    weights, each = np.zeros((len(nodes), len(values))), np.arange(len(values))
    for i in range(degree + 1):
        weight = np.ones(len(values))
        for other in (nodes[first + j] for j in range(degree + 1) if j != i):
            weight *= (values - other) / (nodes[first + i] - other)
        weights[first + i, each] = weight
    return weights


def measure_importance(
    polynomial: Polynomial,
    by_resample: list[sparse.csc_array],
    sample: Sample,
    period_shares: np.ndarray | None,
) -> tuple[pd.DataFrame, Effects]:
    """Give the table of importances by variable, and the curve of each feature in the model.

    `by_resample` holds each resample's coefficients of the polynomial's terms. Outputs are
    added up, or if they are periods, averaged by `period_shares`.
    """
    weights = np.ones(len(by_resample)) if period_shares is None else period_shares
    variance_of = partial(_variance, polynomial, by_resample, weights)
    design, columns, terms = sample.design, polynomial.columns, polynomial.terms
    rows = sample.weight > 0
    values, share = sample.values[rows], sample.weight[rows] / sample.weight.sum()
    scaled = columns.scaled(values)
    X = scaled if columns.rotation is None else scaled @ columns.rotation
    n_resamples = by_resample[0].shape[0]
    variance = np.zeros((len(design.variables), 1 + n_resamples))
    slope, effects = np.zeros(len(design.variables)), {}
    for feature in np.unique(columns.feature).tolist():
        inputs = np.flatnonzero(columns.feature == feature)
        own = replace(columns.take(inputs), feature=0 * inputs)
        seen = ~np.isnan(values[:, feature])
        x, x_share = values[seen, feature], share[seen] / (share[seen].sum() or 1)
        powers = terms != NO_COLUMN if columns.rotation is not None else np.isin(terms, inputs)
        degree = max(int(powers.sum(axis=1).max()), 1)
        nodes, degree = _nodes(x, design.n_levels[feature], own, degree)
        # Being missing is one more value, if the model has a term for it.
        n_missing = int((own.level == IS_MISSING).any())
        if len(nodes) + n_missing < 2:
            continue
        settings = own.scaled(np.append(nodes, [np.nan] * n_missing)[:, None])
        touched, means, by_row = _term_values(polynomial, scaled, X, share, inputs, settings)
        heights = polynomial.coef[:, touched] @ means[:, : len(nodes)]
        reference = np.median(x) if degree else nodes[0]
        deciles = quantiles(x[:, None], DECILES)[:, 0] if degree else None
        effects[feature] = Effect(
            nodes, heights, float(reference), not degree, degree, deciles=deciles
        )
        if period_shares is not None:
            resamples = [each[:, touched] @ means[:, : len(nodes)] for each in by_resample]
            typical = None if deciles is None else deciles[[0, -1]]
            effects[feature] = replace(
                effects[feature], resamples=np.stack(resamples, axis=1), typical=typical
            )

        basis = interpolation(nodes, x, degree) if degree else 1.0 * (nodes[:, None] == x)
        mean, moments = basis @ x_share, basis * x_share @ basis.T
        if n_missing:
            known = share[seen].sum()
            mean, moments = (
                np.append(known * mean, 1 - known),
                block_diag(known * moments, 1 - known),
            )
        covariance, variable = moments - np.outer(mean, mean), design.feature_variable[feature]
        variance[variable] += variance_of(touched, by_row, covariance)
        centred = x - x @ x_share
        slope[variable] = (
            weights @ heights @ basis @ (x_share * centred) / (x_share @ centred**2 or 1)
        )
    for variable in np.intersect1d(
        design.spline_variables(), design.feature_variable[columns.feature]
    ):
        # A spline's columns have no meaning apart, so they are set together, to rows' own values.
        inputs = np.flatnonzero(design.feature_variable[columns.feature] == variable)
        settings = _typical_rows(scaled[:, inputs], share)
        touched, _, by_row = _term_values(polynomial, scaled, X, share, inputs, settings)
        covariance = (np.eye(len(settings)) - 1 / len(settings)) / len(settings)
        variance[variable] = variance_of(touched, by_row, covariance)
    low, high = (np.nan_to_num(end.reduce(values, axis=0)) for end in (np.fmin, np.fmax))
    n_outputs = len(by_resample)
    has_slope = n_outputs == 1 or period_shares is not None
    return _table(design, variance, slope, has_slope), Effects(effects, low, high, n_outputs)


def _variance(
    polynomial: Polynomial,
    by_resample: list[sparse.csc_array],
    weights: np.ndarray,
    touched: np.ndarray,
    by_row: np.ndarray,
    covariance: np.ndarray,
) -> np.ndarray:
    """Give the prediction's variance over the settings, for the model and then each resample."""
    changes = by_row - by_row[..., :1]
    spread = np.tensordot(changes @ covariance, changes, ((1, 2), (1, 2)))
    variance = np.zeros(1 + by_resample[0].shape[0])
    for own, resamples, weight in zip(polynomial.coef, by_resample, weights, strict=True):
        coef = np.vstack([own[touched], resamples[:, touched].toarray()])
        variance += weight * (coef @ spread * coef).sum(axis=1)
    return variance


def _typical_rows(rows: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Pick rows that each stand for an equal share of the weight."""
    order = np.lexsort(rows.T)
    middles = (np.arange(N_TYPICAL) + 0.5) / N_TYPICAL
    return rows[order[np.cumsum(share[order]).searchsorted(middles)]]


def _nodes(x: np.ndarray, n_levels: int, columns: Basis, degree: int) -> tuple[np.ndarray, int]:
    """Give the nodes, and the degree between knots: 0 if the nodes are the only values."""
    if n_levels or not len(x):
        return np.arange(float(n_levels)), 0
    low, high = x.min(), x.max()
    if ((x == low) | (x == high)).all():
        return np.unique([low, high]), 0
    bounds = np.append(columns.low, columns.high)[np.tile(columns.level == NUMBER, 2)]
    knots = np.unique(np.r_[low, bounds.clip(low, high), high])
    places = np.arange(degree * (len(knots) - 1) + 1) / degree
    return np.interp(places, np.arange(len(knots)), knots), degree


def _term_values(
    polynomial: Polynomial,
    scaled: np.ndarray,
    X: np.ndarray,
    share: np.ndarray,
    inputs: np.ndarray,
    settings: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the terms that the inputs affect, and evaluate them under each setting.

    Returns
    -------
    touched : ndarray of int
    means : ndarray of shape (n_touched, n_settings)
    by_row : ndarray of shape (n_touched, n_rows, n_settings)
        Times the root of each row's share. One row serves if no other column is involved.
    """
    terms, rotation, rows = polynomial.terms, polynomial.columns.rotation, np.arange(len(X))
    involved = (terms[..., None] == inputs).any(axis=2) | (rotation is not None)
    touched = np.flatnonzero(involved.any(axis=1))
    terms, padding = terms[touched], terms[touched] == NO_COLUMN
    alone = rotation is None and (involved[touched] | padding).all()
    if not alone:
        rows = thin(rows, min(MOST_ROWS, MOST_VALUES // (terms.size * len(settings)) + 1))
    own, means, by_row = scaled[:, inputs], [], []
    for setting in settings:
        scaled[:, inputs] = setting
        changed = scaled if rotation is None else X + (setting - own) @ rotation[inputs]
        means.append(term_means(terms, changed, share))
        if not alone:
            values = np.where(padding, 1.0, changed[rows[:, None, None], terms]).prod(axis=2)
            by_row.append(values * np.sqrt(share[rows, None] / share[rows].sum()))
    scaled[:, inputs] = own
    return touched, np.transpose(means), np.transpose(np.array(means)[:, None] if alone else by_row)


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
