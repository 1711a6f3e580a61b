"""HazardDSA against R, brute force and simulated truth."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from tests.reference import from_r, public_data

R = from_r("hazard")
PBC = public_data("pbc").assign(**R["columns"])
FORMULA = "Surv(time, status) ~ ."
QUICK = {"n_estimators": 20, "random_state": 0}


def cohort(n=1500, seed=0):
    """Age bends at 60; the arm halves the hazard up to time 2, and then doubles it."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"age": rng.normal(60, 10, n), "noise": rng.normal(size=n)})
    data["arm"] = rng.choice(["old", "trial"], n)
    hazard = 0.15 * np.exp(0.08 * np.maximum(data["age"] - 60, 0))
    early, late = (hazard * np.where(data["arm"] == "trial", ratio, 1) for ratio in (0.5, 2))
    exposure = rng.exponential(size=n)
    death = np.where(exposure < 2 * early, exposure / early, 2 + (exposure - 2 * early) / late)
    end = rng.uniform(1, 10, n)
    return data.assign(time=np.minimum(death, end), status=death <= end)


@pytest.fixture(scope="module")
def fit():
    return sb.HazardDSA(random_state=0).fit(FORMULA, cohort())


@pytest.mark.parametrize(
    ("case", "left", "weight"),
    [("tied", "months", None), ("weighted", "months", "weight"), ("late", "entry, months", None)],
)
def test_a_forced_model_is_coxph_on_split_rows(case, left, weight):
    force = ["age", "pmin(bili, 3)", "edema", "albumin", "bili*time", "age*albumin"]
    model = sb.HazardDSA(6, force=force, periods=[24, 60], bootstrap=None)
    model.fit(f"Surv({left}, status) ~ age + bili + albumin + edema", PBC, weight)
    names = [*force[:4], "bili", "bili*(time > 24)", "bili*(time > 60)", force[-1]]
    assert sorted(model.coef_.index) == sorted(names)
    assert_allclose(model.coef_[names], R[case]["coef"], rtol=1e-5)
    assert_allclose(model.predict_survival(PBC[:4], R["times"]), R[case]["survival"], atol=1e-6)


def test_a_forced_model_is_a_poisson_glm():
    force = ["age", "pmax(albumin, 3.5)", "bili"]
    model = sb.HazardDSA(3, force=force, bootstrap=None)
    model.fit("Surv(exact, status) ~ age + bili + albumin", PBC[:120])
    assert_allclose(model.coef_[force], R["poisson"], rtol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_each_size_has_the_subset_of_greatest_partial_likelihood(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(2, size=(300, 5)), columns=list("abcde"))
    time = rng.exponential(np.exp(-X @ rng.permutation([1.3, -0.9, 0.55, 0, 0])))

    def log_likelihood(columns):
        score = sb.Cox(0).fit(X[list(columns)], sb.Surv(time)).predict(X)
        return sum(
            s - np.log(np.exp(score[time >= t]).sum()) for s, t in zip(score, time, strict=True)
        )

    found = sb.HazardDSA(3, 1, bootstrap=None, random_state=0).fit(X, sb.Surv(time)).best_models()
    for size in (1, 2, 3):
        assert found[size].terms == max(combinations(X, size), key=log_likelihood)


def test_hazard_ratios_are_the_true_ones(fit):
    assert fit.periods_ == pytest.approx([2], abs=0.2)
    arm = fit.hazard_ratios("arm").loc["trial"]
    assert_allclose(arm["hazard_ratio"], [0.5, 2], rtol=0.2)
    assert (arm["lower"] < [0.5, 2]).all()
    assert (arm["upper"] > [0.5, 2]).all()
    age = fit.hazard_ratios("age", [45, 75], reference=60)["hazard_ratio"]
    assert_allclose(age, np.repeat([1, np.exp(1.2)], 2), rtol=0.25)
    assert fit.importance().index[-1] == "noise"
    assert fit.stability().loc["arm", "changing"] == 1
    assert fit.stability().loc["noise", "changing"] < 0.5


def test_hazard_ratios_are_those_of_the_curves(fit):
    rows = cohort()
    edges = [0, *fit.periods_, 6]
    old, trial = (
        np.log(np.diff(fit.predict_cumulative_hazard(rows.assign(arm=arm), edges))).mean(axis=0)
        for arm in ("old", "trial")
    )
    assert_allclose(fit.hazard_ratios("arm").loc["trial", "hazard_ratio"], np.exp(trial - old))


def test_the_spread_of_a_plain_effect_is_its_standard_error():
    data = cohort(600).assign(arm=lambda d: 1.0 * (d["arm"] == "trial"))
    formula = "Surv(time, status) ~ arm + noise"
    model = sb.HazardDSA(1, force="arm", periods=None, random_state=0).fit(formula, data)
    _, lower, upper = np.log(model.hazard_ratios("arm").iloc[-1])
    error = sb.Cox(0).fit(formula, data).standard_error_["arm"]
    assert (upper - lower) / 3.92 == pytest.approx(error, rel=0.2)


def test_the_equation_gives_the_hazards(fit):
    rows = cohort()[:50].query("40 < age < 80 and abs(noise) < 2")
    scope = {"age": rows["age"], "noise": rows["noise"], "armtrial": rows["arm"] == "trial"}
    scope |= {"pmin": np.minimum, "pmax": np.maximum}
    for start, stop in [(0, 1), (4, 5)]:
        total = sum(c * eval(term, scope | {"time": stop}) for term, c in fit.coef_.items())
        hazard = np.diff(fit.predict_cumulative_hazard(rows, [start, stop]))[:, 0]
        assert np.ptp(np.log(hazard) - total) < 1e-5


def test_unbagged_it_is_one_short_equation():
    model = sb.HazardDSA(bootstrap=None, random_state=0).fit(FORMULA, cohort())
    assert len(model.coef_) <= 6
    assert model.coef_.filter(like="armtrial*(time").sum() == pytest.approx(np.log(4), abs=0.3)
    assert model.hazard_ratios("arm")["lower"].isna().all()
    assert model.coef_.index[0] in model.summary()


def test_proportional_hazards_get_no_cut_and_noise_little_weight():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 8))
    model = sb.HazardDSA(**QUICK).fit(X, sb.Surv(rng.exponential(size=600)))
    assert not len(model.periods_)
    assert model.predict(X).std() < 0.06


