"""A competing-risks forest beside comprisk's."""

import numpy as np
import pandas as pd
from comprisk import CompetingRiskForest

import survbag as sb
from benchmarks.speed.measure import against, mark, seconds

SIZES, N_NEW, TIMES, TARGET = (10_000, 100_000), 2000, np.array([0.25, 0.5, 1]), 4
SETTINGS = {"n_estimators": 100, "min_samples_leaf": 15, "max_features": 4, "random_state": 1}


def simulate(n_rows, seed, mean_follow_up):
    """Cause 1 is the usual simulated event; cause 2 has a mean time of 2 exp(x4 - x1 / 2)."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 20))
    means = np.exp([X[:, 0] + X[:, 1] * X[:, 2] / 2, np.log(2) + X[:, 3] - X[:, 0] / 2])
    waits = rng.exponential(np.vstack([np.full(n_rows, mean_follow_up), means]))
    return X, waits.min(axis=0), waits.argmin(axis=0)


def brier(incidence, time, cause):
    """Score incidences of shape (n_causes, n_rows, n_times) against uncensored rows."""
    happened = (cause == np.array([[1], [2]]))[..., None] & (time[:, None] <= TIMES)
    return np.mean((happened - incidence) ** 2)


def compare(n_rows):
    (X, time, cause), (new, *outcome) = simulate(n_rows, 0, 3), simulate(N_NEW, 1, np.inf)
    peer, y, rows = CompetingRiskForest(**SETTINGS), sb.Surv(time, cause, censored=0), {}
    peer_time = seconds(lambda: peer.fit(X, time, cause))
    theirs = brier(peer.predict_cif(new, TIMES).swapaxes(0, 1), *outcome)
    for bootstrap in ("efron", "proper"):
        model = sb.BaggedSurvivalTrees(bootstrap=bootstrap, **SETTINGS)
        ours = seconds(lambda model=model: model.fit(X, y))
        own = brier([model.predict_incidence(new, TIMES, cause=k) for k in (1, 2)], *outcome)
        scores = {"Brier score, ours / peer's": mark(f"{own:.4f} / {theirs:.4f}", own <= theirs)}
        row = against(ours, "comprisk", peer_time, TARGET)
        rows[f"{n_rows:,} x 20, {bootstrap}"] = row | scores
    return rows


def table(sizes=SIZES):
    rows = {name: figures for size in sizes for name, figures in compare(size).items()}
    return pd.DataFrame(rows).T.rename_axis("100 trees, 2 causes")
