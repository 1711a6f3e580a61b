"""What a fitted model does with each variable, found by changing its inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.design import Design
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.inputs.table import read_table
from survbag.metrics.pairs import harrell
from survbag.reporting.importance import ranking

GRID_QUANTILES = np.linspace(0.05, 0.95, 25)


def permutation_importance(
    risk: Callable[[np.ndarray], np.ndarray],
    sample: Sample,
    n_repeats: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Measure the loss of concordance when all the features of a variable are shuffled together."""
    design, values = sample.design, sample.values.copy()

    def concordance() -> float:
        return harrell(sample.outcome, risk(values), sample.weight)

    intact = concordance()
    if np.isnan(intact):
        raise ValueError("Permutation importance needs an event that precedes another row's time.")
    shuffles = [rng.permutation(len(sample)) for _ in range(n_repeats)]
    losses = np.zeros((len(design.variables), n_repeats))
    for variable in range(len(design.variables)):
        features = np.flatnonzero(design.feature_variable == variable)
        original = values[:, features]
        # A variable that the model does not use was not read.
        if np.isnan(original).all():
            continue
        for repeat, shuffle in enumerate(shuffles):
            values[:, features] = original[shuffle]
            losses[variable, repeat] = intact - concordance()
        values[:, features] = original
    return ranking(
        design, np.column_stack([losses.mean(axis=1), losses.min(axis=1), losses.max(axis=1)])
    )


def partial_dependence(
    predict: Callable[[pd.DataFrame], pd.DataFrame],
    design: Design,
    features: np.ndarray | None,
    X: Any,
    variable: str,
    values: Any,
) -> pd.DataFrame:
    """Average predictions with a column of the user's data set to each value in turn.

    `X` needs that column, and those of the `features` that `predict` reads.
    """
    if variable not in design.inputs:
        raise ValueError(
            f"{variable!r} is not a column that the model uses; those are {show(design.inputs)}."
        )
    table = design.align(read_table(X), in_part=features is not None)
    needed = design.inputs if features is None else sorted({variable, *design.inputs_of(features)})
    rows = table.frame().take(table.locate(needed), axis=1).copy()
    grid = _grid(rows[variable].dropna()) if values is None else pd.Index(values)
    means = []
    for value in grid:
        rows[variable] = value
        means.append(predict(rows).mean(skipna=False))
    return pd.DataFrame(means, grid.rename(variable))


def _grid(column: pd.Series) -> pd.Index:
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > len(GRID_QUANTILES):
        column = column.quantile(GRID_QUANTILES, interpolation="nearest")
    return pd.Index(column.drop_duplicates().sort_values())
