"""How often do the intervals of `compare`, `instability` and the trees cover the truth?"""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

import survbag as sb
from benchmarks import patient_coverage as patients
from benchmarks.pages import markdown, write_page

N_DATA_SETS = 100
N_COLUMNS = 8
N_FOLDS = 5
HORIZON = 1.0
FORMULA = "Surv(time, status) ~ ."
KEYS = ["model", "metric"]
LABELS = {
    "concordance": "C",
    "uno_concordance": "Uno's C",
    "auc": "AUC",
    "brier": "Brier",
    "integrated_brier": "Int. Brier",
    "integrated_gain": "Int. gain",
    "calibration_slope": "Slope",
    "observed_expected": "O/E",
}
PAGE = """# Coverage of the intervals

    python -m benchmarks.coverage

This took {minutes:.0f} minutes of one core. To keep it so short, the models are small and the data
sets few, so read differences of a few points as noise.

## Scores from `compare`

Each scenario is simulated {n_data_sets} times, with {n_columns} normal columns, exponential times
whose log hazard is signal x (x0 - x1 / 2 + x0 x2 / 2), and exponential censoring with mean 2. A
weak signal is 0.4, and a strong one 1. Cross-validation has {n_folds} folds and 3 repeats unless
stated, and the horizon is {horizon:g}. The models are `Cox()` (ridge) and, as an unstable procedure,
`Cox(0)` on the two columns most associated with the outcome (selected). The row
"selected - ridge" is their paired difference.

Cells give the percentage of 95% intervals that cover the truth. The Monte Carlo standard error is
about {error:.1f} points. O/E is observed/expected.

### The procedure's mean score

This is what cross-validated intervals aim at. The truth is the score of {n_data_sets} further fits
to samples of the folds' training size, each on 200 new subjects.

{procedure}

### The score of the model fitted to all the rows

This is what intervals from a test set aim at. Cross-validation never scores this model, so its rows
show how far its intervals carry over. The truth is the score on 20 times as many new subjects; its
own noise lowers these figures a little.

{fitted}

## Each patient's risk

There are 8 normal columns, censoring has mean 3, and the hazard is 0.3 exp(effect x shape). A
moderate effect is 0.7. A strong one is 2, at which the tenth at highest risk nearly all have the
event by time 1. That tenth is chosen by the true hazard.

| Shape | Log hazard ratio |
| --- | --- |
| line | x0 - x1 / 2 |
| product | x0 - x1 / 2 + x0 x2 / 2 |
| steps | 1.6 (x0 > 0.5) + 1.2 (abs(x1) > 1) - 0.9 |

### The trees' bands

The percentage of true survival probabilities, at times 0.3 and 1 for 200 new patients, that lie in
the 90% band of `predict_survival_band`; and its mean width in points. Forests have 100 trees. A row
rests on 30, 20 or 5 data sets as they grow, or on 10 for Efron's bootstrap, whose band is only the
range of single trees.

{bands}

### The ranges of `instability`

A row rests on {n_sets} data sets of {n_rows} patients, with {n_refits} refits each, and {n_new} new
patients' risks by time 1. The shape is the line, unless it is named. Forests have 50 trees; the deep
one is Efron's, with leaves of 3. `HazardDSA` has 5 resamples, and half as many data sets.

Spread is the refits' standard deviation, as a percentage of that over fresh data sets. The next
three columns give the percentage of 90% ranges that hold the procedure's mean prediction over those
data sets, and that hold the true risk. Width is in points.

{ranges}

## Scores corrected for optimism

From the same refits: each estimate minus the fitted model's score on the new patients, averaged
over the data sets. The Monte Carlo error is up to 0.02 for concordance, and 0.008 for the Brier
score. Rows of the same effects share their data, and so most of it. `corrected` is the .632+ rule.

### Harrell's concordance

{concordance}

### The Brier score

{brier}
"""  # noqa: E501


@dataclass(frozen=True)
class Scenario:
    n_subjects: int
    signal: float
    rows_each: int = 1
    repeats: int = 3
    external: bool = False

    def simulate(self, rng, n_subjects):
        """A subject's rows share their covariates and, if there are several, a frailty."""
        X = rng.normal(size=(n_subjects, N_COLUMNS))
        log_risk = self.signal * (X[:, 0] - X[:, 1] / 2 + X[:, 0] * X[:, 2] / 2)
        log_risk += rng.normal(size=n_subjects) * (self.rows_each > 1)
        subject = np.repeat(np.arange(n_subjects), self.rows_each)
        death = rng.exponential(np.exp(-log_risk[subject]))
        censoring = rng.exponential(2, len(subject))
        data = pd.DataFrame(X[subject]).add_prefix("x")
        return data.assign(time=np.minimum(death, censoring), status=death <= censoring, id=subject)


