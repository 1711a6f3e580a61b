"""A prior's log hazard ratio, computed from features without dummy-coding them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.compiled import kernel
from survbag.inputs.design import Design
from survbag.inputs.scaling import Scaling

NO_PAIRS, NO_COEF = np.empty((0, 2), int), np.empty(0)


@dataclass(frozen=True)
class RiskScore:
    """A sum of the features' effects, and of some pairs'; a missing value has no effect.

    Attributes
    ----------
    first_level : ndarray of shape (n_features,)
        Where a factor's levels begin in `level_effect`; -1 for a number.
    level_effect : ndarray of shape (n_all_levels,)
    slope, center, scale, low, high : ndarray of shape (n_features,)
        A number's effect is its slope times its deviation, which is
        ``(clip(value, low, high) - center) / scale``.
    pairs : ndarray of shape (n_pairs, 2)
    pair_coef : ndarray of shape (n_pairs,)
        The effect of the product of two numbers' deviations.
    """

    first_level: np.ndarray
    level_effect: np.ndarray
    slope: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    pairs: np.ndarray
    pair_coef: np.ndarray

    @classmethod
    def of(
        cls,
        design: Design,
        scaling: Scaling,
        coef: np.ndarray,
        pairs: np.ndarray = NO_PAIRS,
        pair_coef: np.ndarray = NO_COEF,
    ) -> Self:
        """Rearrange a regression on the dummy-coded columns that `scaling` standardises."""
        feature, n_levels, center = design.column_feature, design.n_levels, scaling.center
        by_feature = np.zeros((5, len(n_levels)))
        by_feature[:, feature] = coef, center, scaling.scale, scaling.low, scaling.high
        first_level = np.where(n_levels > 0, n_levels.cumsum() - n_levels, -1).astype(np.int64)
        level_effect = np.zeros(n_levels.sum())
        is_reference = np.zeros(len(level_effect), bool)
        is_reference[first_level[n_levels > 0]] = True
        per_unit = coef / scaling.scale
        level_effect[~is_reference] = per_unit[n_levels[feature] > 0]
        level_effect -= np.repeat(np.bincount(feature, per_unit * center, len(n_levels)), n_levels)
        slope, center, scale, low, high = by_feature
        pairs = feature.take(pairs).astype(np.int64)
        return cls(first_level, level_effect, slope, center, scale, low, high, pairs, pair_coef)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Score each row."""
        return self._totals(values)[0]

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Divide 1 among the features, by the squares of their effects in these rows."""
        squares = self._totals(values)[1]
        return squares / (squares.sum() or 1.0)

    def _totals(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, squares = np.zeros(len(values)), np.zeros(values.shape[1])
        _add_effects(
            np.require(values, float, ["C", "W"]),
            self.first_level,
            self.level_effect,
            self.slope,
            self.center,
            self.scale,
            self.low,
            self.high,
            self.pairs,
            self.pair_coef,
            scores,
            squares,
        )
        return scores, squares


@kernel
def _add_effects(
    values: np.ndarray,
    first_level: np.ndarray,
    level_effect: np.ndarray,
    slope: np.ndarray,
    center: np.ndarray,
    scale: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    pairs: np.ndarray,
    pair_coef: np.ndarray,
    scores: np.ndarray,
    squares: np.ndarray,
) -> None:
    deviation = np.empty(values.shape[1])
    for row in range(values.shape[0]):
        score = 0.0
        for feature in range(values.shape[1]):
            value = values[row, feature]
            if np.isnan(value):
                effect = deviation[feature] = 0.0
            elif first_level[feature] >= 0:
                effect = level_effect[first_level[feature] + int(value)]
            else:
                held = min(max(value, low[feature]), high[feature])
                deviation[feature] = (held - center[feature]) / scale[feature]
                effect = slope[feature] * deviation[feature]
            score += effect
            squares[feature] += effect * effect
        for pair in range(len(pairs)):
            first, second = pairs[pair, 0], pairs[pair, 1]
            effect = pair_coef[pair] * deviation[first] * deviation[second]
            score += effect
            squares[first] += effect * effect / 2
            squares[second] += effect * effect / 2
        scores[row] = score
