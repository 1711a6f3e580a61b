"""Each feature by arrays, by formula and from R, on untidy data."""

from functools import partial

import numpy as np
import pandas as pd

import survbag as sb
from benchmarks.speed.boosting import boost
from benchmarks.speed.inputs import FORMULA, untidy
from benchmarks.speed.measure import R_PACKAGE, label, seconds, seconds_in_r

SHAPES, BUDGET = ((200, 10), (20_000, 10), (200, 2000)), 0.2
LATE, CAUSES = "Surv(entry, time, status) ~ .", "Surv(time, factor(cause)) ~ ."
IN_R = (
    R_PACKAGE
    + f"""
CSC <- riskRegression::CSC; Score <- riskRegression::Score; Hist <- prodlim::Hist; set.seed(1)
without <- function(data, ...) data[setdiff(names(data), c(...))]
late <- without(data, "cause"); causes <- without(data, "entry", "status")
f_late <- {LATE}; f_causes <- {CAUSES}
history <- cbind(late, id = seq_len(nrow(late))); data <- without(late, "entry")
fit <- hazard_dsa(f, data); new <- data[1:10, ]
risks <- 1 - predict(fit, data, type = "survival", times = c(24, 60))
filled <- function(data) replace(data, is.na(data), 0)
full_late <- filled(late); full_causes <- filled(causes)
f_hist <- reformulate(grep("^x", names(data), value = TRUE)[1:10], "Hist(time, cause)")
"""
)
PEERS_IN_R = {
    "coxph": "coxph(f_late, full_late)",
    "CSC": "CSC(f_hist, full_causes)",
    "Score": "Score(list(risks), Hist(time, status) ~ 1, data, times = c(24, 60))",
}


def features(X, array, outcomes):
    """Yield each piece of work: its name, its peer, and the ways by arrays, formula and R."""
    time, status, cause, entry = outcomes.to_numpy().T
    data, late = X.assign(time=time, status=status), X.assign(time=time, status=status, entry=entry)
    usual = (array, sb.Surv(time, status)), (FORMULA, data), "f, data"
    with_causes = (
        (array, sb.Surv(time, cause, censored=0)),
        (CAUSES, X.assign(time=time, cause=cause)),
        "f_causes, causes",
    )
    with_entry = (array, sb.Surv(time, status, entry=entry)), (LATE, late), "f_late, late"

    def fits(model, call, inputs):
        return *(partial(model.fit, *each) for each in inputs[:2]), call.format(inputs[2])

    splines = sb.SurvivalDSA(random_state=1), "survival_dsa({}, random_state = 1)"
    polynomials = (
        sb.SurvivalDSA(basis="polynomial", random_state=1),
        "survival_dsa({}, basis = 'polynomial', random_state = 1)",
    )
    hazard = sb.HazardDSA(random_state=1), "hazard_dsa({}, random_state = 1)"
    trees = sb.BaggedSurvivalTrees(random_state=1), "bagged_survival_trees({}, random_state = 1)"
    cox = sb.Cox(), "ridge_cox({})"
    yield "`SurvivalDSA`, splines", "xgboost", *fits(*splines, usual)
    yield "`SurvivalDSA`, polynomials", "xgboost", *fits(*polynomials, usual)
    yield "`HazardDSA`", "xgboost", *fits(*hazard, usual)
    yield "`HazardDSA`, 2 causes", "", *fits(*hazard, with_causes)
    yield "`HazardDSA`, entry times", "", *fits(*hazard, with_entry)
    yield "`BaggedSurvivalTrees`", "xgboost", *fits(*trees, usual)
    yield "`Cox`, 2 causes", "CSC", *fits(*cox, with_causes)
    yield "`Cox`, entry times", "coxph", *fits(*cox, with_entry)

    history, outcome = late.assign(id=np.arange(len(X))), "Surv(entry, time, status)"
    yield (
        "`landmarks`, 3 times",
        "",
        None,
        partial(sb.landmarks, history, outcome, times=[0, 12, 24], groups="id"),
        f"landmarks({outcome} ~ ., history, times = c(0, 12, 24), groups = id)",
    )
    by_arrays, by_formula = (sb.HazardDSA(random_state=1).fit(*each) for each in usual[:2])
    yield (
        "`validate` of `HazardDSA`, 2 times",
        "Score",
        partial(sb.validate, by_arrays, *usual[0], times=[24, 60]),
        partial(sb.validate, by_formula, data, times=[24, 60]),
        "validate_fits(fit, data, times = c(24, 60))",
    )
    yield (
        "`explain` of `HazardDSA`, 10 rows",
        "",
        partial(by_arrays.explain, array[:10], time=60),
        partial(by_formula.explain, data[:10], time=60),
        "explain_predictions(fit, new, time = 60)",
    )
    yield (
        "`instability` of `Cox`, 20 refits",
        "",
        *(partial(sb.instability, sb.Cox(), *each, time=60, n_refits=20) for each in usual[:2]),
        "instability(ridge_cox(), f, data, time = 60, n_refits = 20)",
    )


def milliseconds(duration):
    return f"{1000 * duration:,.0f}" if duration >= 0.01 else f"{1000 * duration:.2g}"


def column(shape):
    X, outcomes = untidy(*shape)
    array = pd.get_dummies(X, drop_first=True).to_numpy(float)
    work = list(features(X, array, outcomes))
    # Python goes first, so that nothing is compiled while R's clock runs.
    cells = {
        (name, peer): [milliseconds(seconds(way, BUDGET)) if way else "-" for way in ways]
        for name, peer, *ways, _ in work
    }
    # Without a penalty, Cox's model cannot be fitted to wide data.
    peers = PEERS_IN_R if shape[0] > shape[1] else {"Score": PEERS_IN_R["Score"]}
    calls = [call for *_, call in work]
    in_r = seconds_in_r([*calls, *peers.values()], X.join(outcomes), IN_R, BUDGET)
    theirs = {peer: in_r[call] for peer, call in peers.items()}
    theirs["xgboost"] = seconds(
        partial(boost, array, sb.Surv(outcomes.time, outcomes.status)), BUDGET
    )
    return {
        (name, peer): " / ".join([*ways, milliseconds(in_r[call])])
        + (f" ({milliseconds(theirs[peer])})" if peer in theirs else "")
        for ((name, peer), ways), call in zip(cells.items(), calls, strict=True)
    }


def table(shapes=SHAPES):
    return pd.DataFrame({label(s): column(s) for s in shapes}).rename_axis(["Work", "Peer"])
