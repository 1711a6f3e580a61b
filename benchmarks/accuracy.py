"""Default models against their peers on public data. With no selection, rewrite the page."""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Memory, parallel_config
from scipy import stats
from tqdm import tqdm

import survbag as sb
from benchmarks import peers
from benchmarks.pages import markdown, write_page

SETS = {
    "Large": [
        *("support2", "rhc", "rott2", "Framingham", "smarto"),
        *("Dialysis", "UnempDur", "dataDIVAT1", "hdfail"),
    ],
    "Large, unseen": ["flchain", "nwtco", "prostateSurvival", "Aids2", "divorce", "scania"],
    "Clinical": [
        *("GBSG2", "whas500", "veteran", "pbc", "cancer", "colon"),
        *("nki70", "Melanoma", "prostate", "TRACE", "ova", "cost"),
    ],
    "Wide": ["DLBCL", "NSBCD", "MCLcleaned"],
    "Small, unseen": [
        *("e1684", "Z243", "phpl04K8a", "d.oropha.rec", "LeukSurv", "rdata", "Bergamaschi"),
    ],
}
GROUP = {name: group for group, names in SETS.items() for name in names}
# Other models' predictions, and what is known only after the start.
DROPPED = {
    "support2": ["sfdm2", "surv2m", "surv6m", "adlp", "adls"],
    "rhc": ["surv2md1", "adld3p"],
    "flchain": ["chapter"],
}
MOST_ROWS = dict.fromkeys(GROUP, 6000) | {"hdfail": 12000}  # hdfail has few events
OURS = {
    "Hazard": sb.HazardDSA(),
    "DSA": sb.SurvivalDSA(),
    "Trees": sb.BaggedSurvivalTrees(),
    "Stack": sb.SurvivalStack(),
    "Cox": sb.Cox(),
}
PEERS = ["LightGBM", "xgboost", "mgcv", "CV Cox", "Forest"]
METRICS = ["gain", "concordance", "integrated_brier"]
PAGE = """# Accuracy on public data

    python -m benchmarks.accuracy

rewrites this page, with the `benchmarks` extra in the environment of `environment.yml`; `--help`
tells how to print a part of it. The data come from SurvSet. The unseen sets had no part in choosing
any default. Our models are untuned, and all are scored by `compare` on the same folds, up to the
80th percentile of follow-up: one 3-fold split of the large sets, and 3 repeats of 5 folds otherwise.

Large sets are sampled down to 6,000 rows, or 12,000 for hdfail. Left out are {dropped}.

| Column | Model (`benchmarks/peers.py`) |
|---|---|
| Hazard, DSA, Trees, Stack, Cox | `HazardDSA()`, `SurvivalDSA()`, `BaggedSurvivalTrees()`, `SurvivalStack()`, `Cox()` |
| LightGBM | A Poisson model of 8 periods, as the mean of five early-stopped fits |
| xgboost | Cox's loss, as the mean of five early-stopped fits |
| mgcv | R's additive Cox model, with a penalised spline for each number if there are 8 rows for each; not on wide sets |
| CV Cox | scikit-survival's ridge Cox, tuned by 3-fold cross-validation; not on large sets |
| Forest | scikit-survival's random survival forest, of 100 trees with leaves of 15; not on large sets |

## Against the best peer

Each figure is a mean difference in thousandths, with a 95% interval that pairs the models by data
set. The peer is the one with the best mean in that row. Above 0, ours is better.

{differences}

## Integrated gain

The share of Kaplan-Meier's integrated Brier score that a model removes. Higher is better.

{gain}

## Harrell's concordance

{concordance}

## Integrated Brier score

Lower is better. These are means over each group's sets.

{brier}
"""  # noqa: E501


def load(name):
    data = sb.datasets.load_survset(name).drop(columns=DROPPED.get(name, []))
    if len(data) > MOST_ROWS[name]:
        data = data.sample(MOST_ROWS[name], random_state=0)
    return data.reset_index(drop=True)


