# %% [markdown]
# # Small samples
#
# Ballante (2023) compares trees on the proper Bayesian bootstrap with a random survival forest and
# Cox regression, by the integrated Brier score in 5-fold cross-validation. This script repeats both
# of the source's experiments, with one function scoring every model on the same folds. Lower is
# better. The forest is scikit-survival's, which the `test` extra installs.

# %%
import os
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sksurv.ensemble import RandomSurvivalForest

import survbag as sb

small = os.environ.get("SURVBAG_VIGNETTE_SIZE") == "small"
n_simulations, n_cohorts, n_trees = (2, 2, 5) if small else (100, 20, 100)
sizes = (30, 50) if small else (30, 50, 100)
figures = Path("figures")
figures.mkdir(exist_ok=True)

# %% [markdown]
# `w` is the prior's weight; as in the source, w = 0 stands for Rubin's bootstrap. Cox has a ridge
# penalty of only 0.01, so that a fit always exists. Intervals are 95% bootstrap intervals for the
# mean over data sets, and `sd` is the spread between data sets.

# %%
preset = sb.BaggedSurvivalTrees.ballante2023
models = {
    "w = 0": preset(n_estimators=n_trees, bootstrap="rubin"),
    "w = 0.25": preset(n_estimators=n_trees),
    "w = 0.5": preset(n_estimators=n_trees, prior_weight=0.5),
    "Forest": RandomSurvivalForest(n_trees),
    "Cox": sb.Cox(penalty=0.01),
    "Kaplan-Meier": sb.KaplanMeier(),
    "Default trees": sb.BaggedSurvivalTrees(),
}


def brier(data, seed):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        result = sb.compare(models, "Surv(time, status) ~ .", data, repeats=1, random_state=seed)
    return result.scores.query("metric == 'integrated_brier'").set_index("model")["estimate"]


def mean_with_interval(scores):
    draws = np.random.default_rng(0).choice(scores.to_numpy(), (2000, len(scores))).mean(axis=1)
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
    return pd.DataFrame({"mean": scores.mean(), "lower": lower, "upper": upper})


def experiment(data_sets):
    jobs = (delayed(brier)(data, seed) for seed, data in enumerate(data_sets))
    scores = pd.DataFrame(Parallel(1 if small else -1)(jobs))[list(models)]
    tables = {
        "Brier score": mean_with_interval(scores).assign(sd=scores.std()),
        "minus the forest's": mean_with_interval(scores.sub(scores["Forest"], axis=0)),
    }
    return pd.concat(tables, axis=1)


# %% [markdown]
# ## Figure 1: the simulation
#
# Five columns, 20% of rows marked as censored, and Harden and Kropko's flexible hazard. The source
# gives its results as a figure only, and concludes that the trees beat the forest and Cox. This
# design has almost no signal, so it rewards whatever ignores the covariates: read each model
# against Kaplan-Meier, which the source leaves out.

# %%
simulate = sb.datasets.simulate_harden_kropko
results = {
    n: experiment(simulate(n, random_state=1000 * n + s).data for s in range(n_simulations))
    for n in sizes
}
print(pd.concat(results, names=["rows"]).round(4).to_string())

figure, panels = plt.subplots(
    1, len(sizes), figsize=(9, 3), sharex=True, sharey=True, layout="constrained"
)
for ax, (n_rows, table) in zip(panels, results.items(), strict=True):
    scores = table["Brier score"][::-1]
    ax.hlines(scores.index, scores["lower"], scores["upper"])
    ax.plot(scores["mean"], scores.index, "o")
    ax.set(title=f"{n_rows} rows", xlabel="Integrated Brier score")
figure.savefig(figures / "small_samples.png")

# %% [markdown]
# ## Table 1: 51 patients and 47 covariates
#
# The source's radiomic data are not public. In their place stand random cohorts of 51 patients from
# the breast cancer study nki70, each with its 5 clinical variables and 42 random genes. The cohorts
# overlap, so the intervals speak of this one study. The printed column is from other patients and
# other scoring functions: only its order can be compared.

# %%
nki = sb.datasets.load_survset("nki70")
clinical = nki[["time", "status", "Diam", "N", "ER", "Grade", "Age"]]
genes = nki.drop(columns=clinical.columns)
table = experiment(
    clinical.join(genes.sample(42, axis=1, random_state=seed)).sample(51, random_state=seed)
    for seed in range(n_cohorts)
)
printed = {"w = 0": 0.0976, "w = 0.25": 0.2681, "w = 0.5": 0.3000, "Forest": 0.2029}
table["printed", "mean"] = pd.Series(printed)
print(table.round(4).to_string(na_rep=""))
