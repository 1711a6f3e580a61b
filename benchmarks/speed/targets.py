"""The headline figures, each beside its fastest peer."""

import tempfile
import time

import numpy as np
import pandas as pd

import survbag as sb
from benchmarks.speed.measure import FORMULA, cohort, in_new_python, in_r, seconds, show

ORIGINAL_SECONDS = 571
ORIGINAL_IN_COX_LOOPS = 690
N_NEW = 1000
FIRST_FITS = {
    "D/S/A": "sb.SurvivalDSA().fit('Surv(time, status) ~ W1 + W2 + W3', data)",
    "Trees": "sb.BaggedSurvivalTrees().fit('Surv(time, status) ~ W1 + W2 + W3', data)",
    "Classifier": "sb.DSAClassifier().fit('status ~ W1 + W2 + W3', data)",
    "Stack": "sb.SurvivalStack().fit('Surv(time, status) ~ W1 + W2 + W3', data)",
}


def row(ours, peer, peer_time, target, accuracy=""):
    return {
        "survbag": show(ours),
        "Peer": peer,
        "Its time": show(peer_time),
        "Ratio": f"{peer_time / ours:,.{0 if peer_time > 10 * ours else 1}f}x",
        "Target": f"{target:,}x" + ("" if peer_time / ours >= target else ", missed"),
        "Held-out C, ours / peer's": accuracy,
    }


def lymphoma():
    data, genes = sb.datasets.load_dlbcl(), sb.datasets.load_dlbcl(genes="all")
    X, y = genes.iloc[:, 2:].to_numpy().copy(), sb.Surv(genes.time, genes.status)
    analysis = seconds(lambda: sb.SurvivalDSA.sinisi2005(random_state=1).fit(FORMULA, data), 5)
    loop = in_r("cox_loop", X, y)
    by_formula = seconds(lambda: sb.cox_screen(FORMULA, genes))
    return {
        "Bagged DLBCL analysis": row(analysis, "DSA 3.1.5, as stated", ORIGINAL_SECONDS, 1000),
        "The same": row(analysis, "DSA, scaled by this run", ORIGINAL_IN_COX_LOOPS * loop, 1000),
        "7,399 Cox fits, arrays": row(seconds(lambda: sb.cox_screen(X, y)), "coxph.fit", loop, 20),
        "7,399 Cox fits, formula": row(by_formula, "coxph.fit", loop, 20),
    }


def forest(n_rows, n_columns, tried, leaf, target, bootstraps, curves=False):
    X, y = cohort(n_rows + N_NEW, n_columns)
    peer = in_r("forest", X, y, n_train=n_rows, tried=tried, leaf=leaf)
    train, new, rows = (X[:n_rows], y[:n_rows]), X[n_rows:], {}
    for bootstrap in bootstraps:
        options = {"max_features": tried, "min_samples_leaf": leaf, "random_state": 1}
        model = sb.BaggedSurvivalTrees(100, bootstrap=bootstrap, **options)
        fit = seconds(lambda model=model: model.fit(*train))
        scores = [sb.metrics.concordance(y[n_rows:], r) for r in (model.predict(new), peer["risk"])]
        name = f"100 trees, {n_rows:,} x {n_columns}, {tried} tried, {bootstrap}"
        rows[name] = row(fit, "grf", peer["fit"], target, "{:.3f} / {:.3f}".format(*scores))
        if curves:
            times = np.unique(train[1]["time"][train[1]["event"]])
            predict = seconds(lambda model=model, times=times: model.predict_survival(new, times))
            rows[f"Its curves for {N_NEW:,} rows, {bootstrap}"] = row(
                predict, "grf", peer["predict"], target
            )
    return rows


def table():
    rows, both = lymphoma(), ["efron", "proper"]
    rows |= forest(1000, 20, 4, 15, 3, both) | forest(1000, 20, 20, 15, 3, both)
    rows |= forest(10_000, 20, 4, 15, 3, both, curves=True) | forest(10_000, 20, 20, 15, 3, both)
    rows |= forest(50, 5, 3, 5, 1, both)
    return pd.DataFrame(rows).T.rename_axis("Work")


def start_up():
    rows = {}
    for name, fit in FIRST_FITS.items():
        code = f"import survbag as sb; data = sb.datasets.load_dlbcl(); {fit}; print(0)"
        with tempfile.TemporaryDirectory() as cache:
            runs = []
            for _ in range(4):
                start = time.perf_counter()
                in_new_python(code, NUMBA_CACHE_DIR=cache)
                runs.append(time.perf_counter() - start)
        rows[name] = {"Nothing compiled": show(runs[0]), "Afterwards": show(np.median(runs[1:]))}
    return pd.DataFrame(rows).T.rename_axis("First fit")
