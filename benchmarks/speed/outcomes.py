"""Cox's model with entry times, strata or competing risks, beside coxph and CSC."""

import numpy as np
import pandas as pd

import survbag as sb
from benchmarks.pages import markdown
from benchmarks.speed.measure import cohort, frame, in_r, seconds
from benchmarks.speed.targets import row

SIZES, N_COLUMNS, N_STRATA, TARGET = (1000, 10_000, 100_000), 10, 10, 3
COLUMNS = " + ".join(f"x{j + 1}" for j in range(N_COLUMNS))
ENTRY, STRATUM, CAUSE = (f"x{N_COLUMNS + j}" for j in (1, 2, 3))
# Our formula, and the peer's function and formula.
CASES = {
    "entry times": (f"Surv({ENTRY}, time, status) ~ {COLUMNS}", "coxph", None),
    f"{N_STRATA} strata": (f"Surv(time, status) ~ {COLUMNS} + strata({STRATUM})", "coxph", None),
    "2 causes": (
        f"Surv(time, factor({CAUSE})) ~ {COLUMNS}",
        "CSC",
        f"Hist(time, {CAUSE}) ~ {COLUMNS}",
    ),
}


def simulate(n_rows):
    """Add columns for an entry time, which is late in half of the rows, a stratum and a cause."""
    (X, y), rng = cohort(n_rows, N_COLUMNS), np.random.default_rng(1)
    y["time"] += 0.01  # R refuses intervals that are near its tolerance for ties
    entry = y["time"] * rng.uniform(0, 0.9, n_rows) * (rng.random(n_rows) < 0.5)
    cause = y["event"] * rng.integers(1, 3, n_rows)
    return np.column_stack([X, entry, rng.integers(N_STRATA, size=n_rows), cause]), y


def table(sizes=SIZES):
    rows = {}
    for n_rows in sizes:
        X, y = simulate(n_rows)
        data = frame(X, y)
        for name, (formula, peer, own) in CASES.items():
            ours = seconds(lambda formula=formula, data=data: sb.Cox(0).fit(formula, data))
            theirs = in_r("cox_model", X, y, fitter=peer, formula=own or formula)
            rows[f"{n_rows:,} x {N_COLUMNS}, {name}"] = row(ours, peer, theirs, TARGET)
    return pd.DataFrame(rows).T.rename_axis("`Cox(0)`").iloc[:, :-1]


if __name__ == "__main__":
    print(markdown(table()))
