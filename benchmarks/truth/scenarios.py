"""Simulations with known curves, and real data in which an effect's direction is known.

Each function's docstring is its description on the page.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import survbag as sb
from benchmarks.truth import limits
from benchmarks.truth.cases import N_NEW, Case, compete, enter, follow, normal
from benchmarks.truth.limits import EVERY, Limit, error, mean_risk, of_hazards, reversal

PBC = Path(__file__).parents[2] / "tests" / "reference" / "pbc.csv"


@dataclass(frozen=True)
class Scenario:
    simulate: Callable
    size: int  # the stated size, at which the limits hold
    sizes: tuple[int, ...]
    right: str | None  # the right side of the correctly specified Cox model's formula
    limits: tuple[Limit, ...]
    exempt: tuple[str, ...]  # the models that refuse its outcome

    def draw(self, size, seed):
        return self.simulate(size, np.random.default_rng(seed))


SCENARIOS = {}


def scenario(size, other_sizes=(), *, right=None, limits=(), exempt=()):
    def register(simulate):
        sizes = tuple(sorted({size, *other_sizes}))
        SCENARIOS[simulate.__name__] = Scenario(simulate, size, sizes, right, tuple(limits), exempt)
        return simulate

    return register


def usual(x):
    return 0.1 * np.exp(0.7 * x.x0 - 0.5 * x.x1)


def at_visits(case):
    return replace(case, train=case.train.assign(time=np.ceil(case.train.time)))


def repeated(case, copies):
    train = case.train.assign(patient=case.train.index)
    return replace(case, train=pd.concat([train] * copies, ignore_index=True))


def missing(n, rng, share):
    x = normal(n, rng)
    absent = rng.random(len(x)) < share
    x["x2"] = x.x2.mask(absent)
    return follow(x, rng, 0.8 * usual(x) * np.where(absent, 3.3, 1), absent=1.0 * absent)


def real(data, time):
    return Case(data, data, time, None, list(data.columns.drop(["time", "status"])))


@scenario(500, (150, 2000), right="x0 + x1", limits=[error(0.05)])
def fixed_end(n, rng):
    """The usual hazard; all are censored at exactly 5; t = 4.9"""
    x = normal(n, rng)
    return follow(x, rng, usual(x), censoring=5.0, time=4.9)


@scenario(500, (150, 2000), right="x0 + x1", limits=[error(0.05)])
def yearly_visits(n, rng):
    """The same, with events found at yearly visits; t = 4"""
    x = normal(n, rng)
    return at_visits(follow(x, rng, usual(x), censoring=5.0, time=4.0))


@scenario(500, (150, 2000), right="x0 + x1", limits=[error(0.05)])
def no_censoring(n, rng):
    """h = 0.1 exp(1.2 x0 - 0.7 x1); nobody is censored"""
    x = normal(n, rng)
    return follow(x, rng, 0.1 * np.exp(1.2 * x.x0 - 0.7 * x.x1), censoring=np.inf)


@scenario(5000, (500, 1500), right="x0", limits=[error(0.02), reversal("x0", -3, 3, 0.01)])
def rare_events(n, rng):
    """h = 0.003 exp(1.2 x0); censoring at 2 to 10, which leaves 3.5% with events"""
    x = normal(n, rng)
    return follow(x, rng, 0.003 * np.exp(1.2 * x.x0), censoring=rng.uniform(2, 10, len(x)))


@scenario(
    1000, (200, 3000), right="log_marker", limits=[error(0.05), reversal("marker", 0.02, 100, 0.03)]
)
def skewed_marker(n, rng):
    """h = 0.1 marker^0.6, where log(marker) has a standard deviation of 1.5"""
    x = normal(n, rng).rename(columns={"x0": "marker"})
    x["marker"] = np.exp(1.5 * x.marker)
    return follow(x, rng, 0.1 * x.marker**0.6, log_marker=np.log(x.marker))


@scenario(4000, (500, 1500), limits=[error(0.08)])
def early_dropout(n, rng):
    """h = 0.1 in year 1, then 0.1 exp(x0); 85% are censored in year 1, the rest at 5 to 12"""
    x = normal(n, rng)
    early = rng.random(len(x)) < 0.85
    end = np.where(early, rng.uniform(0, 1, len(x)), rng.uniform(5, 12, len(x)))
    return follow(x, rng, 0.1 * np.exp(x.x0), first_year=0.1, censoring=end)


@scenario(2000, (200, 600), right="square", limits=[error(0.05)])
def dependent_censoring(n, rng):
    """h = 0.1 exp(0.6 (x0^2 - 1)); exponential censoring of mean 6 exp(-1.2 x0); t = 3"""
    x = normal(n, rng)
    hazard, end = 0.1 * np.exp(0.6 * (x.x0**2 - 1)), rng.exponential(6 * np.exp(-1.2 * x.x0))
    return follow(x, rng, hazard, censoring=end, time=3.0, square=x.x0**2)


WHERE_MISSING = mean_risk("where x2 is missing", "absent == 1", 0.07, EVERY)


@scenario(1000, (300, 3000), right="x0 + x1 + absent", limits=[WHERE_MISSING])
def few_missing(n, rng):
    """h = 0.08 exp(0.7 x0 - 0.5 x1), times 3.3 in the 7% of rows where x2 is missing"""
    return missing(n, rng, 0.07)


@scenario(1000, (300, 3000), right="x0 + x1 + absent", limits=[WHERE_MISSING])
def many_missing(n, rng):
    """The same in 25% of rows"""
    return missing(n, rng, 0.25)


@scenario(4000, (300, 1000), right="x0 + product", limits=[error(0.05)])
def hidden_product(n, rng):
    """50 columns; h = 0.1 exp(0.6 x0 + 0.6 x1 x2)"""
    x = normal(n, rng, 50)
    return follow(x, rng, 0.1 * np.exp(0.6 * x.x0 + 0.6 * x.x1 * x.x2), product=x.x1 * x.x2)


# A model with one score for each patient cannot make curves cross.
ARMS = [
    mean_risk(f"of arm {arm}", f"arm == {arm}", 0.05, ("Hazard", "Trees", "Stack"))
    for arm in (0, 1)
]


@scenario(2000, (200, 600), limits=ARMS)
def crossing_hazards(n, rng):
    """Arm 0 has h = 0.32 in year 1 and then 0.05; arm 1 has 0.08 and then 0.2; t = 1"""
    x = normal(n, rng)
    x["arm"] = rng.integers(2, size=len(x))
    early, late = np.where(x.arm, 0.08, 0.32), np.where(x.arm, 0.2, 0.05)
    return follow(x, rng, late, first_year=early, time=1.0)


@scenario(
    150, (60, 500), right="x0 + x1", limits=[limits.scaled_weights(m) for m in (1.0001, 0.001)]
)
def survey_weights(n, rng):
    """20 columns; the usual hazard; whole-number weights of 500 to 3,000"""
    x = normal(n, rng, 20)
    case = follow(x, rng, usual(x))
    return replace(case, options={"sample_weight": rng.integers(500, 3001, n)})


@scenario(5000, (500,), right="arm + stage", limits=[limits.AS_EXPANDED, error(0.03)])
def table_of_counts(n, rng):
    """h = 0.05 exp(0.8 stage - 0.6 arm); yearly visits; the rows are tallied for `counts`; t = 4"""
    x = pd.DataFrame(rng.integers([2, 3], size=(n + N_NEW, 2)), columns=["arm", "stage"])
    hazard, end = 0.05 * np.exp(0.8 * x.stage - 0.6 * x.arm), rng.integers(1, 8, len(x)).clip(max=5)
    case = at_visits(follow(x, rng, hazard, censoring=end, time=4.0))
    table = case.train.value_counts(sort=False).reset_index()
    return replace(case, train=table, options={"counts": "count"})


@scenario(300, (100, 1000), right="x0 + x1", limits=[limits.AS_WITH_GROUPS])
def tripled_rows(n, rng):
    """The usual hazard; each of the rows counted here is present three times"""
    x = normal(n, rng)
    return repeated(follow(x, rng, usual(x)), 3)


@scenario(150, (60, 500), limits=[limits.SCORED_AS_WITH_GROUPS])
def doubled_noise(n, rng):
    """h = 0.1; each of the rows counted here is present twice"""
    return repeated(follow(normal(n, rng), rng, 0.1), 2)


@scenario(500, (150, 2000), right="x0 + x1", limits=[limits.AS_WITH_GROUPS])
def alike_by_chance(n, rng):
    """The usual hazard; four binary columns and yearly visits, so patients look alike; t = 4"""
    x = np.sign(normal(n, rng))
    return repeated(at_visits(follow(x, rng, usual(x), censoring=5.0, time=4.0)), 1)


@scenario(300, (100, 1000), right="x0 + x1", limits=[limits.WITHOUT_BLANKS])
def blank_columns(n, rng):
    """The usual hazard; five more columns are constant, and five empty"""
    x = normal(n, rng)
    blanks = {f"blank{i}": np.nan if i % 2 else 1.0 for i in range(10)}
    return follow(x.assign(**blanks), rng, usual(x))


@scenario(500, (150, 2000))
def cure_fraction(n, rng):
    """The log odds of a cure are -1.2 x0; the rest have h = 0.5 exp(0.5 x1)"""
    x = normal(n, rng)
    return follow(x, rng, 0.5 * np.exp(0.5 * x.x1), cured=expit(-1.2 * x.x0))


@scenario(500, (150, 2000), right="x0 + x1")
def discrete_times(n, rng):
    """Three times the usual hazard; events and censoring fall on the times 1 to 4; t = 2"""
    x = normal(n, rng)
    return at_visits(follow(x, rng, 3 * usual(x), censoring=rng.integers(1, 5, len(x)), time=2.0))


@scenario(500, (150, 2000), right="true_x0 + x1")
def outliers(n, rng):
    """The usual hazard; in 1% of the training rows, x0 is recorded 50 times too large"""
    x = normal(n, rng)
    case = follow(x, rng, usual(x), true_x0=x.x0)
    recorded = case.train.x0 * np.where(np.arange(n) % 100 == 0, 50, 1)
    return replace(case, train=case.train.assign(x0=recorded))


@scenario(500, (150, 2000), right="x0 + x1")
def strong_effects(n, rng):
    """h = 0.1 exp(2.5 x0 - 1.5 x1)"""
    x = normal(n, rng)
    return follow(x, rng, 0.1 * np.exp(2.5 * x.x0 - 1.5 * x.x1))


@scenario(1000, (300, 3000), right="x0 + first + last")
def rare_levels(n, rng):
    """h = 0.1 exp(0.5 x0), times 4 and 1/4 in two of a factor's ten levels, each 4% of rows"""
    x = normal(n, rng)
    shares = [0.04, 0.5, 0.2, 0.1, 0.04, 0.02, 0.02, 0.02, 0.02, 0.04]
    # Levels recur every 50 rows, so that the training rows hold each of them.
    codes = np.resize(np.repeat(np.arange(10), np.rint(50 * np.array(shares)).astype(int)), len(x))
    x["site"] = pd.Categorical.from_codes(codes, list("abcdefghij"))
    first, last = 1.0 * (codes == 0), 1.0 * (codes == 9)
    hazard = 0.1 * np.exp(0.5 * x.x0) * 4 ** (first - last)
    return follow(x, rng, hazard, first=first, last=last)


