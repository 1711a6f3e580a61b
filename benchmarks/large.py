"""Default models against LightGBM on large sets. With no selection, rewrite the page."""

import argparse

import pandas as pd
from tqdm import tqdm

import survbag as sb
from benchmarks.pages import markdown, write_page
from benchmarks.peers import PoissonLightGBM

SETS = [
    *("support2", "rhc", "rott2", "Framingham", "smarto"),
    *("Dialysis", "UnempDur", "dataDIVAT1", "hdfail"),
]
DROPPED = {
    "support2": ["sfdm2", "surv2m", "surv6m", "adlp", "adls"],
    "rhc": ["surv2md1", "adld3p"],
}
MOST_ROWS = dict.fromkeys(SETS, 6000) | {"hdfail": 12000}  # hdfail has few events
MODELS = {
    "Cox": sb.Cox(),
    "LightGBM": PoissonLightGBM(),
    "DSA": sb.SurvivalDSA(),
    "Trees": sb.BaggedSurvivalTrees(),
}
PAGE = """# Accuracy on large sets

    python -m benchmarks.large

rewrites this page, with the `benchmarks` extra; `--help` tells how to print a part of it. The data
come from SurvSet, sampled down to 6,000 rows, or 12,000 for hdfail. Other models' predictions and
scores of daily function are left out: {dropped}. All models are scored by
`compare` on the same single 3-fold split.

| Column | Model |
|---|---|
| Cox, DSA, Trees | `Cox()`, `SurvivalDSA()`, `BaggedSurvivalTrees()` |
| LightGBM | A Poisson model of 8 periods, as the mean of five early-stopped fits (`benchmarks/peers.py`) |

## Integrated gain

The share of Kaplan-Meier's integrated Brier score that a model removes, up to the 80th percentile
of follow-up. Higher is better.

{gain}

## Harrell's concordance

{concordance}
"""  # noqa: E501


def load(name):
    data = sb.datasets.load_survset(name).drop(columns=DROPPED.get(name, []))
    if len(data) > MOST_ROWS[name]:
        data = data.sample(MOST_ROWS[name], random_state=0)
    return data.reset_index(drop=True)


def scores(name, models, n_jobs=None):
    data = load(name)
    result = sb.compare(
        models,
        "Surv(time, status) ~ .",
        data,
        times=[data["time"].quantile(0.8)],
        cv=3,
        repeats=1,
        censoring="km",
        random_state=1,
        n_jobs=n_jobs,
    )
    by_metric = result.scores.set_index(["metric", "model"])["estimate"].sort_index()
    brier = by_metric["integrated_brier"]
    found = {"gain": 1 - brier / brier["Kaplan-Meier"], "concordance": by_metric["concordance"]}
    return pd.concat({metric: values[list(models)] for metric, values in found.items()})


def with_mean(table):
    return pd.concat([table, table.mean().to_frame("**Mean**").T]).rename_axis("Data")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS)
    parser.add_argument("--sets", nargs="+", choices=SETS)
    parser.add_argument("--jobs", type=int, help="fits at once; by default one a core")
    args = parser.parse_args()
    models = {name: MODELS[name] for name in args.models or MODELS}
    names = tqdm(args.sets or SETS, disable=None)
    table = pd.DataFrame({name: scores(name, models, args.jobs) for name in names}).T
    gain, concordance = (markdown(with_mean(table[m]), ".4f") for m in ("gain", "concordance"))
    if args.models or args.sets:
        print("Integrated gain", gain, "Concordance", concordance, sep="\n\n")
        return
    dropped = "; ".join(f"{', '.join(columns)} from {name}" for name, columns in DROPPED.items())
    write_page("large", PAGE.format(dropped=dropped, gain=gain, concordance=concordance))


if __name__ == "__main__":
    main()
