"""How often each term and variable is chosen."""

import numpy as np
import pandas as pd

from survbag.dsa.bagging import Bag
from survbag.dsa.polynomial import Polynomial
from survbag.inputs.design import Design


def selection_frequencies(
    bag: Bag,
    design: Design,
    best: tuple[int, int],
    best_by_repeat: list[tuple[int, int]],
    by_period: bool,
) -> dict[str, pd.DataFrame]:
    """Tabulate, by term and by variable, the shares of resamples and of repeated splits.

    If the outputs are `by_period`, also give the share of resamples in which the effect changes.
    """

    def shares(members: np.ndarray, n_groups: int) -> dict[str, np.ndarray]:
        found = {
            model: bag.frequency(model, members, n_groups) for model in {best, *best_by_repeat}
        }
        repeats = np.mean([found[model] for model in best_by_repeat], axis=0)
        table = {"resamples": found[best], "splits": repeats}
        if by_period:
            table["changing"] = bag.frequency(best, members, n_groups, changing=True)
        return table

    by_term = shares(np.arange(len(bag.terms))[:, None], len(bag.terms))
    chosen = 1 + np.flatnonzero(np.any([*by_term.values()], axis=0)[1:])
    names = Polynomial(bag.columns, bag.terms[chosen], np.empty(0)).term_names(design)
    by_term = {name: share[chosen] for name, share in by_term.items()}

    # Principal components stand for themselves, after the design's own variables.
    columns, variables = bag.columns, design.variables
    variable = design.feature_variable[columns.feature]
    if columns.rotation is not None:
        variables = variables + columns.describe(design)[0][columns.n_unrotated :]
        components = range(len(design.variables), len(variables))
        variable = np.append(variable[: columns.n_unrotated], components).astype(int)
    by_variable = shares(np.append(variable, -1)[bag.terms], len(variables))
    return {
        "term": _table(by_term, pd.Index(names, name="term")),
        "variable": _table(by_variable, pd.Index(variables, name="variable")),
    }


def _table(shares: dict[str, np.ndarray], index: pd.Index) -> pd.DataFrame:
    order = np.lexsort((-shares["resamples"], -shares["splits"]))
    return pd.DataFrame(np.column_stack([*shares.values()])[order], index[order], list(shares))
