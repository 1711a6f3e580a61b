"""Default fits to a large cohort, beside xgboost."""

import numpy as np
import pandas as pd
import xgboost

import survbag as sb
from benchmarks.speed.inputs import plain
from benchmarks.speed.measure import against, label, mark, seconds

N_NEW = 20_000
TARGETS = {sb.SurvivalDSA: [0.2], sb.HazardDSA: [1, 2], sb.BaggedSurvivalTrees: [1, 2]}


def boost(X, y):
    """Fit Cox's loss, stopped early on a fifth of the rows."""
    signed, cut = np.where(y["event"], y["time"], -y["time"]), len(X) // 5
    fit = xgboost.train(
        {"objective": "survival:cox", "eta": 0.1, "max_depth": 4, "subsample": 0.7, "seed": 1},
        xgboost.DMatrix(X[cut:], signed[cut:]),
        num_boost_round=2000,
        evals=[(xgboost.DMatrix(X[:cut], signed[:cut]), "test")],
        early_stopping_rounds=20,
        verbose_eval=False,
    )
    return fit[: fit.best_iteration + 1]


def table(shape=(100_000, 50)):
    (X, y), (new, outcome) = plain(*shape), plain(N_NEW, shape[1], seed=1)
    boosters, rows = [], {}
    peer_time = seconds(lambda: boosters.append(boost(X, y)))
    peer_score = sb.metrics.concordance(outcome, boosters[-1].inplace_predict(new))
    for make, targets in TARGETS.items():
        model = make(random_state=1)
        row = against(seconds(lambda model=model: model.fit(X, y)), "xgboost", peer_time, *targets)
        score = sb.metrics.concordance(outcome, model.predict(new))
        scores = mark(f"{score:.4f} / {peer_score:.4f}", round(score, 4) >= round(peer_score, 4))
        rows[f"`{make.__name__}()`"] = row | {"Held-out C, ours / peer's": scores}
    return pd.DataFrame(rows).T.rename_axis(label(shape))