def make(model, group):
    """Give the model, or None where it cannot run in reasonable time."""
    large, wide = group.startswith("Large"), group == "Wide"
    others = {
        "LightGBM": peers.PoissonLightGBM(),
        "xgboost": peers.CoxXGBoost(),
        "mgcv": None if wide else peers.AdditiveCox(),
        "CV Cox": None if large else peers.tuned_ridge(wide),
        "Forest": None if large else peers.forest(),
    }
    return (OURS | others)[model]


def scores(name, estimator, n_jobs=None):
    """Score one model. The seed gives every model the same folds."""
    data, large = load(name), GROUP[name].startswith("Large")
    # The peers hold Python's lock, so threads would use one core.
    with parallel_config(backend="loky"), warnings.catch_warnings(action="ignore"):
        result = sb.compare(
            {"model": estimator},
            "Surv(time, status) ~ .",
            data,
            times=[data["time"].quantile(0.8)],
            cv=3 if large else 5,
            repeats=1 if large else 3,
            censoring="km",
            random_state=1,
            n_jobs=n_jobs,
        )
    found = result.scores.query("model == 'model'").set_index("metric")["estimate"]
    return found.rename({"gain": "", "integrated_gain": "gain"})[list(METRICS)]


def cell(name, model, n_jobs):
    estimator = make(model, GROUP[name])
    return pd.Series(np.nan, METRICS) if estimator is None else scores(name, estimator, n_jobs)


def means(table):
    return table.groupby(GROUP, sort=False).mean()


def with_means(table):
    blocks = []
    for group, own in table.groupby(GROUP, sort=False):
        blocks += [own, own.mean().to_frame(f"**Mean, {group.lower()}**").T]
    return pd.concat(blocks).rename_axis("Data")


def differences(tables):
    rows = {}
    for metric in ("gain", "concordance"):
        for group, table in tables[metric].groupby(GROUP, sort=False):
            best = table[PEERS].mean().idxmax()
            gaps = 1000 * table[list(OURS)].sub(table[best], axis=0)
            reach = stats.t.ppf(0.975, len(gaps) - 1) * gaps.sem()
            rows[metric.capitalize(), group, best] = {
                model: f"{mean:+.1f} ({mean - reach[model]:+.1f} to {mean + reach[model]:+.1f})"
                for model, mean in gaps.mean().items()
            }
    return pd.DataFrame(rows).T.rename_axis(["Score", "Sets", "Peer"])


def show(table):
    return markdown(table, ".4f").replace("nan", "")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=[*OURS, *PEERS])
    parser.add_argument("--groups", nargs="+", choices=SETS)
    parser.add_argument("--jobs", type=int, help="fits at once; by default one a core")
    parser.add_argument("--keep", metavar="FOLDER", help="keep scores there, to resume a run")
    args = parser.parse_args()
    models = args.models or [*OURS, *PEERS]
    names = [name for group in args.groups or SETS for name in SETS[group]]
    kept = {
        model: Memory(args.keep and f"{args.keep}/{model}", verbose=0).cache(
            cell, ignore=["n_jobs"]
        )
        for model in models
    }
    cells = [(name, model) for model in models for name in names]
    found = pd.DataFrame({key: kept[key[1]](*key, args.jobs) for key in tqdm(cells, disable=None)})
    tables = {metric: found.loc[metric].unstack().loc[names, models] for metric in METRICS}
    texts = {
        "gain": show(with_means(tables["gain"])),
        "concordance": show(with_means(tables["concordance"])),
        "brier": show(means(tables["integrated_brier"]).rename_axis("Sets")),
    }
    if args.models or args.groups:
        print(*(f"{metric}\n\n{text}" for metric, text in texts.items()), sep="\n\n")
        return
    dropped = "; ".join(f"{', '.join(columns)} from {name}" for name, columns in DROPPED.items())
    page = PAGE.format(dropped=dropped, differences=markdown(differences(tables)), **texts)
    write_page("accuracy", page)


if __name__ == "__main__":
    main()
