"""Does Cox's automatic penalty predict as well as a cross-validated one?"""

import numpy as np
import pandas as pd

import survbag as sb
from benchmarks.pages import write_page
from survbag.inputs.labelled import read_survival
from survbag.inputs.scaling import Scaling
from survbag.resampling.folds import make_splits
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.ridge import fit_cox
from survbag.survival.cox.sweep import make_sweep
from survbag.validation.fits import fit_on

CLINICAL = [
    *["pharmacoSmoking", "stagec", "burn", "wpbc", "hepatoCellular", "Pbc3"],
    *["follic", "uis", "dataOvarian1", "grace", "LeukSurv", "actg"],
]
WIDE = ["vdv", "AML_Bull", "DBCD"]
PENALTIES = np.logspace(-1.5, 3.5, 16)
N_SPLITS = 10
PAGE = """# The automatic penalty of `Cox`

`Cox()` is compared with the same model under the penalty, out of 16, that has the best 5-fold
cross-validated partial likelihood. The data sets are SurvSet's, and none was used in designing the
automatic rule. Each is split {n_splits} times at random: 70% of the rows, or 50 rows, are for
training, and the others for testing. The Brier score is integrated over the test rows' event times
up to their 90th percentile. Differences are automatic minus cross-validated, with standard errors
over data sets.

    python -m benchmarks.cox_penalty

| Training rows | Data sets | Measure | Automatic | Cross-validated | Difference |
|---|---|---|---|---|---|
{rows}

Clinical: {clinical}. Wide (gene expression): {wide}.
"""


def log_likelihood(sample, log_risk):
    sets = make_sweep(sample.outcome, sample.weights)
    return PartialLikelihood(sets, log_risk[sets.order, None], np.ones(1)).value


def cross_validated_penalty(sample, rng):
    matrix = sample.design.expand(sample.values)
    penalties, scores = PENALTIES * matrix.shape[1], np.zeros(len(PENALTIES))
    for rows, _ in make_splits(5, sample.outcome.event, None, rng):
        train = sample.take(rows)
        X = Scaling.learn(matrix[rows], train.weight).for_ridge().standardise(matrix)
        if X.shape[1] > len(X):
            X = np.linalg.qr(X.T, mode="r").T
        for k, penalty in enumerate(penalties):
            risk = X @ fit_cox(X[rows], make_sweep(train.outcome, train.weights), penalty).coef
            scores[k] += log_likelihood(sample, risk) - log_likelihood(train, risk[rows])
    return penalties[scores.argmax()]


def measure(name, n_train):
    sample = read_survival("Surv(time, status == 1) ~ .", sb.datasets.load_survset(name))
    rng = np.random.default_rng(0)
    for _ in range(N_SPLITS):
        parts = np.split(rng.permutation(len(sample)), [n_train or int(0.7 * len(sample))])
        train, test = map(sample.take, parts)
        deaths = test.outcome.time[test.outcome.event]
        times = np.unique(deaths[deaths <= np.quantile(deaths, 0.9)])
        for rule, penalty in [("auto", "auto"), ("cv", cross_validated_penalty(train, rng))]:
            fit, y = fit_on(sb.Cox(penalty), train).predictor_, test.outcome.as_surv()
            brier = sb.metrics.integrated_brier_score(y, fit.survival(test.values, times), times)
            concordance = sb.metrics.concordance(y, fit.risk(test.values))
            yield {"data": name, "rule": rule, "Concordance": concordance, "Brier score": brier}


def main():
    rows = []
    for label, names, n_train in [
        ("70%", CLINICAL, None),
        ("50", CLINICAL, 50),
        ("70%", WIDE, None),
    ]:
        results = pd.DataFrame(row for name in names for row in measure(name, n_train))
        means = results.groupby(["rule", "data"]).mean()
        sets = f"{len(names)} {'wide' if names is WIDE else 'clinical'}"
        for column in means:
            auto, cv = means.loc["auto", column], means.loc["cv", column]
            rows.append(
                f"| {label} | {sets} | {column} | {auto.mean():.4f} | {cv.mean():.4f} "
                f"| {(auto - cv).mean():+.4f} ({(auto - cv).sem():.4f}) |"
            )
    page = PAGE.format(
        n_splits=N_SPLITS, rows="\n".join(rows), clinical=", ".join(CLINICAL), wide=", ".join(WIDE)
    )
    write_page("cox_penalty", page)


if __name__ == "__main__":
    main()
