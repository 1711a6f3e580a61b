"""The default trees against Cox and a random survival forest, at 30, 50 and 100 rows."""

import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sksurv.ensemble import RandomSurvivalForest
from tqdm import tqdm

import survbag as sb
from benchmarks import signals
from benchmarks.accuracy import SETS
from benchmarks.pages import markdown, write_page
from survbag.inputs.labelled import read_survival
from survbag.validation.fits import fit_on, predictor_of

FORMULA = "Surv(time, status) ~ ."
SIZES = (30, 50, 100)
SIGNALS = [("null", 0.0), *product(("linear", "nonlinear"), (0.5, 1.0))]
N_SIMULATIONS, N_OTHER, N_NEW, N_SUBSAMPLES, N_LARGE = 100, 30, 200, 12, 2
REAL = {
    "Development": SETS["Clinical"],
    "Other": ["e1684", "phpl04K8a", "d.oropha.rec", "LeukSurv", "rdata", "Bergamaschi"],
}
MODELS = {
    "Trees": sb.BaggedSurvivalTrees(random_state=0),
    "Efron": sb.BaggedSurvivalTrees(bootstrap="efron", random_state=0),
    "Cox": sb.Cox(penalty=0.01),
    "Forest": RandomSurvivalForest(random_state=0),
    "Ridge Cox": sb.Cox(),
    "Forest 10": RandomSurvivalForest(min_samples_leaf=10, random_state=0),
    "Kaplan-Meier": sb.KaplanMeier(),
}
BASELINES = ["Cox", "Forest", "Ridge Cox", "Forest 10", "Kaplan-Meier"]
PAGE = """# Trees on small samples

    python -m benchmarks.small_samples

| Column | Model |
|---|---|
| Trees | `BaggedSurvivalTrees()` |
| Efron | The same with `bootstrap="efron"`: trees with no prior |
| Cox | Cox regression, with a ridge penalty of only 0.01 so that a fit always exists |
| Forest, Forest 10 | scikit-survival's random survival forest, by default (leaves of 3) and with leaves of 10 |
| Ridge Cox | `Cox()`, whose penalty tunes itself |

The trees' defaults were chosen on other seeds of the first simulation, on signals of the same kinds
as the second's, and on other subsamples of the development sets.

## Distance from the true curves

Each cell is 1,000 times the mean squared distance between predicted and true survival, over 200
new rows and 50 even times up to the 90th percentile of follow-up, in {n_simulations} data sets from
`datasets.simulate_survival`: 5 columns, 20% censored, half on a flexible baseline and half on a
Weibull. Strength is the standard deviation of the log hazard ratio.

{distance}

The mean below gives the null, linear and non-linear signals a third each. Ratio is the trees' mean
over that of the best baseline (any model but the first two), with a 95% bootstrap interval.

{means}

## Other signals

The non-linear signal above is made of a step, a bend and a product, and the default prior has terms
close to all three. Most of these signals, from `benchmarks/signals.py`, lie outside its terms.
Each cell is the same distance, in {n_other} data sets.

{others}

The mean over these signals:

{other_means}

## Subsamples of real data

The integrated Brier score up to the 80th percentile of follow-up, on at most 300 other rows:
{n_subsamples} subsamples of each size with at least 3 events, and {n_large} of two thirds of each set (at
most 1,000 rows). Wins counts the sets where the trees beat every baseline. The development
sets are {development}; the others are {other}.

{real}
"""  # noqa: E501


def distances(data, n_rows, true_curves):
    """Fit to the first rows, and compare with the true curves of the rest."""
    sample = read_survival(FORMULA, data)
    train, test = sample.take(np.arange(n_rows)), sample.take(np.arange(n_rows, len(sample)))
    times = np.linspace(0, np.quantile(sample.outcome.time, 0.9), 51)[1:]
    true = true_curves(times)[n_rows:]
    fits = {name: fit_on(model, train) for name, model in MODELS.items()}
    return {"Rows": n_rows} | {
        n: 1000 * np.mean((predictor_of(fit).survival(test.values, times) - true) ** 2)
        for n, fit in fits.items()
    }


def simulated(n_rows, signal, strength, seed):
    baseline = ("flexible", "weibull")[seed % 2]
    truth = sb.datasets.simulate_survival(
        n_rows + N_NEW, signal, strength=strength, baseline=baseline, random_state=seed
    )
    scores = distances(truth.data, n_rows, partial(truth.survival, truth.data))
    return {"Signal": signal, "Strength": f"{strength:g}"} | scores