@scenario(1000, (300, 3000), right="x0 + x1")
def heavy_censoring(n, rng):
    """The usual hazard; exponential censoring of mean 1.2, which hides 87% of events; t = 3"""
    x = normal(n, rng)
    return follow(x, rng, usual(x), censoring=rng.exponential(1.2, len(x)), time=3.0)


@scenario(500, (150, 2000))
def pure_noise(n, rng):
    """10 columns; h = 0.1"""
    return follow(normal(n, rng, 10), rng, 0.1)


@scenario(500, (150, 2000), right="above + x1")
def threshold(n, rng):
    """h = 0.06 exp(0.4 x1), times 4 where x0 > 0.5"""
    x = normal(n, rng)
    above = 1.0 * (x.x0 > 0.5)
    return follow(x, rng, 0.06 * np.exp(0.4 * x.x1) * 4**above, above=above)


@scenario(500, (150, 2000), right="distance + x1")
def u_shape(n, rng):
    """h = 0.04 exp(1.2 abs(x0) + 0.4 x1)"""
    x = normal(n, rng)
    return follow(x, rng, 0.04 * np.exp(1.2 * x.x0.abs() + 0.4 * x.x1), distance=x.x0.abs())


@scenario(1000, (300, 3000), right="x0 + x1 + x2", **of_hazards(0.05, 0.03))
def competing_risks(n, rng):
    """Cause 1 has the usual hazard, and cause 2 has 0.1 exp(0.7 x0 + 0.7 x2)"""
    x = normal(n, rng)
    return compete(x, rng, usual(x), 0.1 * np.exp(0.7 * x.x0 + 0.7 * x.x2))


