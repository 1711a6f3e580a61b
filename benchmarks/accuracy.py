"""Default models against penalised Cox, a random survival forest and gradient boosting."""

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from tqdm import tqdm

import survbag as sb
from benchmarks.pages import markdown, write_page

SETS = {
    "Clinical": [
        *("GBSG2", "whas500", "veteran", "pbc", "cancer", "colon"),
        *("nki70", "Melanoma", "prostate", "TRACE", "ova", "cost"),
    ],
    "Wide": ["DLBCL", "NSBCD", "MCLcleaned"],
    "Other": ["e1684", "Z243", "phpl04K8a", "d.oropha.rec", "LeukSurv", "rdata", "Bergamaschi"],
}
REPEATS = 3
PAGE = """# Accuracy on public data

Every model has its default settings, and is scored by `compare` on the same {repeats} repeats of
5-fold cross-validation. The data come from SurvSet. The clinical and wide sets guided the choice
of defaults; the others did not.

    python -m benchmarks.accuracy

| Column | Model |
|---|---|
| DSA, Trees, Stack, Cox | `SurvivalDSA()`, `BaggedSurvivalTrees()`, `SurvivalStack()`, `Cox()` |
| CV Cox | scikit-survival's ridge Cox on standardised columns, tuned by 3-fold cross-validation |
| Forest | scikit-survival's random survival forest: 100 trees, leaves of 15 |
| Boosting | scikit-survival's gradient boosting: 100 trees of depth 3, rate 0.05, subsamples of half the rows, splits among the root of the number of columns |

## Harrell's concordance

Higher is better.

{concordance}

## Integrated Brier score

Lower is better. It runs to about the 80th percentile of follow-up.

{brier}
"""  # noqa: E501


def ours():
    return {
        "DSA": sb.SurvivalDSA(),
        "Trees": sb.BaggedSurvivalTrees(),
        "Stack": sb.SurvivalStack(),
        "Cox": sb.Cox(),
    }


def peers(name):
    # A full rotation leaves ridge regression as it is, and makes it feasible on wide data.
    ridge = make_pipeline(StandardScaler(), PCA(), CoxPHSurvivalAnalysis(ties="efron"))
    # On wide data, light penalties overflow scikit-survival's baseline hazard.
    least = 2 if name in SETS["Wide"] else 0
    penalties = {"coxphsurvivalanalysis__alpha": np.logspace(least, least + 5, 6)}
    return {
        "CV Cox": GridSearchCV(ridge, penalties, cv=3),
        "Forest": RandomSurvivalForest(min_samples_leaf=15),
        "Boosting": GradientBoostingSurvivalAnalysis(
            learning_rate=0.05, subsample=0.5, max_features="sqrt"
        ),
    }


def scores(name, models):
    data = sb.datasets.load_survset(name)
    # The peers hold Python's lock, so threads would use one core.
    with parallel_config(backend="loky"):
        result = sb.compare(
            models,
            "Surv(time, status) ~ .",
            data,
            times=[data["time"].quantile(0.8)],
            repeats=REPEATS,
            censoring="km",
            random_state=1,
        )
    wanted = result.scores.query("metric in ['concordance', 'integrated_brier']")
    return wanted.set_index(["metric", "model"])["estimate"]


def with_means(table):
    blocks = []
    for group, names in SETS.items():
        mean = table.loc[names].mean().rename(f"**Mean, {group.lower()}**")
        blocks += [table.loc[names], mean.to_frame().T]
    return pd.concat(blocks).rename_axis("Data")


def main():
    names = [name for group in SETS.values() for name in group]
    table = pd.DataFrame({name: scores(name, ours() | peers(name)) for name in tqdm(names)}).T
    models = ours() | peers(None)
    concordance = markdown(with_means(table["concordance"][list(models)]), ".3f")
    brier = markdown(with_means(table["integrated_brier"][list(models)]), ".4f")
    write_page("accuracy", PAGE.format(repeats=REPEATS, concordance=concordance, brier=brier))


if __name__ == "__main__":
    main()
