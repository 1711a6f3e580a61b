# %% [markdown]
# # Should each resample refit the censoring model?
#
# Sinisi, Neugebauer and van der Laan (2005) recommend refitting it, estimate it only once in their
# own analyses, and leave the effect to be studied. This simulation does so. It needs R.
#
# There are 200 rows and five columns. The hazard of death has two main effects and an interaction.
# Censoring, of about 40% of the rows, is either independent of the columns or depends on two of
# them. Each data set is fitted with and without refitting, on the same folds.

# %%
import os
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import survbag as sb

small = os.environ.get("SURVBAG_VIGNETTE_SIZE") == "small"
n_data_sets, n_resamples = (1, 2) if small else (40, 20)
HORIZON = 1.0


def death_rate(X):
    return np.exp(X[:, 0] - X[:, 1] / 2 + X[:, 0] * X[:, 2])


def errors(dependence, seed):
    rng = np.random.default_rng(seed)
    X, new = rng.uniform(-1, 1, (200, 5)), rng.uniform(-1, 1, (2000, 5))
    death = rng.exponential(1 / death_rate(X))
    leaving = rng.exponential(1.5 * np.exp(dependence * (X[:, 0] + X[:, 3])))
    y = sb.Surv(np.minimum(death, leaving), death <= leaving)
    truth = -np.expm1(-HORIZON * death_rate(new)) / death_rate(new)
    settings = {"horizon": HORIZON, "cv": 3, "n_estimators": n_resamples, "random_state": seed}
    rows = []
    for loss in ("ipcw", "doubly_robust"):
        for censoring in ("km", "cox", "hare"):
            row = {"censoring": "dependent" if dependence else "independent"}
            row |= {"loss": loss, "model": censoring}
            for name, refit in {"once": False, "refitted": True}.items():
                model = sb.SurvivalDSA(5, loss=loss, censoring=censoring, refit_censoring=refit)
                # hare falls back to Kaplan-Meier on some resamples: that is part of the method.
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    model.set_params(**settings).fit(X, y)
                row[name] = np.mean((model.predict_time(new) - truth) ** 2) / truth.var()
            rows.append(row)
    return pd.DataFrame(rows)


cases = [(dependence, seed) for dependence in (0, 0.75) for seed in range(n_data_sets)]
results = pd.concat(Parallel(1 if small else -1)(delayed(errors)(*case) for case in cases))

# %% [markdown]
# The error is the mean squared distance from the true restricted mean, as a percentage of that of
# the best constant. A negative change favours refitting, and `se` is its Monte Carlo error.

# %%
results["change"] = results["refitted"] - results["once"]
cells = results.groupby(["censoring", "loss", "model"], sort=False)
print((100 * cells.mean().assign(se=cells["change"].sem())).round(2).to_string())

# %% [markdown]
# ## The answer
#
# Refitting hardly matters. Ten of the twelve changes are within one and a half standard errors
# of 0. The other two are hare's, at two standard errors each: its error falls by 6% under the
# inverse-weighted loss, and rises as much under the doubly robust one. The choice of loss moves the
# error more, by a tenth to over two fifths. So by default the censoring model is refitted only
# under the inverse-weighted loss. Under the doubly robust one, in which errors of G cancel to first
# order, it would only make each resample read the rows anew.
