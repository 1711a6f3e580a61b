"""How often each term and variable is chosen."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse

from survbag.dsa.bagging import Bag
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.search.terms import NO_COLUMN


def selection_frequencies(
    bag: Bag, best: tuple[int, int], best_by_repeat: list[tuple[int, int]], by_period: bool
) -> dict[str, pd.DataFrame]:
    """Tabulate, by term and by variable, the shares of resamples and of repeated splits.

    If the outputs are `by_period`, also give the share of resamples in which the effect changes.
    """
    design, columns = bag.fold.design, bag.columns
    names = Polynomial(columns, bag.terms, bag.coef).term_names(design)
    groups = {"term": (names, sparse.eye_array(len(names), format="csr"))}

    # Principal components stand for themselves, after the design's own variables.
    outputs = columns.describe(design)[0]
    n_plain = len(outputs) if columns.rotation is None else columns.n_unrotated
    variables = design.variables + outputs[n_plain:]
    variable = np.append(
        design.feature_variable[columns.feature[:n_plain]],
        range(len(design.variables), len(variables)),
    ).astype(int)
    term, factor = np.nonzero(bag.terms != NO_COLUMN)
    where = (term, variable[bag.terms[term, factor]])
    members = sparse.csr_array((np.ones(len(term)), where), (len(names), len(variables)))
    groups["variable"] = (variables, members)

    tables = {}
    for by, (labels, members) in groups.items():
        repeats = sum(n * bag.frequency(m, members) for m, n in Counter(best_by_repeat).items())
        shares = {
            "resamples": bag.frequency(best, members),
            "splits": repeats / len(best_by_repeat),
        }
        if by_period:
            shares["changing"] = bag.frequency(best, members, changing=True)
        table = pd.DataFrame(shares, pd.Index(labels, name=by))
        if by == "term":
            table = table.iloc[1:]
            table = table[table.any(axis=1)]
        tables[by] = table.sort_values(["splits", "resamples"], ascending=False)
    return tables
