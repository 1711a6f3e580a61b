"""Importance curves: the mean prediction with one feature set to each of its values.

For a numeric feature the curve is a polynomial between knots, so a few nodes determine it exactly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from survbag.consistency import ANY, check_arrays, require
from survbag.inputs.arguments import check_choice, check_number
from survbag.inputs.design import Design
from survbag.inputs.messages import show
from survbag.survival.curves import steps_taken

SPREAD, DECILES = (0.025, 0.975), np.arange(1, 10) / 10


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
