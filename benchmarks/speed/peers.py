"""The paper's analysis, the trees and Cox's model, each beside its fastest peer in R."""

from functools import partial
from unittest import mock

import numpy as np
import pandas as pd

import survbag as sb
from benchmarks.speed.inputs import FORMULA, frame, plain, with_entry
from benchmarks.speed.measure import against, in_r, label, seconds, seconds_in_r, show
from survbag.censoring import bridge
from survbag.inputs.labelled import read_survival

ORIGINAL_SECONDS, ORIGINAL_IN_COX_LOOPS = 571, 690
N_NEW = 1000
# Rows, columns, columns tried at a split, rows in a leaf, and the target.
FORESTS = (50, 5, 3, 5, 1), (1000, 20, 4, 15, 3), (10_000, 20, 4, 15, 3)
ARRAYS = """
time <- data$time; status <- data$status; x <- as.matrix(data[-(1:2)])
y <- Surv(time, status); control <- coxph.control()
"""
COX_LOOP = """seconds(for (j in seq_len(ncol(x))) {
  coxph.fit(x[, j, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
})"""
GRF = """
train <- seq_len({n_rows}); columns <- x[train, ]; new <- x[-train, ]
grow <- function() grf::survival_forest(
  columns, time[train], status[train], num.trees = 100, mtry = {tried}, min.node.size = {leaf},
  fast.logrank = TRUE, honesty = FALSE, sample.fraction = 0.632,
  compute.oob.predictions = FALSE, prediction.type = "Nelson-Aalen", seed = 1
)
fit <- grow()
risk <- -rowMeans(log(pmax(predict(fit, new)$predictions, 1e-300)))
list(fit = seconds(grow()), predict = seconds(predict(fit, new)), risk = risk)
"""
CENSORING_FITS = {
    "coxph.fit": (
        sb.CoxCensoring(),
        """leaving <- cbind(2 * rank(time) - status, 1 - status); w <- rep(1, length(time))
        seconds(
          coxph.fit(x, leaving, NULL, NULL, NULL, control, w, "breslow", NULL, resid = FALSE)
        )""",
    ),
    "hare": (sb.HareCensoring(), "seconds(polspline::hare(time, 1 - status, x))"),
}


def lymphoma():
    data, genes = sb.datasets.load_dlbcl(), sb.datasets.load_dlbcl(genes="all")
    X, y = genes.iloc[:, 2:].to_numpy().copy(), sb.Surv(genes.time, genes.status)
    analysis = seconds(lambda: sb.SurvivalDSA.sinisi2005(random_state=1).fit(FORMULA, data), 2)
    loop = in_r(ARRAYS + COX_LOOP, frame(X, y), budget=2)
    rows = {
        "Bagged DLBCL analysis": against(analysis, "DSA 3.1.5, as stated", ORIGINAL_SECONDS, 1000),
        "The same": against(analysis, "DSA, scaled", ORIGINAL_IN_COX_LOOPS * loop, 1000),
    }
    for way, arguments in {"arrays": (X, y), "formula": (FORMULA, genes)}.items():
        screening = seconds(partial(sb.cox_screen, *arguments))
        rows[f"7,399 Cox fits, {way}"] = against(screening, "coxph.fit", loop, 20)
    return pd.DataFrame(rows).T.rename_axis("Work")


def forests(cases=FORESTS):
    rows = {}
    for n_rows, n_columns, tried, leaf, target in cases:
        X, y = plain(n_rows + N_NEW, n_columns)
        peer = in_r(ARRAYS + GRF.format(n_rows=n_rows, tried=tried, leaf=leaf), frame(X, y))
        train, new = (X[:n_rows], y[:n_rows]), X[n_rows:]
        for bootstrap in ("efron", "proper"):
            options = {"max_features": tried, "min_samples_leaf": leaf, "random_state": 1}
            model = sb.BaggedSurvivalTrees(100, bootstrap=bootstrap, **options)
            row = against(seconds(partial(model.fit, *train)), "grf", peer["fit"], target)
            risks = model.predict(new), peer["risk"]
            scores = " / ".join(f"{sb.metrics.concordance(y[n_rows:], r):.3f}" for r in risks)
            name = f"{n_rows:,} x {n_columns}, {tried} tried, {bootstrap}"
            rows[name] = row | {"Held-out C, ours / peer's": scores}
    times = np.unique(train[1]["time"][train[1]["event"]])
    curves = seconds(lambda: model.predict_survival(new, times))
    rows[f"The last one's curves, {N_NEW:,} rows"] = against(curves, "grf", peer["predict"], target)
    return pd.DataFrame(rows).T.fillna("").rename_axis("100 trees")


def cox(sizes=(1000, 100_000), n_columns=10, target=3):
    terms = " + ".join(f"x{j + 1}" for j in range(n_columns))
    late = f"Surv(entry, time, status) ~ {terms}"
    strata = f"Surv(time, status) ~ {terms} + strata(centre)"
    cases = {
        "entry times": (late, f"coxph({late}, data)"),
        "10 strata": (strata, f"coxph({strata}, data)"),
        "2 causes": (
            f"Surv(time, factor(cause)) ~ {terms}",
            f"CSC(Hist(time, cause) ~ {terms}, data)",
        ),
    }
    rows = {}
    for n_rows in sizes:
        data, rng = frame(*plain(n_rows, n_columns)), np.random.default_rng(1)
        data["time"] += 0.01  # R refuses intervals that are near its tolerance for ties
        data["entry"] = with_entry(data["time"], rng)
        data["centre"] = rng.integers(10, size=n_rows)
        data["cause"] = data["status"] * rng.integers(1, 3, n_rows)
        setup = "CSC <- riskRegression::CSC; Hist <- prodlim::Hist"
        theirs = seconds_in_r([call for _, call in cases.values()], data, setup)
        for name, (formula, call) in cases.items():
            ours = seconds(partial(sb.Cox(0).fit, formula, data))
            row = against(ours, call.partition("(")[0], theirs[call], target)
            rows[f"{label((n_rows, n_columns))}, {name}"] = row
    return pd.DataFrame(rows).T.rename_axis("`Cox(0)`")


def bridge_overhead(n_rows=1000):
    rows, (X, y) = {}, plain(n_rows, 5, seed=4)
    sample = read_survival(X, y)
    for name, (model, code) in CENSORING_FITS.items():
        bound, alone = model.bind(sample), in_r(ARRAYS + code, frame(X, y))
        with mock.patch.object(bridge, "call", wraps=bridge.call) as spy:
            bound.fit(sample.weight)
        works = partial(bridge.call, *spy.call_args.args), partial(bound.fit, sample.weight)
        rows[name] = [show(alone), *(show(seconds(work)) for work in works)]
    stages = ["R alone", "Across the bridge", "With the checks and the curves"]
    return pd.DataFrame(rows, stages).T.rename_axis(label(X.shape))
