from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from survbag.inputs.labelled import read_survival

FORMULA = "Surv(time, status) ~ age + marker + centre"
OPTIONS = {
    "hare": {},
    "hare_options": {"penalty": 2, "maxdim": 6, "prophaz": True, "linear": ["age"]},
    "hare_exclude": {"penalty": 2, "exclude": [("time", "age"), ("age", "marker")]},
}
pytestmark = pytest.mark.filterwarnings("ignore:Censoring model. hare warned. convergence[^;]*$")


@pytest.mark.r
@pytest.mark.parametrize("name", OPTIONS)
def test_weights_equal_plain_r(case, name):
    model = sb.HareCensoring(floor=1e-12, **OPTIONS[name])
    assert_allclose(sb.ipcw(FORMULA, case["data"], censoring=model), case[name], rtol=1e-6)


@pytest.mark.r
def test_counts_equal_repeated_rows(cohort, counts):
    rows = np.repeat(np.arange(len(cohort)), counts.astype(int))
    weighted = sb.ipcw(FORMULA, cohort, censoring="hare", counts=counts)
    repeated = sb.ipcw(FORMULA, cohort.iloc[rows], censoring="hare", counts=np.ones(len(rows)))
    assert_allclose(weighted[rows], repeated)


@pytest.mark.r
def test_extreme_origins_and_units_lose_no_column(cohort):
    moved = cohort.assign(age=cohort.age * 1e6 + 1e12, time=cohort.time * 1e-7)
    expected = sb.ipcw(FORMULA, cohort, censoring="hare")
    assert_allclose(sb.ipcw(FORMULA, moved, censoring="hare"), expected, rtol=1e-4)


@pytest.mark.r
def test_no_covariates_come_near_kaplan_meier(cohort):
    found, expected = (
        sb.ipcw("Surv(time, status) ~ 1", cohort, censoring=name, horizon=3)
        for name in ("hare", "km")
    )
    assert_allclose(found, expected, rtol=0.1)
    assert not np.allclose(found, expected)


@pytest.mark.r
def test_every_resample_gives_a_falling_floored_curve():
    data = sb.datasets.load_dlbcl()
    bound = sb.HareCensoring("~ W1 + W2 + W3").bind(read_survival("Surv(time, status) ~ W1", data))
    rng = np.random.default_rng(1)
    for weights in [*rng.poisson(1.0, (8, 240)), *rng.dirichlet(np.ones(240), 4)]:
        G = bound.fit(weights.astype(float))
        curves = G.before(np.arange(240), np.array([[0, 1, 5, 10, 20, 1e3, np.inf]]))
        assert (curves[:, 0] == 1).all()
        assert (np.diff(curves) <= 0).all()
        assert curves.min() >= 0.01 or G.notes


@pytest.mark.r
def test_a_fit_that_diverges_silently_is_replaced_by_a_smaller_one():
    notes = Counter()
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, (500, 1))
        rate = np.exp(1.5 * x) / 2.5
        death, leaving = rng.exponential(np.exp(1.5 * x)), rng.exponential(1 / rate)
        sample = read_survival(x, sb.Surv(np.minimum(death, leaving), death <= leaving))
        G = sb.HareCensoring().bind(sample).fit(sample.weight)
        assert np.abs(G.before(np.arange(500), np.ones((1, 1))) - np.exp(-rate)).mean() < 0.08
        notes += G.notes
    assert notes["hare diverged, and was refitted with fewer basis functions"]


@pytest.mark.r
def test_inputs_that_crash_or_mislead_hare_are_survived(run_python):
    printed = run_python("""
        import warnings
        import numpy as np
        import survbag as sb

        rng = np.random.default_rng(0)
        for rows, columns, censored, tied in [
            (100, 3, 1, 0), (30, 40, 15, 0), (24, 2, 12, 0), (100, 3, 0, 0), (100, 3, 10, 0),
            (100, 3, 40, 1),
        ]:
            time, event = rng.exponential(size=rows), np.arange(rows) >= censored
            y = sb.Surv(np.where(~event & bool(tied), 1.0, time), event)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                weights = sb.ipcw(y, rng.normal(size=(rows, columns)), censoring="hare")
            assert np.array_equal(weights, sb.ipcw(y))
            print([str(warning.message).partition("hare, as ")[2] for warning in caught])

        # Awkward small samples give finite weights, and R prints nothing.
        rng = np.random.default_rng(0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(60):
                rows = rng.integers(40, 70)
                X = rng.standard_cauchy((rows, rng.integers(1, 8))).round(rng.integers(3))
                y = sb.Surv(rng.exponential(3, rows).round(rng.integers(2)), rng.random(rows) < 0.5)
                weights = sb.ipcw(y, X, censoring="hare", sample_weight=rng.poisson(1.5, rows))
                assert ((weights[y["event"]] >= 1) & (weights[y["event"]] <= 100)).all()
        assert all(warning.category is UserWarning for warning in caught)
        assert any("diverged" in str(warning.message) for warning in caught)
    """)
    assert printed.splitlines() == [
        "['under 11 rows were censored (1 fit)']",
        "['there were no more rows than columns (1 fit)']",
        "['there were under 25 rows (1 fit)']",
        "[]",
        "['under 11 rows were censored (1 fit)']",
        "['all censoring was at one time (1 fit)']",
    ]


def test_limits_are_refused_before_r_starts():
    with pytest.raises(ValueError, match=r'52 columns.*78.*HareCensoring\("~ '):
        sb.ipcw("Surv(time, status) ~ .", sb.datasets.load_dlbcl(), censoring="hare")
    tall = pd.DataFrame({"t": np.arange(20_001.0), "d": 1})
    with pytest.raises(ValueError, match="20,000 rows"):
        sb.ipcw("Surv(t, d) ~ 1", tall, censoring="hare")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maxdim": 53}, "maxdim"),
        ({"penalty": -1}, "penalty"),
        ({"floor": 0}, "floor"),
        ({"linear": ["weight"]}, "linear names .'weight'."),
        ({"exclude": ["time", "age"]}, "list of pairs"),
        ({"exclude": [("time", "age")], "additive": True}, "only one of"),
        ({"formula": "~ strata(centre)"}, "strata"),
    ],
)
def test_bad_options_are_named(cohort, options, message):
    with pytest.raises(ValueError, match=message):
        sb.ipcw(FORMULA, cohort, censoring=sb.HareCensoring(**options))