SCENARIOS = {
    "No signal, 100 rows": Scenario(100, 0.0),
    "Weak signal, 100 rows": Scenario(100, 0.4),
    "Strong signal, 50 rows": Scenario(50, 1.0),
    "Strong signal, 300 rows": Scenario(300, 1.0),
    "Weak signal, 100 rows, 1 repeat": Scenario(100, 0.4, repeats=1),
    "Strong signal, 60 subjects of 3 rows": Scenario(60, 1.0, rows_each=3),
    "Strong signal, 100 rows, test set of 100": Scenario(100, 1.0, external=True),
}


def run(models, data, **options):
    """List the models' scores, and their differences from the first model."""
    result = sb.compare(models, FORMULA, data, times=HORIZON, groups="id", n_jobs=1, **options)
    first = next(iter(models))
    paired = result.differences.query("reference == @first")
    table = pd.concat([result.scores, paired.assign(model=paired["model"] + f" - {first}")])
    wanted = ~table["model"].str.contains("Kaplan-Meier") & table["metric"].isin(LABELS)
    return table[wanted].set_index(KEYS)


def procedure_truth(models, scenario, rng, n_fits):
    """Score many fits of the folds' training size, each on new subjects of its own."""
    n_train = scenario.n_subjects * (N_FOLDS - 1) // N_FOLDS
    data = scenario.simulate(rng, n_fits * (n_train + 200))
    blocks = np.arange(len(data)).reshape(n_fits, -1)
    splits = [np.split(block, [n_train * scenario.rows_each]) for block in blocks]
    return run(models, data, cv=splits, random_state=rng)["estimate"]


def study(models, scenario, n_data_sets, seed=0, fitted_model=True):
    """Tell, for each data set and score, whether the interval covers each kind of truth."""
    rng = np.random.default_rng(seed)
    procedure = np.nan if scenario.external else procedure_truth(models, scenario, rng, n_data_sets)
    tables = []
    for index in range(n_data_sets):
        data = scenario.simulate(rng, scenario.n_subjects)
        design = {"cv": N_FOLDS, "repeats": scenario.repeats}
        if scenario.external:
            design = {"test": scenario.simulate(rng, scenario.n_subjects)}
        table = run(models, data, random_state=index, **design).assign(procedure=procedure)
        if fitted_model:
            future = scenario.simulate(rng, 20 * scenario.n_subjects)
            table["fitted"] = run(models, data, test=future, random_state=index)["estimate"]
        tables.append(table)
    return pd.concat(tables)


def coverage(results, truth):
    defined = results.dropna(subset=["lower", truth])
    covered = defined[truth].between(defined["lower"], defined["upper"])
    return covered.groupby(KEYS, sort=False).mean()


def tabulate(results, truth):
    lines = [["Scenario", "Model", *LABELS.values()], ["---"] * (2 + len(LABELS))]
    for name, rows in results.items():
        covered = coverage(rows, truth)
        for position, model in enumerate(covered.index.unique("model")):
            shares = (covered[model].get(metric) for metric in LABELS)
            cells = ["" if share is None else f"{100 * share:.0f}" for share in shares]
            lines.append(["" if position else name, model, *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def association(X, y):
    """Score each column by its covariance with an exponential model's residuals."""
    return np.abs((y["event"] - y["time"] * y["event"].sum() / y["time"].sum()) @ X)


def main():
    selected = make_pipeline(SelectKBest(association, k=2), sb.Cox(0))
    models = {"ridge": sb.Cox(), "selected": selected}
    results = {
        name: study(models, scenario, N_DATA_SETS, seed)
        for seed, (name, scenario) in enumerate(SCENARIOS.items(), start=1)
    }
    ranges, biases = patients.refits()
    page = PAGE.format(
        bands=markdown(patients.bands(), ".0f"),
        ranges=markdown(ranges, ".0f"),
        concordance=markdown(biases["concordance"], "+z.3f"),
        brier=markdown(biases["brier"], "+z.3f"),
        n_sets=patients.N_DATA_SETS,
        n_rows=patients.N_ROWS,
        n_refits=patients.N_REFITS,
        n_new=patients.N_NEW,
        minutes=time.process_time() / 60,
        n_data_sets=N_DATA_SETS,
        n_columns=N_COLUMNS,
        n_folds=N_FOLDS,
        horizon=HORIZON,
        error=100 * np.sqrt(0.95 * 0.05 / N_DATA_SETS),
        procedure=tabulate(results, "procedure"),
        fitted=tabulate(results, "fitted"),
    )
    write_page("coverage", page)


if __name__ == "__main__":
    main()
