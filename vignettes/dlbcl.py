# %% [markdown]
# # The DLBCL analysis
#
# Sinisi, Neugebauer and van der Laan (2005) predict the survival of 240 lymphoma patients from
# 7,399 genes (Rosenwald et al. 2002). This script repeats their analysis from the full data, prints
# our figures beside theirs, and saves its plots in `figures/`. It needs the `data` extra.

# %%
import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import survbag as sb

small = os.environ.get("SURVBAG_VIGNETTE_SIZE") == "small"
here = Path(globals().get("__file__", "notebook")).parent
printed_genes = pd.read_csv(here / "printed/dlbcl_genes.csv", comment="#", index_col="gene")
printed_risks = pd.read_csv(here / "printed/dlbcl_risks.csv", comment="#", index_col=[0, 1])
figures = Path("figures")
figures.mkdir(exist_ok=True)
formula = "Surv(time, status) ~ ."


def show(title, **tables):
    print(f"\n{title}\n{pd.concat(tables, axis=1).to_string()}")


# %% [markdown]
# ## Table 4: screening
#
# One Cox model a gene, with Benjamini and Hochberg's adjustment. The genes under 0.05 become W1,
# W2, ... in order of their p-values.

# %%
everything = sb.datasets.load_dlbcl(genes="all")
screened = sb.cox_screen(formula, everything).sort_values("p").query("p_adjusted < 0.05")
names = [f"W{rank}" for rank in range(1, len(screened) + 1)]
data = everything[["time", "status", *screened.index]].set_axis(["time", "status", *names], axis=1)

adjusted = screened["p_adjusted"].set_axis(names).round(4)
show("Table 4, every tenth gene", ours=adjusted[::10], printed=printed_genes["p_adjusted"][::10])
print(f"{(adjusted == printed_genes['p_adjusted']).sum()} of {len(names)} agree to the last digit")

# %% [markdown]
# ## Table 5: the unbagged risks

# %%
unbagged = sb.SurvivalDSA.sinisi2005(bootstrap=None).fit(formula, data)
risks = unbagged.cv_risk_.loc[1:].round(3)
show("Table 5, by size and order", ours=risks, printed=printed_risks.loc[5])
print(f"{(risks.to_numpy() == printed_risks.loc[5]).sum(axis=None)} of 30 agree to the last digit")

# %% [markdown]
# ## The printed coefficients
#
# We select the paper's three terms, but with other coefficients. The printed ones appear when each
# death is weighted by 1 / S(T), with S the Kaplan-Meier estimate of *survival*, where the method
# and Table 5 use that of censoring. That looks like a slip in the paper's final fit. Its R² sets
# the weighted residuals against the unweighted total over all 240 rows.

# %%
survival = sb.KaplanMeier().fit(formula, data).predict_survival(data.head(1), data.time).iloc[0]
slipped_weights = data.status / survival.to_numpy().clip(1 / 5)
slipped = sb.SurvivalDSA.sinisi2005(bootstrap=None, maxsize=3, force=unbagged.terms_)
slipped.fit(formula, data, censoring_weights=slipped_weights)
total = np.log1p(data.time).var() * (len(data) - 1)


def equation(fit):
    return pd.concat([fit.coef_, pd.Series({"RSS": fit.rss_, "R2": 1 - fit.rss_ / total})]).round(3)


printed = {
    "(Intercept)": 1.045,
    "W35": 0.196,
    "W71": 0.142,
    "W46^3": -0.989,
    "RSS": 67.19,
    "R2": 0.59,
}
show(
    "The unbagged model",
    ours=equation(unbagged),
    survival_weights=equation(slipped),
    printed=pd.Series(printed),
)

# %% [markdown]
# ## Table 6: the bagged risks
#
# These depend on the 100 resamples, so no run can match the digits. The last columns give the
# standard deviation over seeds. As in the paper, order 1 is best and bagging steadies the risks,
# but several printed cells lie further from our mean than resampling alone explains.

