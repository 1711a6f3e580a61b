"""Default models against other packages' under competing risks. Needs R on the path."""

import argparse
import json
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from comprisk import CompetingRiskForest
from sklearn.base import clone
from tqdm import tqdm

import survbag as sb
from benchmarks.pages import markdown, write_page
from survbag.inputs.outcome import Outcome
from survbag.metrics.estimate import Estimate
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from survbag.resampling.folds import make_splits

SETS = ["mgus2", "pbc", "follic", "hd", "Melanoma"]
CAUSES = 1, 2
IN_R = ["CSC", "Fine-Gray", "randomForestSRC"]
PEERS = [*IN_R, "comprisk"]
OURS = {
    "Aalen-Johansen": sb.KaplanMeier,
    "Cox": sb.Cox,
    "HazardDSA": lambda: sb.HazardDSA(random_state=1),
    "Trees": partial(sb.BaggedSurvivalTrees, random_state=1),
    "Stack": partial(sb.SurvivalStack, random_state=1),
}
PAGE = """# Accuracy under competing risks

    python -m benchmarks.causes

rewrites this page, with [R](../r.md) and `pip install --no-deps comprisk==0.8.0`. The data come from R: mgus2 and
pbc from survival, follic and hd from randomForestSRC, and Melanoma from riskRegression. Each has two
causes. All models get the same complete rows and dummy-coded columns (`benchmarks/causes.R`) and
the same single 5-fold split, and keep their defaults.

| Column | Model |
|---|---|
| Cox, HazardDSA, Trees, Stack | `Cox()`, `HazardDSA()`, `BaggedSurvivalTrees()`, `SurvivalStack()` |
| CSC, Fine-Gray | riskRegression's `CSC`, and its `FGR` for each cause |
| randomForestSRC, comprisk | `rfsrc` and `CompetingRiskForest` |

## Integrated Brier score

The mean over both causes, from 0 to the 80th percentile of follow-up, with Kaplan-Meier's
censoring weights. Lower is better.

{brier}

## The stack minus each peer

The target is a mean below 0. In brackets are standard errors, paired by patient, which allow for
training [as `compare` does](../metrics.md#what-the-intervals-cover).

{differences}
"""  # noqa: E501


def run_r(task, folder):
    subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), task, folder], check=True)


def ours(model, train, new, times):
    fit = clone(model).fit("Surv(time, factor(cause)) ~ .", train)
    return [fit.predict_incidence(new, times, cause=cause, extend=True) for cause in CAUSES]


def comprisk(train, new, times):
    X, new_X = (rows.drop(columns=["time", "cause"]).to_numpy(float) for rows in (train, new))
    forest = CompetingRiskForest(random_state=1, n_jobs=1)
    forest.fit(X, train["time"].to_numpy(float), train["cause"].to_numpy())
    return forest.predict_cif(new_X, times=times).transpose(1, 0, 2)


def scores(name, folder, models):
    """Give each model's score, with every patient's influence on it."""
    data = pd.read_csv(folder / f"{name}.csv")
    outcome = Outcome(data["time"].to_numpy(float), data["cause"].to_numpy())
    times = np.linspace(0, data["time"].quantile(0.8), 101)
    splits, fold = make_splits(5, outcome.cause, None, np.random.default_rng(1)), 0 * outcome.cause
    for index, (_, rows) in enumerate(splits):
        fold[rows] = index

    shape, incidences = (len(CAUSES), len(data), len(times)), {}
    learners = {model: partial(ours, OURS[model]()) for model in models} | {"comprisk": comprisk}
    for model, learner in learners.items():
        incidences[model] = np.empty(shape)
        for train, rows in splits:
            incidences[model][:, rows] = learner(data.iloc[train], data.iloc[rows], times)
    request = {"name": name, "times": times.tolist(), "fold": fold.tolist()}
    (folder / "request.json").write_text(json.dumps(request))
    run_r("predict", folder)
    # CSC's risks can stray outside 0 to 1.
    incidences |= {peer: np.fromfile(folder / peer).reshape(shape).clip(0, 1) for peer in IN_R}

    def score(incidence):
        scorer = Scorer.of(outcome, np.ones(len(data)))
        total = Estimate.total(np.zeros(len(data)))
        for cause, table in zip(CAUSES, incidence, strict=True):
            total += replace(scorer, cause=cause).integrated_brier(1 - table.T, times)[0]
        return total * (1 / len(CAUSES))

    return {model: score(incidences[model]) for model in [*models, *PEERS]}


def difference_table(by_set):
    found = {}
    for name, score in by_set.items():
        rows = np.arange(len(score["Stack"].influence))
        error = Intervals.of(rows, 0 * rows, training_ratio=4).standard_error
        gaps = {peer: score["Stack"] - score[peer] for peer in PEERS}
        found[name] = [(gap.value, error(gap)) for gap in gaps.values()]
    values, errors = np.array(list(found.values())).T
    found["**Mean**"] = zip(
        values.mean(axis=1), np.linalg.norm(errors, axis=1) / len(by_set), strict=True
    )
    cells = {name: [f"{v:+.4f} ({e:.4f})" for v, e in row] for name, row in found.items()}
    return pd.DataFrame(cells, PEERS).T.rename_axis("Data")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.causes", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=OURS)
    parser.add_argument("--sets", nargs="+", choices=SETS)
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        run_r("export", folder)
        names = tqdm(args.sets or SETS, disable=None)
        by_set = {name: scores(name, Path(folder), args.models or list(OURS)) for name in names}
    table = pd.DataFrame(by_set).map(lambda score: score.value).T
    table.loc["**Mean**"] = table.mean()
    brier = markdown(table.rename_axis("Data"), ".4f")
    if args.models or args.sets:
        print(brier)
    else:
        write_page(
            "causes", PAGE.format(brier=brier, differences=markdown(difference_table(by_set)))
        )


if __name__ == "__main__":
    main()
