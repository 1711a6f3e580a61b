"""Recalibration, against R's coxph and against simulated shifts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survbag as sb
from tests.reference import from_r, public_data

R = from_r("recalibration")
TIMES = [12, 60, 120]
RIGHT = "~ age + hgb + mspike"
CAUSES = 'Surv(time, outcome, censored = "alive")'
FORMULA = "Surv(time, status) ~ x0 + x1"


@pytest.fixture(scope="module")
def cohorts():
    mgus = public_data("mgus2").dropna()
    row = np.arange(1, len(mgus) + 1)
    mgus = mgus.assign(
        entry=np.minimum(row % 4 * 10, mgus["time"] - 0.5),
        w=1 + row % 3 / 2,
        dead=mgus["outcome"] == "death",
    )
    return mgus[mgus["age"] < 72], mgus[mgus["age"] >= 72]


def simulate(seed, n_rows, rate=0.1, effect=1.0, end=8.0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n_rows, 2))).add_prefix("x")
    hazard = rate * np.exp(effect * (0.8 * data["x0"] - 0.5 * data["x1"]))
    death, censoring = rng.exponential(1 / hazard), rng.exponential(15, n_rows).clip(max=end)
    return data.assign(time=np.minimum(death, censoring), status=death <= censoring, hazard=hazard)


@pytest.mark.parametrize("update", ["baseline", "slope"])
@pytest.mark.parametrize(
    ("case", "formula", "weight"),
    [
        ("plain", f"Surv(time, dead) {RIGHT}", None),
        ("entry", f"Surv(entry, time, dead) {RIGHT}", None),
        ("strata", f"Surv(time, dead) {RIGHT} + strata(sex)", None),
        ("weights", f"Surv(time, dead) {RIGHT}", "w"),
    ],
)
def test_equals_coxph_on_the_linear_predictor(cohorts, case, formula, weight, update):
    (old, new), expected = cohorts, R[case][update]
    fit = sb.Cox(0).fit(formula, old).recalibrate(new, None, weight, slope=update == "slope")
    assert_allclose(fit.predict_cumulative_hazard(new[:4], TIMES), expected["hazard"], rtol=1e-5)
    slope, error = fit.slopes_[["slope", "se"]].iloc[0]
    assert_allclose([slope, error], [expected["slope"], expected["se"] or np.nan], rtol=1e-5)


def test_each_cause_is_updated_as_coxph_does(cohorts):
    old, new = cohorts
    fit = sb.Cox(0).fit(f"{CAUSES} {RIGHT}", old).recalibrate(new, slope=True)
    death, progression = R["plain"]["slope"], R["progression"]["slope"]
    assert_allclose(fit.slopes_["slope"], [death["slope"], progression["slope"]], rtol=1e-5)
    hazard = np.add(death["hazard"], progression["hazard"])
    assert_allclose(fit.predict_cumulative_hazard(new[:4], TIMES), hazard, rtol=1e-5)
    total = sum(fit.predict_incidence(new, TIMES, cause, given=6) for cause in (1, 2))
    assert_allclose(total + fit.predict_survival(new, TIMES, given=6), 1)


def test_a_blend_of_one_model_is_updated_as_that_model(cohorts):
    old, new = cohorts
    models = sb.Cox(), sb.SurvivalStack({"cox": sb.Cox()}, cv=2, random_state=0)
    alone, blend = (m.fit(f"{CAUSES} {RIGHT}", old).recalibrate(new, slope=True) for m in models)
    for cause in (1, 2):
        risks = (fit.predict_incidence(new, TIMES, cause) for fit in (alone, blend))
        assert_allclose(*risks, atol=0.003)


MODELS = {
    "cox": sb.Cox(),
    "trees": sb.BaggedSurvivalTrees(30, random_state=0),
    "hazard": sb.HazardDSA(n_estimators=5, random_state=0),
    "dsa": sb.SurvivalDSA(n_estimators=5, random_state=0),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_shift_is_mended_and_the_result_is_saved(name, tmp_path):
    old = MODELS[name].fit(FORMULA, simulate(0, 500))
    new = simulate(1, 3000, rate=0.25, effect=0.5, end=12.0)
    before, truth = old.predict_survival(new, 4), np.exp(-4 * new[["hazard"]].to_numpy())
    level, both = old.recalibrate(new), old.recalibrate(new, slope=True)
    errors = [np.abs(fit.predict_survival(new, 4) - truth).mean(axis=None) for fit in (level, both)]
    assert errors[1] < 0.04 < errors[0] < 0.6 * np.abs(before - truth).mean(axis=None)
    assert_array_equal(old.predict_survival(new, 4), before)

    both.save(tmp_path / "model")
    old.fit(FORMULA, new[:50])
    loaded = sb.load(tmp_path / "model")
    assert_array_equal(loaded.predict_survival(new[:9], 11), both.predict_survival(new[:9], 11))
    assert loaded.summary() == both.summary()
    assert loaded.importance().index[0] == "x0"
    assert loaded.score(new) > 0.58
    medians = loaded.predict_median(new[:200]) * new["hazard"][:200] / np.log(2)
    assert abs(np.median(medians) - 1) < 0.1
    with pytest.warns(UserWarning, match="ends at 12"):
        assert loaded.predict_survival(new[:1], 13).isna().all(axis=None)


def test_it_is_validated_and_explained():
    fit = sb.Cox().fit(FORMULA, simulate(0, 500))
    new, later = (simulate(seed, 8000, rate=0.25, effect=0.5) for seed in (1, 2))
    models = {"old": fit, "new": fit.recalibrate(new, slope=True)}
    scores = sb.validate(models, later, times=4, censoring="km").scores
    table = scores.pivot(index="model", columns="metric", values="estimate")
    table = table[["observed_expected", "calibration_slope"]]
    assert_allclose(table.loc["new"], 1, atol=0.12)
    assert (abs(table.loc["old"] - 1) > 0.4).all()
    explained = models["new"].explain(later[:3], 4)
    total = explained.contributions.sum(axis=1) + explained.reference
    assert_allclose(total, models["new"].predict_incidence(later[:3], 4)[4])


def test_curves_that_cross_still_cross():
    def trial(seed, n_rows, factor):
        rng = np.random.default_rng(seed)
        arm, draw = np.arange(n_rows) % 2, rng.exponential(size=n_rows) / factor
        early, late = np.array([[0.5, 0.1], [0.05, 0.4]])[:, arm]
        time = np.where(draw < early, draw / early, 1 + (draw - early) / late)
        return pd.DataFrame({"arm": arm, "time": time.clip(max=5), "status": time < 5})

    trees = sb.BaggedSurvivalTrees(10, bootstrap="efron", random_state=0)
    fit = trees.fit("Surv(time, status) ~ arm", trial(0, 3000, 1)).recalibrate(trial(1, 3000, 1.5))
    truth = np.exp(-1.5 * np.array([[0.5, 0.65], [0.1, 1.3]]))
    assert_allclose(fit.predict_survival(pd.DataFrame({"arm": [0, 1]}), [1, 4]), truth, atol=0.05)


def test_counts_and_split_rows_change_nothing():
    old, new = simulate(0, 200).assign(start=0.0), simulate(1, 100).assign(start=0.0, n=2)
    old, new = (data.assign(id=np.arange(len(data))) for data in (old, new))
    fit = sb.Cox().fit("Surv(start, time, status) ~ x0 + x1", old, groups="id")
    half = new["time"] / 2
    rows = pd.concat([new.assign(time=half, status=False), new.assign(start=half)])
    whole, split = (fit.recalibrate(data, slope=True) for data in (new, rows))
    assert_allclose(whole.slopes_, split.slopes_)
    twice = fit.recalibrate(new.drop(columns="id"), slope=True, counts="n").slopes_
    assert_allclose(twice["se"] * 2**0.5, whole.slopes_["se"], rtol=0.25)


def test_a_model_of_no_covariate_becomes_the_cohorts_curve():
    new = simulate(1, 300, rate=0.3)
    fit = sb.KaplanMeier().fit(FORMULA, simulate(0, 100)).recalibrate(new, slope=True)
    own = sb.KaplanMeier().fit(FORMULA, new)
    assert_allclose(*(m.predict_survival(new[:1], [1, 4]) for m in (fit, own)), atol=0.005)
    assert fit.slopes_["se"].isna().all()


def test_refusals_and_warnings(cohorts):
    data = simulate(0, 100)
    fit = sb.Cox().fit(FORMULA, data)
    with pytest.raises(ValueError, match="no events"):
        fit.recalibrate(data.assign(status=False))
    with pytest.raises(TypeError, match="slope must be True or False"):
        fit.recalibrate(data, slope=0.8)
    with pytest.raises(TypeError, match="fitted afresh"):
        fit.recalibrate(data).fit(FORMULA, data)
    with pytest.raises(TypeError, match="original_"):
        fit.recalibrate(data).equation()
    with pytest.warns(UserWarning, match="'x1' is missing in every"):
        fit.recalibrate(data.assign(x1=np.nan))
    with pytest.warns(UserWarning, match="negative"):
        fit.recalibrate(data.assign(x0=-data["x0"], x1=-data["x1"]), slope=True)
    old, new = cohorts
    with pytest.warns(UserWarning, match="no event of 'progression'"):
        rare = sb.Cox().fit(f"{CAUSES} {RIGHT}", old).recalibrate(new.query("outcome < 'p'"))
    assert not rare.predict_incidence(new, 60, "progression").any(axis=None)