@pytest.mark.parametrize("bootstrap", ["efron", "rubin", None])
def test_a_rare_level_without_events_gets_a_moderate_ratio(bootstrap):
    data = cohort(200)
    data["site"] = np.where((~data["status"]).cumsum() * ~data["status"] % 12 == 1, "rare", "usual")
    model = sb.HazardDSA(bootstrap=bootstrap, **QUICK).fit(FORMULA, data)
    for sized in model.best_models().values():
        assert abs(sized.coef.get("siteusual", 0)) < 6
    assert model.hazard_ratios("site")["hazard_ratio"].between(0.02, 50).all()


def test_wide_data_keep_the_columns_that_are_not_searched():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 1)) + rng.normal(size=(80, 200))).add_prefix("g")
    y = sb.Surv(rng.exponential(np.exp(-X.mean(axis=1))))
    model, cox = sb.HazardDSA(0, **QUICK).fit(X, y), sb.Cox().fit(X, y)
    assert_allclose(model.coef_[cox.coef_.index], cox.coef_, atol=1e-4)
    importance = model.importance().loc[X.columns]
    assert_allclose(importance["importance"], abs(cox.coef_) * X.std(ddof=0), atol=1e-4)
    name = importance["lower"].isna().idxmax()
    ratio = model.hazard_ratios(name, 1, reference=0)["hazard_ratio"].item()
    assert np.log(ratio) == pytest.approx(model.coef_[name])


def test_a_given_model_is_judged_by_its_held_out_partial_likelihood():
    data, folds = cohort(90), np.arange(90) % 3
    risks = []
    for fold in range(3):
        held_out = data[folds == fold]
        cox = sb.Cox(0).fit("Surv(time, status) ~ arm", data[folds != fold])
        score, time = cox.predict(held_out), held_out["time"].to_numpy()
        terms = [
            np.log(np.exp(score[time >= t]).sum()) - s for s, t in zip(score, time, strict=True)
        ]
        risks.append(np.mean(terms * held_out["status"]))
    risk = sb.HazardDSA(cv=folds).cv_risk_of(["arm"], FORMULA, data)
    assert risk == pytest.approx(np.mean(risks))


def test_a_fold_may_end_before_a_cut():
    data = cohort(100)
    model = sb.HazardDSA(2, periods=data["time"].nlargest(2).mean(), n_estimators=2)
    scores = sb.compare(model, FORMULA, data, cv=2, repeats=1, random_state=0).scores
    assert scores.query("metric == 'concordance'")["estimate"].notna().all()


@pytest.mark.parametrize(("variable", "n_lines"), [("age", 2), ("arm", 1)])
def test_the_plot_draws_the_table(fit, variable, n_lines):
    over_range, over_time = fit.plot_hazard_ratios(variable).axes
    first = fit.hazard_ratios(variable).xs(0, level="start")["hazard_ratio"]
    assert_allclose(over_range.lines[0].get_ydata(), first)
    assert len(over_time.get_legend().get_texts()) == n_lines


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"periods": [2], "maxorderint": 1}, "periods would be ignored"),
        ({"periods": None, "force": "arm*time"}, "periods has no cut"),
        ({"periods": [2, 365]}, "periods has a cut at 365"),
        ({"periods": list(range(1, 40))}, "limit is 20"),
        ({"bootstrap": "proper"}, "bootstrap"),
        ({"cv": np.arange(60)}, "one row at a time"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        sb.HazardDSA(**arguments).fit(FORMULA, cohort(60))