def other(n_rows, name, seed):
    data, distribution = signals.simulate(name, n_rows + N_NEW, seed)
    return {"Signal": name} | distances(data, n_rows, distribution.sf)


def with_ratio(table):
    ratio = table["Trees"] / table[BASELINES].min(axis=1)
    return table[list(MODELS)].assign(Ratio=ratio.map("{:.2f}".format))


def mean_and_ratio(runs):
    def mean(table):
        return table.groupby("Signal")[list(MODELS)].mean().mean()

    def ratio(means):
        return means["Trees"] / means[BASELINES].min()

    cells = runs.groupby(["Signal", "Strength"])
    draws = [ratio(mean(cells.sample(frac=1, replace=True, random_state=s))) for s in range(500)]
    low, high = np.quantile(draws, [0.025, 0.975])
    return pd.Series({**mean(runs), "Ratio": f"{ratio(mean(runs)):.2f} ({low:.2f} to {high:.2f})"})


def subsample(sample, n_rows, rng):
    order = rng.permutation(len(sample))
    while sample.outcome.event[order[:n_rows]].sum() < 3:
        order = rng.permutation(len(sample))
    train, test = sample.take(order[:n_rows]), sample.take(order[n_rows:][:300])
    times = np.linspace(0, np.quantile(sample.outcome.time, 0.8), 31)
    return {
        name: sb.metrics.integrated_brier_score(
            test.outcome.as_surv(),
            predictor_of(fit_on(model, train)).survival(test.values, times),
            times,
            train=sample.outcome.as_surv(),
        )
        for name, model in MODELS.items()
    }


def real(group, name):
    sample, rng = read_survival(FORMULA, sb.datasets.load_survset(name)), np.random.default_rng(0)
    sizes = [(str(n), n) for n in SIZES if n + 30 <= len(sample)] * N_SUBSAMPLES
    sizes += [("two thirds", min(1000, 2 * len(sample) // 3))] * N_LARGE
    return [
        {"Sets": group, "Rows": label, "Data": name} | subsample(sample, n_rows, rng)
        for label, n_rows in sizes
    ]


def real_table(runs):
    by_set = runs.groupby(["Sets", "Rows", "Data"], sort=False).mean()
    wins = by_set["Trees"] < by_set[BASELINES].min(axis=1)
    wins = wins.groupby(["Sets", "Rows"]).agg(lambda won: f"{won.sum()} of {len(won)}")
    return by_set.groupby(["Sets", "Rows"], sort=False).mean().assign(Wins=wins)


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)  # plain Cox often diverges at these sizes
    cases = list(product(SIZES, SIGNALS, range(N_SIMULATIONS)))
    runs = pd.DataFrame(
        simulated(n_rows, *signal, seed) for seed, (n_rows, signal, _) in enumerate(tqdm(cases))
    )
    cases = list(product(SIZES, signals.SIGNALS, range(N_OTHER)))
    others = pd.DataFrame(other(*case[:2], seed) for seed, case in enumerate(tqdm(cases)))
    sets = [(group, name) for group, names in REAL.items() for name in names]
    scores = pd.DataFrame(row for group, name in tqdm(sets) for row in real(group, name))
    cells = runs.groupby(["Rows", "Signal", "Strength"], sort=False).mean()
    means = pd.DataFrame({n_rows: mean_and_ratio(part) for n_rows, part in runs.groupby("Rows")})
    page = PAGE.format(
        n_simulations=N_SIMULATIONS,
        n_subsamples=N_SUBSAMPLES,
        n_other=N_OTHER,
        n_large=N_LARGE,
        development=", ".join(REAL["Development"]),
        other=", ".join(REAL["Other"]),
        distance=markdown(cells[list(MODELS)], ".1f"),
        means=markdown(means.T.rename_axis("Rows"), ".1f"),
        others=markdown(with_ratio(others.groupby(["Rows", "Signal"], sort=False).mean()), ".1f"),
        other_means=markdown(with_ratio(others.groupby("Rows").mean(numeric_only=True)), ".1f"),
        real=markdown(real_table(scores), ".4f"),
    )
    write_page("small_samples", page)


if __name__ == "__main__":
    main()
