"""The experiments of Ballante (2023), with every method scored by one function."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sksurv.ensemble import RandomSurvivalForest
from tqdm import tqdm

import survbag as sb
from benchmarks.pages import markdown, write_page
from survbag.inputs.sample import read_survival
from survbag.resampling.folds import make_splits
from survbag.validation.adapter import fit_on, survival_of

N_SIMULATIONS, N_COHORTS = 100, 20
PRESET = sb.BaggedSurvivalTrees.ballante2023
MODELS = {
    "w = 0 (Rubin)": PRESET(bootstrap="rubin", random_state=0),
    "w = 0.25": PRESET(random_state=0),
    "w = 0.5": PRESET(prior_weight=0.5, random_state=0),
    "Default trees": sb.BaggedSurvivalTrees(random_state=0),
    "Forest": RandomSurvivalForest(random_state=0),
    "Cox": sb.Cox(penalty=0.01),
    "Kaplan-Meier": sb.KaplanMeier(),
}
PAGE = """# Ballante's experiments

    python -m benchmarks.slides

Each row of a data set is predicted in 5-fold cross-validation, and all models' predictions are
scored by `metrics.integrated_brier_score`, up to the 90th percentile of follow-up. Lower is better.
The first three models are `BaggedSurvivalTrees.ballante2023()` with prior weight w; as in the source,
w = 0 stands for Rubin's bootstrap. Forest is scikit-survival's random survival forest with its
defaults. Cox has a ridge penalty of only 0.01, so that a fit always exists.

Intervals are 95% bootstrap intervals over data sets. SD is the standard deviation between data sets.

## Simulation

{n_simulations} data sets of each size from `datasets.simulate_harden_kropko`: 5 columns, 20% marked as
censored. The design has almost no signal, so it rewards models that ignore the covariates.

{simulation}

## 51 rows and 47 covariates

The source's radiomic data are not public. In their place stand {n_cohorts} random cohorts of 51 patients
from SurvSet's nki70 (breast cancer), each with the 5 clinical variables and 42 random genes.
The cohorts overlap, so the intervals speak of this one study.

{stand_in}
"""  # noqa: E501


def cross_validate(data, rng):
    sample = read_survival("Surv(time, status) ~ .", data)
    times = np.linspace(0, np.quantile(sample.time, 0.9), 50)
    curves = {name: np.empty((len(sample), len(times))) for name in MODELS}
    for train, test in make_splits(5, sample.event, None, rng):
        for name, model in MODELS.items():
            fit = fit_on(model, sample.take(train))
            curves[name][test] = survival_of(fit, sample.take(test), times)
    return {n: sb.metrics.integrated_brier_score(sample.y, c, times) for n, c in curves.items()}


def summarise(data_sets):
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(cross_validate(data, rng) for data in tqdm(data_sets))

    def with_interval(column):
        means = rng.choice(column, (2000, len(column))).mean(axis=1)
        low, high = np.quantile(means, [0.025, 0.975])
        return f"{column.mean():.4f} ({low:.4f} to {high:.4f})"

    table = {
        "Brier score": scores.apply(with_interval),
        "SD": scores.std(),
        "Minus Forest's": scores.sub(scores["Forest"], axis=0).apply(with_interval),
    }
    return pd.DataFrame(table).rename_axis("Model")


def stand_ins():
    data = sb.datasets.load_survset("nki70")
    clinical = ["time", "status", "Diam", "N", "ER", "Grade", "Age"]
    genes = data.drop(columns=clinical)
    return [
        data[clinical].join(genes.sample(42, axis=1, random_state=s)).sample(51, random_state=s)
        for s in range(N_COHORTS)
    ]


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)  # plain Cox often diverges at these sizes
    stand_in = summarise(stand_ins())
    simulate = sb.datasets.simulate_harden_kropko
    simulation = {
        n: summarise([simulate(n, random_state=1000 * n + s).data for s in range(N_SIMULATIONS)])
        for n in (30, 50, 100)
    }
    page = PAGE.format(
        n_simulations=N_SIMULATIONS,
        n_cohorts=N_COHORTS,
        simulation=markdown(pd.concat(simulation, names=["Rows"]), ".4f"),
        stand_in=markdown(stand_in, ".4f"),
    )
    write_page("slides", page)


if __name__ == "__main__":
    main()
