# %% [markdown]
# # The paper's three simulations
#
# Sinisi, Neugebauer and van der Laan (2005, section 4) report Tables 1 and 2 from one data set
# each, and Table 3 from 25. Their data are not available, so we draw 25 of each design, and ask
# whether the printed figures could be one more such draw.

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import survbag as sb

small = os.environ.get("SURVBAG_VIGNETTE_SIZE") == "small"
n_data_sets, n_resamples = (2, 10) if small else (25, 1000)
kinds = {"unbagged": None, "bagged": "efron"}


def fit(design, seed, bootstrap):
    data = sb.datasets.simulate_sinisi(design, random_state=seed)
    limit = 3 if design == 3 else 2
    model = sb.SurvivalDSA.sinisi2005(
        maxorderint=limit,
        maxsumofpow=limit,
        target="log",
        max_weight=None,
        max_weight_share=0.05,
        bootstrap=bootstrap,
        n_estimators=n_resamples,
        random_state=seed,
    ).fit("Surv(time, status) ~ .", data)
    weight, z = model.censoring_diagnostics_.weights, np.log(data.time)
    return model, weight @ (z - np.average(z, weights=weight)) ** 2


runs = {
    (design, kind): [fit(design, seed, bootstrap) for seed in range(n_data_sets)]
    for design in (1, 2, 3)
    for kind, bootstrap in kinds.items()
}


def beside(draws, printed):
    """Set a printed figure from one data set against our mean and spread over data sets."""
    table = pd.DataFrame({"mean": draws.mean(), "sd": draws.std(), "printed": printed})
    return table.assign(z=(table["printed"] - table["mean"]) / table["sd"])


# %% [markdown]
# ## Table 1
#
# `z` is the printed figure's distance from our mean, in standard deviations over data sets; the
# mean's own Monte Carlo error is a fifth of one. The third design's figures are from the text.
# The printed R² agree with a total sum of squares of the uncensored log times, which we estimate
# with the censoring weights; the DLBCL analysis uses the unweighted total instead.

# %%
printed = {
    (1, "unbagged"): [53.02, 0.359, 7, 1],
    (1, "bagged"): [51.69, 0.375, 3, 2],
    (2, "unbagged"): [51.40, 0.380, 3, 1],
    (2, "bagged"): [51.04, 0.384, 3, 1],
    (3, "unbagged"): [241.4, 0.76, 5, 2],
    (3, "bagged"): [214.2, 0.78, 4, 3],
}
tables = {}
for key, fits in runs.items():
    rows = [
        [
            model.rss_,
            1 - model.rss_ / total,
            model.best_params_["size"],
            model.best_params_["order"],
        ]
        for model, total in fits
    ]
    tables[key] = beside(pd.DataFrame(rows, columns=["RSS", "R2", "size", "order"]), printed[key])
print(pd.concat(tables, names=["design", "fit", ""]).round(2).to_string())

# %% [markdown]
# ## Figures 2 and 3
#
# Importance curves of the first two designs, relative to 0. Lines are means over the data sets,
# and bands are two Monte Carlo standard errors.

# %%
true_slopes = {1: 1 / np.arange(1, 11), 2: np.append(1 / np.arange(1, 6), np.zeros(5))}


def curves(design, kind, j):
    w = np.linspace(-1, 3, 21) if design == 2 and j > 5 else np.linspace(0, 1, 21)
    return w, np.array([m.importance_curve(f"W{j}", w, 0) for m, _ in runs[design, kind]])


for design, slopes in true_slopes.items():
    figure, panels = plt.subplots(2, 5, figsize=(10, 4.4), sharey=True, layout="constrained")
    for j, ax in enumerate(panels.flat, start=1):
        for kind in kinds:
            w, heights = curves(design, kind, j)
            mean, error = heights.mean(axis=0), 2 * heights.std(axis=0, ddof=1) / n_data_sets**0.5
            ax.plot(w, mean, label=kind)
            ax.fill_between(w, mean - error, mean + error, alpha=0.2)
        ax.plot(w, slopes[j - 1] * w, "k--", label="true")
        ax.set_xlabel(f"W{j}")
    panels[0, -1].legend(frameon=False)
    figure.suptitle(f"Figure {design + 1}: importance in design {design}")