@scenario(1500, (500, 5000), right="x0 + x1 + x2", **of_hazards(0.02, 0.01))
def rare_cause(n, rng):
    """Cause 1 has h = 0.004 exp(0.7 x2), which 2% are seen to have; cause 2 has the usual hazard"""
    x = normal(n, rng)
    return compete(x, rng, 0.004 * np.exp(0.7 * x.x2), usual(x))


# The first risk sets are small, so at 1,000 rows even the right model's bias is often 0.03.
@scenario(3000, (300, 1000), right="x0 + x1", **of_hazards(0.05, 0.03))
def delayed_entry(n, rng):
    """The usual hazard; entry is uniform on 0 to 4, and only those who reach it are seen"""
    x = normal(2 * n, rng)
    return enter(follow(x, rng, usual(x)), rng.uniform(0, 4, len(x)), n)


@scenario(3000, (300, 1000), right="x0 + x1", **of_hazards(0.05, 0.03))
def dependent_entry(n, rng):
    """The same, with each entry time multiplied by exp(-0.6 x0)"""
    x = normal(2 * n, rng)
    return enter(follow(x, rng, usual(x)), rng.uniform(0, 4, len(x)) * np.exp(-0.6 * x.x0), n)


@scenario(2000, (600, 5000), right="x0 + x1", **of_hazards(0.05, 0.03))
def age_scale(n, rng):
    """The usual hazard times exp(age / 10 - 5) / 20; entry at 50 to 80 for 3 to 10 years; t = 75"""
    x = normal(2 * n, rng)
    entry = rng.uniform(50, 80, len(x))
    end = entry + rng.uniform(3, 10, len(x))
    # On this clock the hazard is constant.
    clock, last = np.expm1((end - 50) / 10) / 2, np.expm1(2.5) / 2
    case = follow(x, rng, usual(x), censoring=clock, time=last)
    ages = case.train.assign(time=50 + 10 * np.log1p(2 * case.train.time))
    return enter(replace(case, train=ages, time=75.0), entry, n)


