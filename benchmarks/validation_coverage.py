"""How often do the 95% intervals of `validate` cover the truth?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

import survbag as sb
from benchmarks.pages import markdown, write_page

N_COHORTS = 150
EFFECT, RATE, THRESHOLD = 0.8, 0.4, 0.25
# Each equation's shift and stretch of the true log cumulative hazard.
MODELS = {"right": (0.0, 1.0), "wrong": (0.5, 1.5)}
POPULATION = ndtri((np.arange(30_000) + 0.5) / 30_000)
LABELS = {
    "auc": "AUC",
    "brier": "Brier",
    "gain": "Gain",
    "calibration_slope": "Slope",
    "observed_expected": "Observed/expected",
    "ici": "ICI",
    "e50": "E50",
    "e90": "E90",
}
PAGE = """# Coverage of the intervals of `validate`

Two fixed equations are validated at time 1 on {n_cohorts} cohorts of each kind, with the default
censoring model. One normal covariate has a log hazard ratio of {effect}, and about 35% of the
patients have the event by then. One equation is the truth, so its ICI is 0; the other has a
calibration slope of 0.67. A random quarter of the patients form a subgroup, which is censored twice
as fast as the rest. Every true value is computed from the true risks.

    python -m benchmarks.validation_coverage

Cells give the percentage of 95% intervals that cover the truth, over both equations unless one is
named; a subgroup with too few events gets no interval, and is left out.
The Monte Carlo standard error is up to {error:.1f} points. The calibration band is read at
its 50 points, the risk groups' bands at time 1, and net benefit at a threshold of {threshold:.0%}.

{table}

The slope, the smooth curve and its errors come from a proportional-hazards model of the
predictions. In the last column the covariate acts more strongly early than late, though the risks
by time 1 are unchanged, and those intervals miss. The other scores assume no such model.

These are intervals for fixed models. [Those of cross-validation](coverage.md) are measured for the
scores, but not for subgroups, the calibration curve or net benefit.
"""


@dataclass(frozen=True)
class Scenario:
    n_rows: int
    reach: float = 1.0  # at x = 0, the share who ever have the cause
    late: bool = False
    fading: float = 0.0

    @property
    def formula(self):
        status = "factor(status)" if self.reach < 1 else "status"
        return f"Surv({'entry, ' * self.late}time, {status}) ~ x"

    def risk(self, x):
        """Give the incidence by time 1 in Fine and Gray's model, which with no other is Cox's."""
        return 1 - np.exp(-RATE * np.exp(EFFECT * x))

    def predict(self, x):
        hazard = -np.log1p(-self.risk(x))
        return {name: -np.expm1(-np.exp(a) * hazard**b) for name, (a, b) in MODELS.items()}

    def simulate(self, rng):
        n = 2 * self.n_rows
        x, small = rng.normal(size=n), rng.random(n) < 0.25
        share = -np.expm1(-rng.exponential(size=n) * np.exp(-EFFECT * x)) / self.reach
        with np.errstate(all="ignore"):
            own = np.log1p(-share) / np.log1p(np.expm1(-RATE) / self.reach)
        end = np.where(share <= 1, own ** np.exp(self.fading * x), rng.exponential(size=n))
        entry = rng.uniform(-0.5, 0.8, n).clip(0) * self.late
        lost = entry + rng.exponential(np.where(small, 1.5, 3))
        status = np.where(share <= 1, 1, 2) * (end <= lost)
        columns = {"entry": entry, "time": np.minimum(end, lost), "status": status}
        data = pd.DataFrame(columns | {"x": x, "small": small})
        return data[data["entry"] < data["time"]].head(self.n_rows)


SCENARIOS = {
    "80 rows": Scenario(80),
    "200 rows": Scenario(200),
    "1,000 rows": Scenario(1000),
    "Competing risks, 400": Scenario(400, reach=0.6),
    "Delayed entry, 400": Scenario(400, late=True),
    "Fading effect, 1,000": Scenario(1000, fading=0.3),
}


def true_scores(scenario):
    """Score each equation on the whole population, whose risks ascend."""
    risk, truth = scenario.risk(POPULATION), {}
    benefit = risk - (1 - risk) * THRESHOLD / (1 - THRESHOLD)
    for name, predicted in scenario.predict(POPULATION).items():
        brier = np.mean(risk * (1 - risk) + (risk - predicted) ** 2)
        gap, mean = np.abs(risk - predicted).round(12), risk.mean()
        truth[name] = {
            "auc": risk @ np.cumsum(1 - risk) / risk.sum() / (1 - risk).sum(),
            "brier": brier,
            "gain": 1 - brier / (mean * (1 - mean)),
            "calibration_slope": 1 / MODELS[name][1],
            "observed_expected": mean / predicted.mean(),
            "ici": gap.mean(),
            "e50": np.median(gap),
            "e90": np.quantile(gap, 0.9),
            "Treat none": np.mean(benefit * (predicted >= THRESHOLD)),
            "Treat all": -np.mean(benefit * (predicted < THRESHOLD)),
        }
    return pd.DataFrame(truth)


def intervals_of(scenario, data, truth):
    """Yield the name of each kind of interval, its table, and the true values."""
    options = {"times": 1, "cause": 1, "by": np.where(data["small"], "small", "large")}
    result = sb.validate(scenario.predict(data["x"]), scenario.formula, data, **options)
    small = result.subgroups().query("subgroup == 'small'")
    for prefix, table in (("", result.scores), ("Subgroup: ", small)):
        for row in table[table["model"].isin(MODELS) & table["metric"].isin(LABELS)].itertuples():
            which = f", {row.model} equation" * (row.metric == "ici" and not prefix)
            yield prefix + LABELS[row.metric] + which, row, truth.at[row.metric, row.model]
    population, risk = scenario.predict(POPULATION), scenario.risk(POPULATION)
    for name, band in result.calibration_curve().groupby("model"):
        yield "Calibration band", band, np.interp(band["predicted"], population[name], risk)
    for reference in ("Treat none", "Treat all"):
        for row in result.decisions(THRESHOLD, reference=reference)[:2].itertuples():
            yield f"Net benefit over {reference.lower()}", row, truth.at[reference, row.model]
    last = result.risk_groups().query("time <= 1").groupby("group").tail(1)
    edges = POPULATION.searchsorted(np.quantile(data["x"], [1 / 3, 2 / 3]))
    means = np.array([part.mean() for part in np.split(risk, edges)])
    yield "Risk groups' bands", last, means if "incidence" in last else 1 - means


def study(scenario, n_cohorts, seed=0):
    """Give the share that cover, among the intervals of each kind that are given."""
    rng, truth, covered = np.random.default_rng(seed), true_scores(scenario), []
    for _ in range(n_cohorts):
        covered += [
            (label, np.mean((table.lower <= value) & (value <= table.upper)))
            for label, table, value in intervals_of(scenario, scenario.simulate(rng), truth)
            if not np.isnan(table.lower).all()
        ]
    return pd.DataFrame(covered).groupby(0, sort=False)[1].mean().rename_axis("Interval")


if __name__ == "__main__":
    table = pd.DataFrame({name: study(each, N_COHORTS) for name, each in SCENARIOS.items()})
    error = 100 * np.sqrt(0.05 * 0.95 / N_COHORTS)
    facts = {"n_cohorts": N_COHORTS, "effect": EFFECT, "threshold": THRESHOLD, "error": error}
    write_page("validation_coverage", PAGE.format(table=markdown(100 * table, ".0f"), **facts))
