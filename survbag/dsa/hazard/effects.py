"""What a fitted log hazard says of its variables: an equation, importances and hazard ratios."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from survbag.dsa.effects import SPREAD, Effect, Effects, interpolation
from survbag.dsa.polynomial import Polynomial
from survbag.inputs.lines import NUMBER
from survbag.inputs.sample import Sample


def by_change(coef: np.ndarray) -> np.ndarray:
    """Turn coefficients by term and period into changes, of which none is only rounding."""
    changes = np.diff(coef, axis=1, prepend=0)
    return changes * (np.abs(changes) > 1e-11 * np.abs(coef).max(axis=1, keepdims=True))


def with_time_terms(by_period: pd.DataFrame, cuts: np.ndarray) -> pd.Series:
    """Write each term's first coefficient, and then its changes. The baseline has the first row."""
    table = by_period.iloc[1:]
    term, period = np.nonzero(changes := by_change(table.to_numpy()))
    factors = ["", *(f"*(time > {cut:.7g})" for cut in cuts)]
    names = [name + factors[k] for name, k in zip(table.index[term], period, strict=True)]
    return pd.Series(changes[term, period], pd.Index(names, dtype=object, name="term"))


def importance_with_rest(table: pd.DataFrame, rest: Polynomial, sample: Sample) -> pd.DataFrame:
    """Add the variables that only the start has. No resample varies them, so they lack a spread."""
    columns, design, coef = rest.columns, sample.design, rest.coef[0, 1:]
    if not len(columns):
        return table
    variables, owner = np.unique_inverse(design.feature_variable[columns.feature])
    parts = columns.apply(sample.values) @ sparse.csr_array((coef, (np.arange(len(coef)), owner)))
    variance = np.einsum("i,ij,ij->j", sample.weight / sample.weight.sum(), parts, parts)
    names = np.array(design.variables, dtype=object)[variables]
    alone = (np.bincount(owner)[owner] == 1) & (columns.level == NUMBER)
    table = table.copy()
    table.loc[names, "importance"] = np.sqrt(table.loc[names, "importance"] ** 2 + variance)
    table.loc[names, table.columns[1:]] = np.nan
    table.loc[names[owner[alone]], "slope"] = (coef / columns.scale)[alone]
    return table.sort_values("importance", ascending=False, kind="stable")


def effects_with_rest(effects: Effects, rest: Polynomial, feature: int, n_levels: int) -> Effects:
    """Give a feature that only the start has its curve: a straight line, or levels."""
    if not len(own := np.flatnonzero(rest.columns.feature == feature)):
        return effects
    lines = replace(rest.columns.take(own), feature=0 * own)
    low, high = effects.low[feature], effects.high[feature]
    nodes = np.arange(float(n_levels)) if n_levels else np.unique([low, high])
    heights = np.tile(lines.apply(nodes[:, None]) @ rest.coef[0, own + 1], (effects.n_outputs, 1))
    discrete = bool(n_levels) or len(nodes) == 1
    reference = nodes[0] if discrete else lines.fill[0]
    effect = Effect(nodes, heights, float(reference), discrete, int(not discrete))
    return replace(effects, curves={feature: effect})


def hazard_ratios(effect: Effect, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Give the ratios and the ends of the resamples' spread, in shape (3, n_periods, n_values)."""
    at_values, at_reference = (
        interpolation(effect.nodes, x, effect.degree) for x in (values, reference)
    )
    contrast = at_values - at_reference
    logs = np.full((3, len(effect.heights), len(values)), np.nan)
    logs[0] = effect.heights @ contrast
    if effect.resamples is not None and len(effect.resamples) > 1:
        logs[1:] = np.quantile(effect.resamples @ contrast, SPREAD, axis=0)
    return np.exp(logs)
