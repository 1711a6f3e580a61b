"""Importance curves: the mean prediction with one feature set to each of its values.

For a numeric feature the curve is itself a polynomial, so a few nodes determine it exactly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from survbag.consistency import ANY, check_arrays
from survbag.dsa.basis import Basis
from survbag.dsa.polynomial import Polynomial, term_means
from survbag.dsa.search.terms import NO_COLUMN
from survbag.inputs.arguments import check_choice, check_number
from survbag.inputs.design import Design
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.survival.curves import thin

SPREAD = (0.025, 0.975)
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

    def at(self, values: np.ndarray) -> np.ndarray:
        """Read the curve; the shape is (n_outputs, n_values)."""
        return self.heights @ interpolation(self.nodes, values)


@dataclass(frozen=True)
class Effects:
    """The curves of the features in the model, and the ranges of all, for the flat ones."""

    curves: dict[int, Effect]
    low: np.ndarray
    high: np.ndarray
    n_outputs: int

    def table(self, design: Design, name: str, values: Any, reference: Any) -> pd.DataFrame:
        """Tabulate a feature's curve against its values, with a column for each output."""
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
        return pd.DataFrame((effect.at(x) - effect.at(np.array(origin))).T, index)

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "low high", np.float64, len(design.features))
        for effect in self.curves.values():
            check_arrays(effect, "nodes", np.float64, ANY)
            check_arrays(effect, "heights", np.float64, self.n_outputs, len(effect.nodes))


def _coded(argument: str, values: Any, levels: tuple[str, ...]) -> np.ndarray:
    listed = np.atleast_1d(values).tolist()
    if levels:
        return np.array([levels.index(check_choice(argument, str(v), levels)) for v in listed])
    return np.array([check_number(argument, value) for value in listed])


def interpolation(nodes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Give Lagrange's weights, of shape (n_nodes, n_values)."""
    weights = np.ones((len(nodes), len(values)))
    for i, node in enumerate(nodes.tolist()):
        for other in nodes[nodes != node].tolist():
            weights[i] *= (values - other) / (node - other)
    return weights


def measure_importance(
    polynomial: Polynomial, by_resample: list[sparse.csc_array], sample: Sample
) -> tuple[pd.DataFrame, Effects]:
    """Give the table of importances by variable, and the curve of each feature in the model.

    `by_resample` holds each resample's coefficients of the polynomial's terms.
    """
    design, columns, terms = sample.design, polynomial.columns, polynomial.terms
    rows = sample.weight > 0
    values, share = sample.values[rows], sample.weight[rows] / sample.weight.sum()
    scaled = columns.scaled(design.expand(values))
    X = scaled if columns.rotation is None else scaled @ columns.rotation
    n_resamples = by_resample[0].shape[0]
    variance = np.zeros((len(design.variables), 1 + n_resamples))
    slope, effects = np.zeros(len(design.variables)), {}
    input_feature = design.column_feature[columns.source]
    for feature in np.unique(input_feature).tolist():
        inputs = np.flatnonzero(input_feature == feature)
        seen = ~np.isnan(values[:, feature])
        x, x_share = values[seen, feature], share[seen] / (share[seen].sum() or 1)
        nodes, discrete = _nodes(x, design.n_levels[feature], terms.shape[1])
        if len(nodes) < 2:
            continue
        settings = _settings(design, columns, feature, inputs, nodes)
        touched, means, by_row = _term_values(polynomial, scaled, X, share, inputs, settings)
        heights = polynomial.coef[:, touched] @ means
        reference = nodes[0] if discrete else np.median(x)
        effects[feature] = Effect(nodes, heights, float(reference), discrete)

        basis = (nodes[:, None] == x).astype(float) if discrete else interpolation(nodes, x)
        basis -= (basis @ x_share)[:, None]
        covariance, variable = basis * x_share @ basis.T, design.feature_variable[feature]
        variance[variable] += _variance(polynomial, by_resample, touched, by_row, covariance)
        centred = x - x @ x_share
        slope[variable] = heights[-1] @ basis @ (x_share * centred) / (x_share @ centred**2 or 1)
    for variable in np.intersect1d(
        design.spline_variables(), design.feature_variable[input_feature]
    ):
        # A spline's columns have no meaning apart, so they are set together, to rows' own values.
        inputs = np.flatnonzero(design.feature_variable[input_feature] == variable)
        settings = _typical_rows(scaled[:, inputs], share)
        touched, _, by_row = _term_values(polynomial, scaled, X, share, inputs, settings)
        covariance = (np.eye(len(settings)) - 1 / len(settings)) / len(settings)
        variance[variable] = _variance(polynomial, by_resample, touched, by_row, covariance)
    low, high = (np.nan_to_num(end.reduce(values, axis=0)) for end in (np.fmin, np.fmax))
    n_outputs = len(by_resample)
    return _table(design, variance, slope, n_outputs), Effects(effects, low, high, n_outputs)


def _variance(
    polynomial: Polynomial,
    by_resample: list[sparse.csc_array],
    touched: np.ndarray,
    by_row: np.ndarray,
    covariance: np.ndarray,
) -> np.ndarray:
    """Give the prediction's variance over the settings, for the model and then each resample."""
    changes = by_row - by_row[..., :1]
    spread = np.tensordot(changes @ covariance, changes, ((1, 2), (1, 2)))
    variance = np.zeros(1 + by_resample[0].shape[0])
    for own, resamples in zip(polynomial.coef, by_resample, strict=True):
        coef = np.vstack([own[touched], resamples[:, touched].toarray()])
        variance += (coef @ spread * coef).sum(axis=1)
    return variance


def _typical_rows(rows: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Pick rows that each stand for an equal share of the weight."""
    order = np.lexsort(rows.T)
    middles = (np.arange(N_TYPICAL) + 0.5) / N_TYPICAL
    return rows[order[np.cumsum(share[order]).searchsorted(middles)]]


def _nodes(x: np.ndarray, n_levels: int, degree: int) -> tuple[np.ndarray, bool]:
    if n_levels:
        return np.arange(float(n_levels)), True
    if not len(x):
        return x, True
    low, high = x.min(), x.max()
    if ((x == low) | (x == high)).all():
        return np.unique([low, high]), True
    return np.linspace(low, high, degree + 1), False


def _settings(
    design: Design, columns: Basis, feature: int, inputs: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """Give the feature's scaled inputs at each node, of shape (n_nodes, n_inputs)."""
    raw = nodes[:, None]
    if design.n_levels[feature]:
        raw = raw == columns.source[inputs] - design.column_feature.searchsorted(feature) + 1
    return (raw - columns.shift[inputs]) / columns.scale[inputs]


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


def _table(design: Design, variance: np.ndarray, slope: np.ndarray, n_outputs: int) -> pd.DataFrame:
    deviation = np.sqrt(np.maximum(variance, 0))
    table = {"importance": deviation[:, 0]}
    if deviation.shape[1] > 2:
        table["lower"], table["upper"] = np.quantile(deviation[:, 1:], SPREAD, axis=1)
    if n_outputs == 1:
        # A variable of several columns has no one slope.
        single = np.bincount(design.column_variable, minlength=len(slope)) <= 1
        table["slope"] = np.where(single, slope, np.nan)
    frame = pd.DataFrame(table, pd.Index(design.variables, name="variable"))
    return frame.sort_values("importance", ascending=False, kind="stable")
