"""How often does shortlisting moves by score statistics change a classifier's path?"""

import numpy as np
import pandas as pd
from scipy.special import softmax

from benchmarks.pages import markdown, write_page
from survbag.dsa.losses.families import REFITS
from survbag.dsa.search.rows import search
from survbag.dsa.search.terms import pack
from survbag.dsa.search.walk import Limits

N_DATA_SETS = 50
N_COLUMNS = 12
LIMITS = Limits(size=6, order=2, degree=2, deletion=True, substitution=True)
PAGE = """# Shortlisting by score statistics

`DSAClassifier` fits only the {refits} most promising moves of each kind by maximum likelihood. Here
its paths are compared with those that fit every move, on {n} simulated data sets a row:
{columns} normal columns with correlation 0.5, logits with two main effects and an interaction,
up to {size} terms of order and degree 2. The excess is the shortlisted path's loss over the
other's, at the size where it is largest.

    python -m benchmarks.shortlist

{table}
"""


def paths(n_rows, n_classes, rng):
    X = (rng.normal(size=(n_rows, N_COLUMNS)) + rng.normal(size=(n_rows, 1))) / np.sqrt(2)
    signal = [X[:, c] - X[:, c + 1] + X[:, c] * X[:, c + 2] for c in range(1, n_classes)]
    y = rng.multinomial(1, softmax(np.column_stack([np.zeros(n_rows), *signal]), axis=1))
    rules = np.full(N_COLUMNS, -1), pack([], 2), LIMITS
    problem = X, y.astype(float), np.ones(n_rows), np.arange(N_COLUMNS), *rules
    return search(*problem, REFITS), search(*problem, 200)


def models(path):
    return [set(map(tuple, terms[:n])) for terms, n in zip(path.terms, path.n_terms, strict=True)]


def study(n_rows, n_classes):
    rng = np.random.default_rng([n_rows, n_classes])
    pairs = [paths(n_rows, n_classes, rng) for _ in range(N_DATA_SETS)]
    differs = np.array([np.not_equal(models(quick), models(full))[1:] for quick, full in pairs])
    excess = max((quick.loss / full.loss).max() - 1 for quick, full in pairs)
    return {
        "Paths changed": f"{differs.any(axis=1).mean():.0%}",
        "Models changed": f"{differs.mean():.1%}",
        "Worst excess loss": f"{excess:.1%}",
    }


def main():
    studies = {(k, n): study(n, k) for k in (2, 3, 4) for n in (100, 500)}
    table = markdown(pd.DataFrame(studies).T.rename_axis(["Classes", "Rows"]))
    facts = {"refits": REFITS, "n": N_DATA_SETS, "columns": N_COLUMNS, "size": LIMITS.size}
    write_page("shortlist", PAGE.format(table=table, **facts))


if __name__ == "__main__":
    main()