# %% [markdown]
# ## Table 2
#
# The importance |m(0.5) - m(0)| in the third design. The paper prints 1.11 as the truth for W1, but
# W1, W2 and W3 enter the model alike, so each has 5 x 0.5³ = 0.625. Its estimates for W1 are high
# too, and those for W4 and W11 are not near 0, so its data may come from another model.

# %%
truth = [0.625, 0.625, 0.625, 0, 2, 0.75, 0, 0.75, 0, 0.25, 0, 0.25, 0.25, 0.25, 0.25]
printed = {
    "unbagged": [1.02, 0.38, 0.58, 0.37, 2.20, 0.40, 0, 0.51, 0, 0.21, 0.16, 0, 0, 0, 0],
    "bagged": [0.94, 0.59, 0.48, 0.15, 2.08, 0.61, 0.09, 0.49, 0.01, 0.19, 0.21, 0.14, 0.05, 0.11,
               0.16],
}  # fmt: skip
names = [f"W{j}" for j in range(1, 16)]
tables = {}
for kind in kinds:
    draws = [[abs(m.importance_curve(n, 0.5, 0).item()) for n in names] for m, _ in runs[3, kind]]
    tables[kind] = beside(pd.DataFrame(draws, columns=names), printed[kind])
print(pd.concat(tables, axis=1).assign(true=truth).round(2).to_string())

# %% [markdown]
# ## Table 3
#
# Slopes of the importance curves in the second design. Both the printed figures and ours are means
# of 25 data sets, so here `z` allows for the Monte Carlo error of both.

# %%
printed_mean = {
    "unbagged": [0.975, 0.431, 0.245, 0.131, 0.067, 0.005, 0, 0.006, 0.006, 0.006],
    "bagged": [0.950, 0.397, 0.219, 0.122, 0.084, 0.012, 0.006, 0.013, 0.010, 0.004],
}
printed_variance = {
    "unbagged": [0.0341, 0.0180, 0.0326, 0.0298, 0.0153, 0.0003, 0, 0.0005, 0.0005, 0.0004],
    "bagged": [0.0241, 0.0167, 0.0228, 0.0180, 0.0102, 0.0002, 0.0001, 0.0004, 0.0004, 0.0001],
}
printed_ratio = [1.31, 0.83, 1.13, 1.27, 1.39, 0.91, 0, 0.95, 0.95, 3.98]
tables, squared_errors = {}, {}
for kind in kinds:
    slopes = pd.DataFrame()
    for j in range(1, 11):
        w, heights = curves(2, kind, j)
        slopes[f"W{j}"] = abs(heights @ w) / (w @ w)
    error = np.sqrt(slopes.var() / n_data_sets + np.divide(printed_variance[kind], 25))
    squared_errors[kind] = (slopes - true_slopes[2]) ** 2
    tables[kind] = pd.DataFrame(
        {
            "mean": slopes.mean(),
            "printed": printed_mean[kind],
            "z": (printed_mean[kind] - slopes.mean()) / error,
            "var": slopes.var(),
            "printed var": printed_variance[kind],
            "bias": slopes.mean() - true_slopes[2],
            "MSE": squared_errors[kind].mean(),
        }
    )
for kind, table in tables.items():
    print(f"{kind}\n{table.round(3).to_string()}\n")
ratio = tables["unbagged"]["MSE"] / tables["bagged"]["MSE"]
# The delta method's standard error of a ratio of paired means.
spread = (squared_errors["unbagged"] - ratio * squared_errors["bagged"]).sem()
ratios = {"ours": ratio, "se": spread / tables["bagged"]["MSE"], "printed": printed_ratio}
print(f"Unbagged MSE over bagged MSE\n{pd.DataFrame(ratios).round(2).to_string()}")
