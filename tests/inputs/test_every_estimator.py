"""Untidy data through the public interface, for everything that reads a formula."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survbag as sb

QUICK = {"random_state": 1, "n_jobs": 1}
SEARCH = {"maxsize": 3, "cv": 3, **QUICK}
SURVIVAL = {
    "km": lambda **more: sb.KaplanMeier(**more),
    "cox": lambda **more: sb.Cox(**more),
    "trees": lambda **more: sb.BaggedSurvivalTrees(n_estimators=6, **QUICK | more),
    "dsa": lambda **more: sb.SurvivalDSA(n_estimators=3, **SEARCH | more),
    "hazard": lambda **more: sb.HazardDSA(n_estimators=3, **SEARCH | more),
    "stack": lambda **more: sb.SurvivalStack(
        {name: SURVIVAL[name]() for name in ("cox", "trees", "dsa")}, cv=3, **QUICK | more
    ),
}
MODELS = SURVIVAL | {
    "regressor": lambda **more: sb.DSARegressor(**SEARCH | more),
    "classifier": lambda **more: sb.DSAClassifier(**SEARCH | more),
}
FORMULAS = {"regressor": "sqrt(time) ~ . - status", "classifier": "status ~ . - time"}
ALL = "Surv(time, status) ~ ."
TIMES = [40, 200]


def fit(name, data, formula=None, weight=None, **options):
    return MODELS[name](**options).fit(formula or FORMULAS.get(name, ALL), data, weight)


def predict(model, X):
    if hasattr(model, "predict_survival"):
        return np.column_stack([model.predict(X), model.predict_survival(X, TIMES)])
    return getattr(model, "predict_proba", model.predict)(X)


def result(name, data, formula=None, **options):
    """Return the numbers that a model or a function makes of the data."""
    if name in MODELS:
        return np.asarray(predict(fit(name, data, formula, **options), data))
    formula = formula or ALL
    if name == "screen":
        return sb.cox_screen(formula, data, **options).to_numpy()
    if name == "ipcw":
        return sb.ipcw(formula, data)
    scores = sb.compare(sb.Cox(), formula, data, cv=3, repeats=1, **QUICK | options).scores
    return scores.select_dtypes("number").to_numpy()


each_model = pytest.mark.parametrize("name", MODELS)
each_survival_model = pytest.mark.parametrize("name", SURVIVAL)
each_survival_reader = pytest.mark.parametrize("name", [*SURVIVAL, "screen", "compare", "ipcw"])
each_reader = pytest.mark.parametrize("name", [*MODELS, "screen", "compare"])


def changed(data, column, value):
    return data.assign(**{column: data[column].mask(data.index == 103, value)})


@each_survival_reader
def test_every_coding_of_the_outcome_gives_one_result(name, cohort):
    cohort.loc[[101, 102], ["time", "status"]] = [[30, 0], [30, 1]]
    expected = result(name, cohort)
    for same in (
        cohort.assign(status=cohort.status + 1),
        cohort.assign(status=cohort.status == 1),
        cohort.assign(time=pd.to_timedelta(cohort.time, "D")),
        cohort.assign(time=cohort.time + 1e-12 * (cohort.index == 102)),
    ):
        assert_array_equal(result(name, same), expected)
    words = cohort.assign(status=np.where(cohort.status, "dead", "alive"))
    assert_array_equal(result(name, words, 'Surv(time, status == "dead") ~ .'), expected)
    with pytest.raises(ValueError, match="'status' holds text: 'alive', 'dead'"):
        result(name, words)


@each_survival_reader
def test_bad_outcomes_are_refused(name, cohort):
    for data, message in [
        (changed(cohort, "time", np.nan), "'time' is missing in row 103"),
        (changed(cohort, "time", -1), "'time' is negative in row 103"),
        (changed(cohort, "time", np.inf), "'time' is infinite in row 103"),
        (changed(cohort, "status", np.nan), "'status' is missing in row 103"),
        (changed(cohort, "status", 2), "'status' has the values 0, 1, 2"),
        (cohort.assign(status=0), "no events"),
    ]:
        with pytest.raises(ValueError, match=message):
            result(name, data)
    for left in ("Surv(age, time, status)", "Surv(age, time, type = 'interval2')"):
        with pytest.raises(ValueError, match=r"at or after the exit|interval censoring"):
            result(name, cohort, f"{left} ~ marker")


@each_model
def test_rows_are_dropped_only_on_request_and_counted(name, cohort):
    data = changed(changed(cohort, "time", np.nan), "status", np.nan)
    with pytest.raises(ValueError, match=r"missing in row 103.*na_action='omit'"):
        fit(name, data)
    model = fit(name, data, na_action="omit")
    assert_array_equal(predict(model, data), predict(fit(name, cohort.drop(103)), data))
    assert "1 with a missing outcome" in model.summary()


@pytest.mark.parametrize("name", ["screen", "compare"])
def test_functions_drop_rows_on_request(name, cohort):
    omitted = result(name, changed(cohort, "time", np.nan), na_action="omit")
    assert_array_equal(omitted, result(name, cohort.drop(103)))


@each_survival_model
def test_timedeltas_are_read_in_stated_days(name, cohort):
    model = fit(name, cohort.assign(time=pd.to_timedelta(24 * cohort.time, "h")))
    assert "days" in model.summary()
    asked = model.predict_survival(cohort, pd.to_timedelta(TIMES, "D"))
    assert asked.equals(model.predict_survival(cohort, TIMES))


@each_survival_model
@pytest.mark.parametrize(
    ("time", "status"),
    [
        ([0, 3, 5, 9], [1, 1, 0, 1]),
        ([5, 7, 9], [1, 1, 0]),
        ([1, 2, 2, 3, 4], [1, 1, 0, 1, 0]),
        ([1, 2, 3, 4, 5, 6, 7, 8], [0, 0, 1, 0, 0, 0, 0, 0]),
        ([1, 2, 3, 4, 5, 6, 7, 8], [0, 0, 0, 0, 0, 0, 0, 1]),
        ([5, 5, 5, 5], [1, 1, 1, 1]),
    ],
    ids=["zero time", "three rows", "tie", "one event", "no comparable pair", "one time"],
)
def test_awkward_samples_give_proper_curves(name, time, status):
    data = pd.DataFrame({"time": time, "status": status, "x": np.cos(np.arange(len(time)))})
    model = fit(name, data)
    curves = model.predict_survival(data, [100, 0, 7, 1e6], extend=True)
    assert curves.columns.tolist() == [100, 0, 7, 1e6]
    assert ((curves >= 0) & (curves <= 1)).all(axis=None)
    assert (curves[0] >= curves[7]).all()
    assert (curves[7] >= curves[100]).all()
    assert_array_equal(curves[100], curves[1e6])
    assert (curves[0] < 1).all() if min(time) == 0 else (curves[0] == 1).all()
    assert np.isfinite([model.predict(data), model.predict_time(data)]).all()


def test_compare_goes_on_past_folds_without_events(cohort):
    data = cohort.assign(status=cohort.index.isin(cohort.time.nsmallest(12).index[::4]))
    comparison = sb.compare(sb.Cox(), ALL, data, cv=5, repeats=1, **QUICK)
    assert sorted(comparison.folds["events"]) == [0, 0, 1, 1, 1]


@each_model
def test_missing_covariates(name, cohort):
    data = changed(changed(cohort, "age", np.nan), "arm", None).assign(unmeasured=np.nan)
    model = fit(name, data)
    assert "50 in 3 of the variables" in model.summary()
    new = data.assign(marker=data.marker.mask(data.index < 105))
    predicted = np.asarray(predict(model, new))
    assert len(predicted) == len(new)
    assert np.isfinite(predicted).all()
    # Nothing is learnt from the new rows.
    assert_allclose(predict(model, new.loc[[103]]), predicted[[3]], atol=1e-12)
    assert_allclose(predict(model, new.assign(unmeasured=7)), predicted, atol=1e-12)
    if name in SURVIVAL:
        assert model.predict_survival(new[::-1], TIMES).index.equals(new.index[::-1])


@each_reader
def test_every_type_of_column_gives_one_result(name, cohort):
    cohort.loc[103, ["age", "arm"]] = np.nan
    expected = result(name, cohort)
    for same in (
        cohort.astype({"arm": object}),
        cohort.astype({"arm": "category"}),
        cohort.convert_dtypes(),
        cohort.convert_dtypes(dtype_backend="pyarrow"),
    ):
        assert_array_equal(result(name, same), expected)


@each_reader
def test_a_rare_level_may_be_absent_from_a_fold(name, cohort):
    data = changed(changed(cohort, "arm", "rare"), "status", 1)
    assert np.isfinite(result(name, data)).mean() > 0.8


@each_model
def test_new_data(name, cohort):
    searches = name in ("dsa", "regressor", "classifier")
    model = fit(name, cohort, **{"force": ["age", "arm"], "maxsize": 5} if searches else {})
    expected = predict(model, cohort)
    assert_array_equal(predict(model, cohort[["arm", "marker", "age"]].assign(id="P")), expected)
    for new, message in [
        (changed(cohort, "arm", "z"), "'arm' has levels that were not seen in fitting: 'z'"),
        (cohort.drop(columns="age"), "no column 'age'"),
        (cohort[["age", "age", "marker", "arm"]], "'age' is duplicated"),
    ]:
        if name == "km":  # which uses no column
            assert_array_equal(predict(model, new), expected)
            continue
        with pytest.raises(ValueError, match=message):
            model.predict(new)


@each_model
@pytest.mark.parametrize("names", [("ph.ecog", "HLA-A", "tumour size"), ("1q", "âge", "$a_{")])
def test_names_are_kept_as_typed(name, names, cohort):
    data = cohort.rename(columns=dict(zip(["age", "marker", "arm"], names, strict=True)))
    formula = FORMULAS.get(name, ALL)
    data = data.rename(columns={"time": "follow-up", "status": "died?"})
    formula = formula.replace("time", "`follow-up`").replace("status", "`died?`")
    model = fit(name, data, formula)
    assert_array_equal(predict(model, data), predict(fit(name, cohort), cohort))
    assert sorted(model.importance().index) == sorted(names)
    assert name in ("km", "stack") or any(column in model.summary() for column in names)


@each_model
def test_redundant_columns(name, cohort):
    data = cohort.assign(
        one=1.0,
        site="here",
        twin=cohort.marker,
        sum=cohort.age + cohort.marker,
        old=cohort.age > 60,
    )
    model = fit(name, data)
    assert np.isfinite(predict(model, data)).all(axis=None)
    assert (model.importance().loc[["one", "site"], "importance"] == 0).all()


@pytest.mark.parametrize("name", ["dsa", "regressor", "classifier"])
def test_a_search_never_chooses_one_column_twice(name, cohort):
    high = cohort.marker > 0
    data = cohort[["time", "status"]].assign(high=high, twin=high, low=~high, one=1)
    models = fit(name, data, bootstrap=None, maxsumofpow=3).best_models()
    assert len(models[1].terms) == 1
    assert {model.terms for model in models.values()} <= {(), ("high",), ("twin",), ("low",)}


@each_model
def test_scale_and_origin_do_not_matter(name, cohort):
    moved = cohort.assign(age=1e-9 * cohort.age, marker=1e9 + 1e4 * cohort.marker)
    assert_allclose(result(name, moved), result(name, cohort), atol=1e-6)


@each_reader
def test_misread_columns_are_refused(name, cohort):
    text = cohort.age.astype(str)
    for column, cause in [
        (text.str.replace(".", ","), "decimal commas"),
        (text.mask(text.index == 103, "<5"), "detection limits"),
        (text.mask(text.index == 103, "."), "missing values"),
        ("P" + cohort.index.astype(str), "identifier"),
        (pd.to_datetime(cohort.age, unit="D"), "dates"),
    ]:
        with pytest.raises(ValueError, match=f"'extra'.*{cause}"):
            result(name, cohort.assign(extra=column))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("dsa", {"maxsize": 10**6}),
        ("dsa", {"maxsumofpow": 10**6}),
        ("dsa", {"maxorderint": 10**6}),
        ("regressor", {"maxsize": 10**6}),
        ("classifier", {"maxsumofpow": 10**6}),
        ("compare", {"times": np.linspace(1, 200, 10**4)}),
    ],
)
def test_requests_past_a_limit_are_refused(name, options, cohort):
    with pytest.raises(ValueError, match=f"{next(iter(options))}.*(limit|at most)"):
        result(name, cohort, **options)