# %%
seeds = range(2 if small else 20)
fits = [sb.SurvivalDSA.sinisi2005(random_state=seed).fit(formula, data) for seed in seeds]
by_cell = pd.concat(fit.cv_risk_.loc[1:] for fit in fits).groupby("size")
show(
    f"Table 6, over {len(seeds)} seeds",
    ours=by_cell.mean().round(3),
    printed=printed_risks.loc[6],
    sd=by_cell.std().round(3),
)
fits[0].plot_cv_risk().figure.savefig(figures / "dlbcl_risks.png")

# %% [markdown]
# ## Table 7 and Figure 4: importance
#
# The paper's bagged model has size 9 and order 1, so we take that one, although our own lowest
# risk is at a smaller size. Without interactions, a gene's curve m(w) - m(0) is its own terms. The
# printed slopes follow those of a line through the *absolute* curve over the gene's range, so their
# signs do not give the direction of an effect; the signed curve's slopes agree less well.

# %%
additive = sb.SurvivalDSA.sinisi2005(maxorderint=1, random_state=0).fit(formula, data)
coef = additive.best_models()[9].coef


def curve(gene):
    w = np.linspace(data[gene].min(), data[gene].max())
    terms = [gene, f"{gene}^2", f"{gene}^3"]
    return pd.Series(sum(coef.get(term, 0) * w**k for k, term in enumerate(terms, 1)), w)


slopes = pd.DataFrame(
    [np.polyfit(c.index, np.c_[c.abs(), c], 1)[0] for c in map(curve, names)],
    index=names,
    columns=["absolute", "signed"],
)
extremes = printed_genes["slope"].sort_values().iloc[np.r_[:5, -5:0]]
show("Table 7, both ends", ours=slopes.loc[extremes.index].round(4), printed=extremes)
print(f"{len(coef) - 1} terms (printed: 137). Correlations with all 78 printed slopes:")
print(slopes.corrwith(printed_genes["slope"]).round(2).to_string())

# %%
figure_4, ax = plt.subplots(figsize=(4.5, 3.2), layout="constrained")
curve("W35").abs().plot(xlabel="W35", ylabel="|m(w) - m(0)|", ax=ax)
figure_4.savefig(figures / "dlbcl_figure_4.png")

# %% [markdown]
# The signed curves of our own chosen model, relative to each gene's median:

# %%
fits[0].plot_importance_curves().savefig(figures / "dlbcl_importance_curves.png")

# %% [markdown]
# ## The honest risk
#
# The 78 genes were chosen with every patient's outcome, those of the validation folds included, so
# Tables 5 and 6 are optimistic. Here each fold picks its own 78 genes by the same Cox p-values,
# from its training rows alone. The unbagged model's skill vanishes: no size beats the intercept.

# %%
rows = np.arange(len(data))
honest = {None: [], "efron": []}
for held_out in np.split(rows, 5):
    train = np.setdiff1d(rows, held_out)
    genes = sb.cox_screen(formula, everything.iloc[train]).nsmallest(78, "p").index
    for bootstrap, folds in honest.items():
        model = sb.SurvivalDSA.sinisi2005(
            bootstrap=bootstrap, cv=[(train, held_out)], random_state=0
        )
        folds.append(model.fit(formula, everything[["time", "status", *genes]]).cv_risk_[1])
show(
    "Risks at order 1, with genes chosen on all rows or inside the folds",
    unbagged=unbagged.cv_risk_[1].round(3),
    unbagged_honest=(sum(honest[None]) / 5).round(3),
    bagged=fits[0].cv_risk_[1].round(3),
    bagged_honest=(sum(honest["efron"]) / 5).round(3),
)

# %% [markdown]
# ## With survbag's defaults
#
# The defaults screen inside each fold by themselves, and `compare` validates the whole procedure.

# %%
models = {"D/S/A": sb.SurvivalDSA(n_estimators=5 if small else 100), "Cox": sb.Cox()}
print(sb.compare(models, formula, everything, cv=2 if small else 5, repeats=1, random_state=1))