@scenario(1500, (500, 5000), right="x0 + x1 + x2", **of_hazards(0.05, 0.03))
def late_competing_risks(n, rng):
    """The causes of competing_risks, with the entry of dependent_entry"""
    x = normal(3 * n, rng)
    case = compete(x, rng, usual(x), 0.1 * np.exp(0.7 * x.x0 + 0.7 * x.x2))
    return enter(case, rng.uniform(0, 4, len(x)) * np.exp(-0.6 * x.x0), n)


@scenario(1000, (300, 3000), right="x0 + x1", **of_hazards(0.05, 0.03))
def changing_covariate(n, rng):
    """The usual hazard; x0 changes yearly, with a correlation of 0.6; curves hold it fixed"""
    x = normal(n, rng)
    case, rows, episodes = follow(x, rng, usual(x)), x[:n].assign(id=np.arange(n)), []
    end = rng.uniform(0, 15, n)
    for year in range(15):
        death = year + rng.exponential(1 / usual(rows))
        stop = np.minimum(end[rows.id], year + 1)
        status = 1 * (death <= stop)
        episodes.append(rows.assign(entry=year, time=np.minimum(death, stop), status=status))
        rows = rows[episodes[-1].time == year + 1]
        rows = rows.assign(x0=0.6 * rows.x0 + 0.8 * rng.standard_normal(len(rows)))
    train, response = pd.concat(episodes, ignore_index=True), "Surv(entry, time, status)"
    return replace(case, train=train, response=response, options={"groups": "id"})


@scenario(2982, limits=[reversal("nodes", 0, 34, 0.03), reversal("progesterone", 5000, 0, 0.03)])
def rotterdam(n, rng):
    """SurvSet's rott2: death within 5 years of surgery"""
    return real(sb.datasets.load_survset("rott2"), 60.0)


@scenario(686, limits=[reversal("pnodes", 1, 51, 0.03), reversal("progrec", 2380, 0, 0.03)])
def gbsg(n, rng):
    """SurvSet's GBSG2: recurrence or death within 5 years"""
    return real(sb.datasets.load_survset("GBSG2"), 1826.0)


@scenario(418, limits=[reversal("bili", 0.3, 28, 0.03)])
def pbc(n, rng):
    """The Mayo Clinic's pbc, with age, bilirubin, albumin and oedema: death within 5 years"""
    return real(pd.read_csv(PBC, comment="#"), 1826.0)
