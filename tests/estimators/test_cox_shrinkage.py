"""What the default Cox model spares, what it adds, and what may not move it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

import survbag as sb
from tests.reference import public_data

PBC = public_data("pbc")
OUTCOME = "Surv(time, status) ~ "


def follow(log_hazard, rng):
    death, end = rng.exponential(np.exp(-log_hazard)), rng.exponential(3, len(log_hazard))
    return {"time": np.minimum(death, end), "status": death < end}


def cohort(n=200, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["age", "size"])
    data["centre"], data["sex"] = rng.choice(list("abcde"), n), rng.choice(["f", "m"], n)
    effect = 0.5 * data["age"] * (data["sex"] == "f") + 1.5 * (data["centre"] == "a")
    return data.assign(**follow(effect.to_numpy(), rng))


def curves(model, right, data, new=None, **options):
    fit = model.fit(OUTCOME + right, data, **options)
    return fit.predict_survival(data if new is None else new, [0.3, 1]).to_numpy()


@pytest.fixture(scope="module")
def genes():
    clinical = PBC[["age", "albumin", "edema"]].assign(bili=np.log(PBC["bili"]))
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(PBC), 3000))).add_prefix("g")
    return clinical.join(noise), sb.Surv(PBC["time"], PBC["status"])


def test_a_few_strong_columns_are_kept_among_thousands(genes):
    scores = sb.compare(sb.Cox(), *genes, repeats=1, random_state=0).scores
    assert scores.query("model == 'Cox' and metric == 'concordance'")["estimate"].item() > 0.81
    coef = sb.Cox().fit(*genes).coef_
    assert coef["bili"] == pytest.approx(0.89, abs=0.1)
    assert coef["albumin"] == pytest.approx(-0.8, abs=0.2)
    assert np.linalg.norm(coef.filter(regex=r"^g")) < 0.25


def test_forced_columns_are_unpenalised_among_thousands(genes):
    X, y = genes
    names = ["age", "albumin", "edema", "bili"]
    alone = sb.Cox(0).fit(X[names], y).coef_
    fit = sb.Cox(force=names).fit(X, y)
    coef, X = fit.coef_, X.clip(*fit.predictor_.limits, axis=1)
    rest = X[names].assign(rest=X.drop(columns=names) @ coef.drop(names), **PBC[["time", "status"]])
    assert_allclose(coef[names], sb.Cox(0).fit(OUTCOME + ". + offset(rest)", rest).coef_, rtol=1e-5)
    assert_allclose(sb.Cox(1e9, force=names).fit(X, y).coef_[names], alone, rtol=1e-3)


def test_a_lone_strong_column_stands_out_in_a_small_sample():
    found = []
    for rng in map(np.random.default_rng, range(12)):
        X = rng.normal(size=(100, 500))
        found.append(sb.Cox().fit(X, sb.Surv(*follow(0.7 * X[:, 0], rng).values())).coef_["x1"])
    assert 0.48 < np.mean(found) < 0.7


def test_ten_strong_columns_all_stand_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 300))
    coef = sb.Cox().fit(X, sb.Surv(*follow(X[:, :10].sum(axis=1) / 2, rng).values())).coef_
    assert_allclose(coef[:10], 0.5, atol=0.15)


def test_many_weak_effects_get_plain_ridge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 400)) + rng.normal(size=(120, 1))
    y = sb.Surv(*follow(X.mean(axis=1), rng).values())
    fit = sb.Cox().fit(X, y)
    assert_allclose(fit.coef_, sb.Cox(fit.penalty_).fit(X, y).coef_, atol=1e-7)


@pytest.mark.parametrize("force", [None, "centre", "~ age + sex"])
def test_a_number_maximises_the_documented_objective(force):
    data = cohort(60)
    fit = sb.Cox(7.0, force=force).fit(OUTCOME + "age + size + centre + sex", data)
    X = pd.get_dummies(data.drop(columns=["time", "status"]), prefix_sep="", drop_first=True)
    X = X[fit.coef_.index].astype(float)
    scale = np.where(X.nunique() == 2, 0.5, X.std(ddof=0))
    scale[[name.startswith(tuple((force or "-").split())) for name in X]] = 0
    at_risk = np.less_equal.outer(*[data["time"].to_numpy()] * 2)

    def loss(coef):
        score = X.to_numpy() @ coef
        likelihood = (score - np.log(at_risk @ np.exp(score))) @ data["status"].to_numpy()
        return 7 / 2 * ((scale * coef) ** 2).sum() - likelihood

    assert_allclose(fit.coef_, minimize(loss, np.zeros(X.shape[1])).x, atol=1e-4)


def test_forcing_everything_is_the_plain_fit():
    right = "age + centre * sex"
    forced = sb.Cox(force=f"~ {right}").fit(OUTCOME + right, cohort())
    assert_allclose(forced.coef_, sb.Cox(0).fit(OUTCOME + right, cohort()).coef_, atol=1e-6)
    assert "Unpenalised" in forced.summary()


def test_a_forced_column_that_separates_warns():
    data = cohort().eval("early = time < 0.05 and status")
    with pytest.warns(ConvergenceWarning, match="infinite"):
        sb.Cox(force="early").fit(OUTCOME + "early + age", data)


@pytest.mark.parametrize(
    ("force", "message"),
    [("weight", "not among"), ("age*size", "only the formula's terms"), ("strata(sex)", "no coef")],
)
def test_force_names_terms_of_the_formula(force, message):
    with pytest.raises(ValueError, match=message):
        sb.Cox(force=force).fit(OUTCOME + "age + size + strata(sex)", cohort())


@pytest.mark.parametrize("penalty", ["auto", 0, 5])
def test_missingness_is_learnt_from_few_rows(penalty):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["age", "size"])
    absent = np.arange(2000) < 40
    data = data.assign(**follow(0.5 * data["age"].to_numpy() + 1.5 * absent, rng))
    data.loc[absent, "size"] = data.loc[1999, "age"] = np.nan
    fit = sb.Cox(penalty).fit(OUTCOME + ".", data)
    assert fit.coef_["is.na(size)"] == pytest.approx(1.5, abs=0.3)
    # One row says little.
    assert abs(fit.coef_["is.na(age)"]) < 0.6
    assert "is.na(size)" in fit.summary()
    new = pd.DataFrame({"age": 0.0, "size": [data["size"].mean(), np.nan]})
    assert np.diff(fit.predict(new)) == pytest.approx(fit.coef_["is.na(size)"])


def test_missingness_is_shrunk_by_its_evidence():
    telling, idle = [], []
    for rng in map(np.random.default_rng, range(20)):
        X, gaps = rng.normal(size=(400, 6)), rng.random((400, 6)) < 0.1
        y = sb.Surv(*follow(0.6 * gaps[:, 0], rng).values())
        first, *others = sb.Cox(0).fit(np.where(gaps, np.nan, X), y).coef_[6:]
        telling, idle = [*telling, first], idle + others
    # Unshrunk, these have a mean of 0.6, and a standard deviation of 0.2.
    assert np.mean(telling) > 0.475
    assert np.std(idle) < 0.06


def test_a_variable_has_one_indicator_at_most():
    data = cohort()
    data.loc[:9, "age"] = data.loc[10:19, "size"] = data.loc[20:29, "centre"] = np.nan
    fit = sb.Cox().fit(OUTCOME + "ns(age, 2) * sex + size + is.na(size) + centre", data)
    indicators = [name for name in fit.coef_.index if name.startswith("is.na")]
    assert sorted(indicators) == ["is.na(centre)", "is.na(ns(age, 2))", "is.na(size)"]


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    "right", [".", "age * centre + sex", "centre * sex * age", "age + age:sex", "ns(age, 2) * sex"]
)
def test_the_order_and_names_of_levels_change_nothing(right, gaps):
    data = cohort()
    if gaps:
        data.loc[:9, "age"] = data.loc[5:19, "centre"] = data.loc[30:34, "sex"] = np.nan
    renamed = data.replace({"centre": {"a": "z", "d": "A"}, "sex": {"f": "woman"}})
    assert_allclose(curves(sb.Cox(), right, renamed), curves(sb.Cox(), right, data), atol=1e-6)


def test_a_reference_level_may_be_absent_from_the_training_rows():
    data = cohort()
    renamed, weight = data.replace({"centre": {"a": "z"}}), 1.0 * (data["centre"] != "a")
    first, last = (curves(sb.Cox(), ".", rows, sample_weight=weight) for rows in (data, renamed))
    assert_allclose(first, last, atol=1e-6)


def test_the_coefficients_give_the_risk_score():
    data = cohort()
    fit = sb.Cox().fit(OUTCOME + "centre * sex * age", data)
    columns = fit.design_.expand(fit.design_.encode(data))
    assert_allclose((columns - columns.mean(axis=0)) @ fit.coef_, fit.predict(data), atol=1e-9)


@pytest.mark.parametrize("penalty", ["auto", 0, 5])
def test_constant_and_empty_columns_change_nothing(penalty):
    data = cohort()
    blanks = {f"blank{i}": [np.nan, 1.0, "same"][i % 3] for i in range(60)}
    blanks["partly"] = np.nan
    padded = data.assign(**blanks)
    assert_allclose(curves(sb.Cox(penalty), ".", padded), curves(sb.Cox(penalty), ".", data))


def test_a_subjects_rows_are_not_separate_evidence():
    sizes = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, outcome = rng.normal(size=(80, 10)).repeat(8, axis=0), follow(np.zeros(80), rng)
        time = outcome["time"].repeat(8) * rng.uniform(0.9, 1, 640)
        y = sb.Surv(time, outcome["status"].repeat(8))
        sizes.append(sb.Cox().fit(X, y, groups=np.arange(640) // 8).predict(X).std())
    # Taken as 640 patients, this noise gives 0.4.
    assert np.mean(sizes) < 0.15
