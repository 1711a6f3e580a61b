# ruff: noqa: F821, B018  (R cells define some names; a cell shows its last value)

# %% [markdown]
# # R and Python together, and moving from R's DSA
#
# This notebook runs R and Python in one process. It fits a model in Python to data from R, with a
# censoring model from R; checks the weights in plain R; and hands the predictions back to be
# scored. It needs the environment of `environment.yml`.

# %%
# %load_ext rpy2.ipython

# %%
import os

import numpy as np
import pandas as pd

import survbag as sb

small = os.environ.get("SURVBAG_VIGNETTE_SIZE") == "small"

# %% [markdown]
# ## Data from R
#
# The Mayo Clinic's trial in primary biliary cirrhosis, with its factors and missing values. A
# third of the patients are set aside.

# %% magic_args="-o train -o test" language="R"
# library(survival)
# trial <- subset(pbc, !is.na(trt), c(time, status, age, sex, edema, bili, albumin, chol, stage))
# trial <- transform(trial, years = time / 365.25, dead = status == 2, stage = factor(stage))
# train <- trial[seq_len(nrow(trial)) %% 3 != 0, ]
# test <- trial[seq_len(nrow(trial)) %% 3 == 0, ]

# %% [markdown]
# ## A fit in Python, with R's Cox model for censoring
#
# The censoring model is refitted in R for every fold and resample.

# %%
formula = "Surv(years, dead) ~ age + sex + edema + log(bili) + albumin + chol + stage"
censoring = sb.CoxCensoring("~ age + albumin")
fit = sb.SurvivalDSA(
    maxsize=5, censoring=censoring, n_estimators=5 if small else 100, random_state=1
).fit(formula, train)
fit.summary()

# %%
report = sb.censoring_diagnostics(formula, train, censoring=censoring)
report.plot()
weights = report.weights

# %% [markdown]
# ## The same weights in plain R
#
# Whole-number times put each death just before the censorings tied with it.

# %% magic_args="-i weights" language="R"
# train$tick <- 2 * rank(train$years, ties.method = "min") - train$dead
# leaving <- coxph(Surv(tick, !dead) ~ age + albumin, train, ties = "breslow")
# difference <- max(abs(weights - train$dead * exp(predict(leaving, type = "expected"))))
# stopifnot(difference < 1e-8)
# difference

# %% [markdown]
# ## Predictions back in R
#
# `predict` is a risk score, like the linear predictor of `coxph`.

# %%
risk = fit.predict(test)

# %% magic_args="-i risk" language="R"
# cox <- coxph(Surv(years, dead) ~ age + sex + edema + log(bili) + albumin + stage, train)
# held_out <- function(risk) concordance(Surv(years, dead) ~ risk, test, reverse = TRUE)$concordance
# c(dsa = held_out(as.vector(risk)), cox = held_out(predict(cox, test)))

# %% [markdown]
# ## When the censoring model matters
#
# In this simulation the patients who would live longest are the likeliest to leave. The table
# gives each kind of weight's error in the mean of min(T, 1.5), against the uncensored data.


# %%
def errors(seed, n=500, horizon=1.5):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, n)
    death, leaving = rng.exponential(np.exp(1.5 * x)), rng.exponential(2.5 * np.exp(-1.5 * x))
    y = sb.Surv(np.minimum(death, leaving), death <= leaving)
    restricted, truth = np.minimum(y["time"], horizon), np.minimum(death, horizon).mean()
    for name in ("km", "cox", "hare"):
        weights = sb.ipcw(y, x[:, None], censoring=name, horizon=horizon)
        yield np.average(restricted, weights=weights) - truth


runs = [list(errors(seed)) for seed in range(4 if small else 100)]
pd.DataFrame(runs, columns=["Kaplan-Meier", "Cox", "hare"]).agg(["mean", "sem"]).round(3)

# %% [markdown]
# ## Moving from R's DSA
#
# The search limits keep their names. The formula changes its meaning: DSA's right side is the part
# forced into every model, and the other columns are the candidates. Here the right side lists the
# candidates, and `force` names what is kept. This call to DSA,
#
# ```r
# DSA(albumin ~ age, data = train[c("albumin", "age", "bili", "edema")],
#     maxsize = 4, maxorderint = 2, maxsumofpow = 2, vfold = 5)
# ```
#
# becomes

# %%
model = sb.DSARegressor(
    maxsize=4, maxorderint=2, maxsumofpow=2, force=["age"], cv=5, random_state=1
).fit("albumin ~ age + bili + edema", train)
model.coef_

# %% [markdown]
# To stay in R, use the R package, which calls the same code:
#
# ```r
# library(survbag)
# model <- dsa_regression(albumin ~ age + bili + edema, train,
#   maxsize = 4, maxorderint = 2, maxsumofpow = 2, force = "age", cv = 5, random_state = 1)
# coef(model)
# as_r_function(model)  # the polynomial, needing no Python
# ```
