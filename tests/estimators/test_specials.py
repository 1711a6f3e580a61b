"""strata(), offset() and cluster() in the outcome's formula."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survbag as sb
from tests.reference import from_r

R = from_r("cox")
DATA = pd.DataFrame(R["data"])
NEW = DATA.iloc[R["rows"]]
OUTCOME = "Surv(time, status) ~ "
QUICK = {"cv": 3, "repeats": 1, "times": [3], "random_state": 0, "censoring": "km"}


def curves(fit, new=NEW):
    return fit.predict_survival(new, R["times"], extend=True).to_numpy()


def estimates(models, right, **options):
    scores = sb.compare(models, OUTCOME + right, DATA, **QUICK | options).scores
    return scores.set_index("model").select_dtypes(float)


@pytest.mark.parametrize("right", R["specials"])
def test_cox_equals_r(right):
    fit, r = sb.Cox(0).fit(OUTCOME + right, DATA), R["specials"][right]
    assert fit.coef_.to_dict() == pytest.approx(r["coef"], rel=1e-7)
    assert_allclose(fit.standard_error_, r["se"], rtol=1e-7)
    assert_allclose(curves(fit), r["survival"], atol=1e-8)


def test_strata_of_two_columns_are_their_combinations():
    first = sb.Cox().fit(OUTCOME + "karno + strata(celltype, prior)", DATA)
    second = sb.Cox().fit(OUTCOME + "karno + strata(celltype) + strata(prior)", DATA)
    assert_allclose(curves(first, DATA), curves(second, DATA))


def test_kaplan_meier_equals_r():
    fit = sb.KaplanMeier().fit(OUTCOME + "strata(celltype)", DATA, "fraction")
    assert_allclose(curves(fit), R["by_type"]["survival"], atol=1e-12)
    assert_allclose(fit.predict_median(NEW), R["by_type"]["median"])
    assert "smallcell" in fit.summary()
    assert "ignored" not in fit.summary()
    assert fit.importance()["importance"].item() > 0


def test_kaplan_meier_says_that_it_ignores_covariates():
    assert "1 ignored" in sb.KaplanMeier().fit(OUTCOME + "celltype", DATA).summary()


@pytest.mark.parametrize("model", [sb.Cox(), sb.KaplanMeier()])
def test_a_stratum_ends_with_its_own_follow_up(model):
    data = pd.DataFrame({"time": [1, 2, 1, 9], "status": [1, 0, 1, 0], "arm": list("aabb")})
    fit = model.fit(OUTCOME + "strata(arm)", data)
    with pytest.warns(UserWarning, match="by stratum, ends at 2 to 9"):
        assert fit.predict_survival(data, [5])[5].isna().tolist() == [True, True, False, False]
    assert fit.predict_survival(data).notna().all(axis=None)


@pytest.mark.parametrize("model", [sb.Cox(), sb.KaplanMeier()])
def test_a_stratum_without_training_rows_gets_the_pooled_curve(model):
    weight = 1.0 * (DATA["celltype"] != "adeno")
    stratified = curves(model.fit(OUTCOME + "strata(celltype)", DATA, weight), NEW[:1])
    hazard = DATA[weight > 0].groupby("time")["status"].agg(["sum", "size"])
    hazard = hazard["sum"] / hazard["size"][::-1].cumsum()
    survival = np.exp(-hazard.cumsum()) if isinstance(model, sb.Cox) else (1 - hazard).cumprod()
    assert_allclose(stratified[0], survival.sort_index().asof(R["times"]), atol=1e-12)


def test_risk_scores_compare_across_strata():
    plain = sb.Cox(0).fit(OUTCOME + "karno + celltype", DATA)
    stratified = sb.Cox(0).fit(OUTCOME + "karno + strata(celltype)", DATA)
    assert np.corrcoef(plain.predict(DATA), stratified.predict(DATA))[0, 1] > 0.98


def test_an_offset_alone_and_a_constant_one_count_for_new_rows():
    for data in (DATA, DATA.assign(known=2.0)):
        fit = sb.Cox().fit(OUTCOME + "offset(known)", data)
        assert_allclose(fit.predict(NEW), NEW["known"] - data["known"].mean())
        assert "offset(known)" in fit.summary()


def test_a_dot_leaves_out_the_special_columns():
    data = DATA[["time", "status", "karno", "celltype", "known", "id"]]
    fit = sb.Cox().fit(OUTCOME + ". + strata(celltype) + offset(known) + cluster(id)", data)
    assert list(fit.coef_.index) == ["karno"]
    fit.predict(data.drop(columns="id"))


@pytest.mark.parametrize(
    "model",
    [
        sb.Cox(),
        sb.BaggedSurvivalTrees(5, random_state=0),
        sb.SurvivalDSA(2, n_estimators=2, random_state=0),
    ],
)
def test_cluster_is_groups(model):
    by_groups = curves(model.fit(OUTCOME + "karno + age", DATA, groups="id"))
    for groups in (None, "id", -DATA["id"]):
        fit = model.fit(OUTCOME + "cluster(id) + karno + age", DATA, groups=groups)
        assert_allclose(curves(fit), by_groups)
    with pytest.raises(ValueError, match="different subjects"):
        model.fit(OUTCOME + "karno + cluster(id)", DATA, groups="prior")


@pytest.mark.parametrize("test", [None, DATA[::2]])
def test_cluster_is_groups_in_compare(test):
    by_groups = estimates(sb.Cox(), "karno", groups="id", test=test)
    assert_allclose(estimates(sb.Cox(), "karno + cluster(id)", test=test), by_groups)


@pytest.mark.parametrize("term", ["strata(celltype)", "offset(known)"])
def test_other_models_refuse(term):
    calls = {
        "SurvivalDSA": (sb.SurvivalDSA().fit, OUTCOME),
        "BaggedSurvivalTrees": (sb.BaggedSurvivalTrees().fit, OUTCOME),
        "cox_screen": (sb.cox_screen, OUTCOME),
        "ipcw": (sb.ipcw, OUTCOME),
        "DSARegressor": (sb.DSARegressor().fit, "time ~ "),
        "DSAClassifier": (sb.DSAClassifier().fit, "status ~ "),
        "dsa_path": (lambda *args: sb.dsa_path(*args, maxsize=2), "time ~ "),
    }
    for name, (call, left) in calls.items():
        with pytest.raises(ValueError, match=f"{name} cannot use {term[:6]}"):
            call(f"{left}karno + {term}", DATA)


def test_beside_cox_other_models_get_strata_as_factors():
    models = {"cox": sb.Cox(), "trees": sb.BaggedSurvivalTrees(5), "other": CoxPHSurvivalAnalysis()}
    plain = estimates(models, "karno + celltype")
    stratified = estimates(models, "karno + strata(celltype)")
    assert_allclose(stratified.loc[["trees", "other"]], plain.loc[["trees", "other"]])
    assert_allclose(
        stratified.loc["cox"], estimates(models["cox"], "karno + strata(celltype)").loc["Cox"]
    )
    assert not np.allclose(stratified.loc["cox", "estimate"], plain.loc["cox", "estimate"])


@pytest.mark.parametrize("other", [sb.BaggedSurvivalTrees(), CoxPHSurvivalAnalysis()])
def test_an_offset_is_never_a_free_covariate(other):
    models, formula = {"cox": sb.Cox(), "other": other}, OUTCOME + "karno + offset(known)"
    with pytest.raises(ValueError, match=r"'other'.* cannot use offset"):
        sb.compare(models, formula, DATA)
    with pytest.raises(ValueError, match=r"'other'.* cannot use offset"):
        sb.SurvivalStack(models).fit(formula, DATA)
    with pytest.raises(ValueError, match="censoring model cannot use offset"):
        sb.ipcw(OUTCOME + "1", DATA, censoring=sb.CoxCensoring("~ offset(known)"))


@pytest.mark.parametrize(
    ("model", "right"),
    [
        (sb.Cox(force="karno"), "karno * celltype + age + strata(prior) + offset(known)"),
        (sb.Cox(0), "age + strata(celltype, prior) + cluster(id)"),
        (sb.KaplanMeier(), "age + strata(celltype)"),
        (
            sb.SurvivalStack({"cox": sb.Cox(), "trees": sb.BaggedSurvivalTrees(5)}, cv=2),
            "age + strata(celltype)",
        ),
    ],
)
def test_they_are_saved(model, right, tmp_path):
    data = DATA.assign(age=DATA["age"].mask(DATA.index < 9))
    fit = model.fit(OUTCOME + right, data)
    fit.save(tmp_path / "model")
    loaded = sb.load(tmp_path / "model")
    assert np.array_equal(curves(loaded, data), curves(fit, data))
    assert np.array_equal(loaded.predict(data), fit.predict(data))
    assert (loaded.summary(), loaded.design_.cluster) == (fit.summary(), fit.design_.cluster)


def many_sites(n_rows, n_sites):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.normal(size=n_rows)})
    data["time"], data["status"] = rng.exponential(np.exp(data["a"])), 1
    data.loc[0, "a"], data.loc[1:9, "b"] = 50, np.nan
    return data.assign(site=np.arange(n_rows) % n_sites, stage=rng.choice([*"xyz"], n_rows))


def test_the_place_of_strata_in_the_formula_changes_nothing():
    data = many_sites(300, 5)
    first, last = (
        sb.Cox(force="b").fit(f"Surv(time, status) ~ {terms}", data)
        for terms in ("strata(site) + a + b + stage", "a + b + stage + strata(site)")
    )
    assert first.facts_["Outliers held in"] == last.facts_["Outliers held in"] == "'a'"
    assert_allclose(first.coef_, last.coef_)
    assert_allclose(first.predict_survival(data, [0.5]), last.predict_survival(data, [0.5]))


def test_many_strata_take_no_more_memory_than_a_few():
    def peak(n_sites):
        data = many_sites(4000, n_sites)
        tracemalloc.start()
        sb.Cox().fit("Surv(time, status) ~ a + b + strata(site)", data).predict(data)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    few = min(peak(4), peak(4))  # the first may load kernels
    assert peak(400) < 2 * few
