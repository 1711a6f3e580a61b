# %% [markdown]
# # Getting started
#
# From an untidy clinical table to a validated, saved model. The data are the German Breast Cancer
# Study Group's trial of 686 women (Schumacher et al. 1994), from the `data` extra.

# %%
import os

import numpy as np

import survbag as sb

small = os.environ.get("SURVBAG_VIGNETTE_SIZE") == "small"
n_estimators = 5 if small else 100

# %% [markdown]
# ## An untidy table
#
# We first make the table look as such tables do: a text outcome, names with spaces, an identifier,
# missing values, a lab result typed as text, and a patient with no follow-up.

# %%
trial = sb.datasets.load_survset("GBSG2")
trial = trial.rename(columns={"time": "days", "tsize": "tumour size", "pnodes": "nodes"})
trial["outcome"] = np.where(trial.pop("status"), "recurrence", "censored")
trial["patient"] = [f"P{row:03}" for row in trial.index]
trial["progrec"] = trial["progrec"].map("{:g}".format).replace("0", "<1")
trial.loc[::15, "tumour size"] = np.nan
trial.loc[7, "days"] = np.nan
print(trial.head(3).to_string())

# %% [markdown]
# survbag takes what is unambiguous as it is, and says what to do about the rest.

# %%
formula = 'Surv(days / 365.25, outcome == "recurrence") ~ . - patient'


def try_to_fit():
    try:
        sb.KaplanMeier().fit(formula, trial)
    except ValueError as error:
        print(error)


try_to_fit()
trial = trial.dropna(subset="days")
try_to_fit()
trial["progrec"] = trial["progrec"].replace("<1", "0.5").astype(float)

# %% [markdown]
# ## A model
#
# The right side of the formula lists candidates. The search picks their bends and products, and
# `force` keeps the treatment in every model.

# %%
model = sb.SurvivalDSA(force=["horTh"], n_estimators=n_estimators, random_state=1)
print(model.fit(formula, trial).summary())

# %%
curves = model.plot_importance_curves()

# %% [markdown]
# ## Is it any good?
#
# `compare` repeats each whole procedure inside cross-validation, and scores it on rows that it has
# not seen.

# %%
models = {
    "D/S/A": model,
    "Trees": sb.BaggedSurvivalTrees(n_estimators=n_estimators),
    "Cox": sb.Cox(),
}
result = sb.compare(models, formula, trial, times=[2, 5], repeats=1 if small else 3, random_state=1)
print(result.summary(reference="Cox"))

# %%
calibration = result.plot_calibration(time=5)

# %%
groups = result.plot_risk_groups("D/S/A")

# %% [markdown]
# ## Save, load and predict
#
# The file holds no patient's covariates, and opening it runs no code.

# %%
model.save("recurrence.survbag")
loaded = sb.load("recurrence.survbag")
new = trial.head(3)
predictions = loaded.predict_survival(new, times=[1, 3, 5])
print(predictions.assign(restricted_mean=loaded.predict_time(new)).round(2))
