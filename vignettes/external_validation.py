# %% [markdown]
# # From a fitted model to a journal's tables
#
# McLernon et al. (2023, *Ann Intern Med* 176:105) show how to report a prognostic model. They
# develop two Cox models of recurrence-free survival on 2,982 women with breast cancer in Rotterdam,
# and validate them on 686 in a German trial. Here is their analysis, with survbag's own models
# beside theirs. [The guide](../validation.md) has the rules.

# %%
import os

import numpy as np
import pandas as pd

import survbag as sb

small = os.environ.get("SURVBAG_VIGNETTE_SIZE") == "small"

rotterdam = pd.read_csv("data/rotterdam.csv", comment="#")
rotterdam["days"] = rotterdam["rtime"].where(rotterdam["recur"] == 1, rotterdam["dtime"])
rotterdam["status"] = rotterdam["recur"] | rotterdam["death"]

gbsg = pd.read_csv("data/gbsg.csv", comment="#").rename(columns={"rfstime": "days"})
gbsg["size"] = pd.cut(gbsg["size"], [0, 20, 50, np.inf], labels=["<=20", "20-50", ">50"])
gbsg["therapy"] = gbsg["hormon"].map({0: "No tamoxifen", 1: "Tamoxifen"})

for cohort in (rotterdam, gbsg):
    cohort["years"] = (cohort["days"] / 365.25).clip(upper=5)
    cohort["event"] = (cohort["status"] == 1) & (cohort["days"] / 365.25 <= 5)

# %% [markdown]
# ## Develop
#
# They cap the number of nodes and the progesterone receptor (pgr) at their 99th percentiles, and
# choose the knots of a spline for each. Our models get the same four variables as they come.

# %%
basic = "Surv(years, event) ~ size + I(grade == 3) + rcs(pmin(nodes, 19), c(0, 1, 9))"
with_pgr = basic + " + rcs(pmin(pgr, 1347.85), c(0, 41, 486))"
raw = "Surv(years, event) ~ size + I(grade == 3) + nodes + pgr"

fits = {
    "Basic": sb.Cox(0).fit(basic, rotterdam),
    "With pgr": sb.Cox(0).fit(with_pgr, rotterdam),
}
if not small:
    fits["D/S/A"] = sb.HazardDSA(random_state=1).fit(raw, rotterdam)
    fits["Trees"] = sb.BaggedSurvivalTrees(random_state=1).fit(raw, rotterdam)

# %% [markdown]
# A model flatters itself on its own data. `instability` refits it on bootstraps, and so corrects
# the concordance for optimism; the paper's are 0.002 lower, at 0.678 and 0.684.

# %%
options = {"time": 4.99, "n_refits": 20 if small else 200, "censoring": "km", "random_state": 1}
for name, formula in (("Basic", basic), ("With pgr", with_pgr)):
    scores = sb.instability(sb.Cox(0), formula, rotterdam, **options).scores
    own = scores.set_index("metric").loc["concordance"]
    print(f"{name}: apparent {own['apparent']:.3f}, corrected {own['corrected']:.3f}")

# %% [markdown]
# ## Validate
#
# `validate` scores the fits as they are. Like the paper, it here makes up for censoring by
# Kaplan-Meier, and scores just before follow-up closes at 5 years.

# %%
result = sb.validate(fits, gbsg, times=4.99, censoring="km")
print(result)

# %% [markdown]
# The published figures are in the first two columns. The scaled Brier score is our `gain`, and net
# benefit is that of treating the women whose risk is 23% or more.

# %%
published = pd.DataFrame(
    {
        "concordance": [0.652, 0.675],
        "uno_concordance": [0.635, 0.657],
        "auc": [0.677, 0.701],
        "brier": [0.225, 0.217],
        "gain": [0.101, 0.130],
        "observed_expected": [1.02, 0.99],
        "calibration_slope": [1.056, 1.144],
        "ici": [0.030, np.nan],
        "net benefit": [0.362, 0.359],
    },
    ["Paper: basic", "Paper: pgr"],
)
ours = result.scores.pivot(index="model", columns="metric", values="estimate").loc[list(fits)]
ours["net benefit"] = result.decisions(0.23).set_index("model")["estimate"]
print(pd.concat([published, ours[published.columns]]).T.round(3).to_string())

# %% [markdown]
# One slope differs in its last digit, as the paper breaks ties by Efron's rule and the metric by
# Breslow's. Our models, given no knots or caps, do about as well as their second.
#
# The smooth curve shows where the risks are off.

# %%
drawn = result.plot_calibration_curve(model="With pgr")

# %% [markdown]
# Nearly every woman in this trial has a risk above 23%, so at that threshold no model does better
# than treating them all. The models help at higher ones.

# %%
print(result.decisions([0.23, 0.5], reference="Treat all").round(3).to_string(index=False))
drawn = result.plot_decision_curves()

# %% [markdown]
# Good calibration overall can hide errors that cancel. The models know nothing of tamoxifen, and
# overstate the risk of the women who took it.

# %%
drawn = result.plot_subgroups("therapy", "observed_expected")

# %% [markdown]
# ## Update, explain and publish
#
# `recalibrate` makes a new model with this cohort's baseline and, if asked, its slope. That model
# would need a further cohort to validate it.

# %%
updated = fits["With pgr"].recalibrate(gbsg, slope=True)
print(updated.slopes_.round(3))

# %% [markdown]
# `explain` divides one woman's risk among her variables.

# %%
drawn = fits["With pgr"].explain(gbsg.iloc[[1]], time=5).plot()

# %% [markdown]
# `equation` prints all that a reader needs to compute the risk. Whoever does so can pass their
# table of risks to `validate`, in place of a fit.

# %%
print(fits["With pgr"].equation(times=5))
