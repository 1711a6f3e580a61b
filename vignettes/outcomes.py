# %% [markdown]
# # Competing risks, delayed entry and covariates that change
#
# Three Mayo Clinic cohorts, from R's survival package, in which the usual analysis goes wrong.
# [The guide](../outcomes.md) has the rules.

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import survbag as sb

small = os.environ.get("SURVBAG_VIGNETTE_SIZE") == "small"
folds = {"cv": 2 if small else 5, "repeats": 1, "random_state": 1}
models = {"Cox": sb.Cox()}
if not small:
    models |= {"D/S/A": sb.HazardDSA(), "Trees": sb.BaggedSurvivalTrees()}


def read(name):
    return pd.read_csv(f"data/{name}.csv", comment="#")


# %% [markdown]
# ## Competing risks: mgus2
#
# 1,384 people with a monoclonal gammopathy (Kyle et al. 2002) were followed until it progressed to
# a cancer, or they died. Most died first. Treating their deaths as censoring asks what would happen
# if nobody could die, and doubles the risk.

# %%
mgus = read("mgus2")
outcome = 'Surv(time / 12, outcome, censored = "alive")'
right = sb.KaplanMeier().fit(f"{outcome} ~ 1", mgus)
wrong = sb.KaplanMeier().fit('Surv(time / 12, outcome == "progression") ~ 1', mgus)

anyone = mgus.head(1)
risks = {
    "Aalen-Johansen": right.predict_incidence(anyone, [10, 20], cause="progression"),
    "Deaths as censoring": 1 - wrong.predict_survival(anyone, [10, 20]),
}
print(pd.concat(risks).droplevel(1).round(3))

# %% [markdown]
# A model is fitted to each cause in turn. Age tells who dies, and the size of the monoclonal
# spike who progresses.

# %%
cox = sb.Cox().fit(f"{outcome} ~ .", mgus)
print(cox.importance().round(2))

# %% [markdown]
# Age raises the hazard of progression a little, yet lowers the risk, because the old die first.

# %%
figure, (left, other) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
cox.plot_incidence(mgus, ax=left)
drawn = cox.plot_partial_dependence(mgus, "age", other, times=[10, 20], cause="progression")

# %% [markdown]
# `compare` scores the predicted incidence of one cause, on rows that the models have not seen.

# %%
result = sb.compare(models, f"{outcome} ~ .", mgus, cause="progression", times=[10], **folds)
print(result)

# %% [markdown]
# ## Delayed entry: myeloma
#
# Of 3,882 patients with myeloma (Kyle 1997), many were diagnosed elsewhere, and came to the clinic
# later. They could not have died before they came. Ignoring that adds eight months to the median.

# %%
myeloma = read("myeloma")
right = sb.KaplanMeier().fit("Surv(entry, futime, death) ~ 1", myeloma)
wrong = sb.KaplanMeier().fit("Surv(futime, death) ~ 1", myeloma)

anyone = myeloma.head(1)
print("Median, in days:", right.predict_median(anyone), "against", wrong.predict_median(anyone))

# %% [markdown]
# `given` predicts for someone who has survived so far: here, to five years from diagnosis, for
# patients who have lived 0, 1 and 3 years, and were diagnosed in 1990.

# %%
fit = sb.Cox().fit("Surv(entry / 365.25, futime / 365.25, death) ~ year", myeloma)
patients = pd.DataFrame({"year": 90, "lived": [0, 1, 3]}).set_index("lived", drop=False)
print(fit.predict_survival(patients, times=[5], given=patients["lived"]).round(2))

# %% [markdown]
# ## Covariates that change: pbcseq
#
# 312 patients with primary biliary cholangitis had blood tests at each visit (Murtaugh et al.
# 1994). Each visit starts a row, which the next one stops. Only the last row holds the death or
# the transplant.

# %%
visits = read("pbcseq")
following = visits.groupby("id")["day"].shift(-1)
history = visits.drop(columns=["day", "futime", "status"]).assign(
    start=visits["day"] / 365.25,
    stop=following.fillna(visits["futime"]) / 365.25,
    end=np.array(["alive", "transplant", "death"])[visits["status"].where(following.isna(), 0)],
)
outcome = 'Surv(start, stop, end, censored = "alive")'
terms = "age + edema + log(bili) + albumin + log(protime)"
print(sb.Cox(0).fit(f"{outcome} ~ {terms}", history, groups="id").summary(cause="death"))

# %% [markdown]
# Those hazard ratios are for the current values. They give no forecast, as the values will change.
# For that we stop the clock at each of several landmarks, keep what was known then, and learn what
# followed.

# %%
table = sb.landmarks(history, outcome, times=range(7), groups="id")
print(table.head(4).round(2).to_string())

# %%
formula = f"Surv(time, status) ~ landmark + {terms}"
result = sb.compare(models, formula, table, groups="id", cause="death", times=[3], **folds)
print(result)

# %% [markdown]
# The forecast can now follow a patient from visit to visit.

# %%
fit = sb.Cox().fit(formula, table, groups="id")
patient = table[table["id"] == 2].set_index("landmark", drop=False)
ax = fit.plot_incidence(patient[::2], cause="death")
ax = ax.set(xlim=(0, 6), xlabel="Years from the landmark")
