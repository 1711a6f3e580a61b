"""Exports that would give a wrong number without a word, and clean data that must stay silent."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

import survbag as sb
from survbag.inputs.labelled import read_regression, read_survival

ALL = "Surv(time, status) ~ ."


def code(right, **columns):
    data = pd.DataFrame(columns).assign(time=1.0, status=1)
    return read_survival(f"Surv(time, status) ~ {right}", data)


@pytest.mark.parametrize("right", ["age", "log(age)", "as.numeric(age)"])
def test_a_measurement_with_a_labelled_value_is_refused(cohort, right):
    data, file = cohort.assign(age=cohort.age.astype(int)), io.BytesIO()
    data.loc[[103, 110], "age"] = 999
    data.to_stata(file, write_index=False, value_labels={"age": {999: "Unknown"}})
    from_stata = pd.read_stata(io.BytesIO(file.getvalue()))
    from_haven = from_stata.assign(age=from_stata.age.cat.rename_categories(str))
    for data in (from_stata, from_haven):
        with pytest.raises(ValueError, match=r"'age' .* numbers, but it holds text \('Unknown'\)"):
            read_survival(f"Surv(time, status) ~ {right}", data)


@pytest.mark.parametrize(
    "levels", [[*map(str, range(1, 23)), "X", "Y"], ["None", 1, 2, 3, "Worst"], [*range(30)]]
)
def test_numbered_levels_are_trusted(levels):
    design = code("x", x=pd.Categorical(levels * 3, levels)).design
    assert design.levels(0) == tuple(map(str, levels))


@pytest.mark.parametrize("right", [".", "log(age + 100) + arm", "bs(age)", "I(age > 60)"])
@pytest.mark.parametrize(("mark", "n_rows"), [(999, 6), (-99, 6), (9999, 1), (-9, 1), (999, 30)])
def test_a_code_for_missing_is_pointed_out(cohort, right, mark, n_rows):
    cohort.iloc[:n_rows, cohort.columns.get_loc("age")] = mark
    with pytest.warns(UserWarning, match=f"'age' is {mark} in {n_rows} of 48 rows"):
        read_survival(f"Surv(time, status) ~ {right}", cohort)


def test_codes_in_new_rows_in_answers_and_in_outcomes(cohort):
    design = read_survival(ALL, cohort).design
    coded = cohort.assign(marker=cohort.marker.mask(cohort.index < 104, 99))
    with pytest.warns(UserWarning, match="'marker' is 99 in 4"):
        design.encode(coded)
    with pytest.warns(UserWarning, match="'marker' is 99 in 4"):
        read_regression("marker ~ age", coded)
    with pytest.warns(UserWarning, match="'time' is 9999 in 4"):
        read_survival(ALL, cohort.assign(time=cohort.time.mask(cohort.index < 104, 9999)))
    with pytest.warns(UserWarning, match="'x' is 9 in 3"):
        code("x", x=[0, 1] * 20 + [9] * 3)
    mended = read_survival("Surv(time, status) ~ ifelse(marker == 99, NA, marker)", coded)
    assert np.isnan(mended.values).sum() == 4


def test_skewed_columns_and_counts_are_not_codes():
    rng = np.random.default_rng(0)
    skewed = np.ceil(rng.lognormal(2, 1.5, (100, 3000)))
    counts = rng.negative_binomial(0.3, 0.3, (100, 3000))
    X = np.hstack([skewed, counts, np.resize([1, 3, 9], (100, 1))])
    assert np.isin(X.max(axis=0), [9, 99, 999]).sum() > 100
    assert_array_equal(read_survival(X, sb.Surv(np.arange(100))).values, X)


def test_surv_remembers_its_rows(cohort):
    y, X = sb.Surv(cohort.time, cohort.status), cohort[["age"]]
    fit, moved = sb.Cox().fit(X, y), X.sort_values("age")
    for call in (
        lambda: sb.Cox().fit(moved, y),
        lambda: sb.Cox().fit(moved, pickle.loads(pickle.dumps(y.copy()))),
        lambda: sb.Cox().fit(X[:20], y[19::-1]),
        lambda: fit.score(moved, y),
        lambda: sb.compare({"cox": sb.Cox()}, moved, y),
        lambda: sb.metrics.brier_score(y, fit.predict_survival(moved, [100]), [100]),
        lambda: sb.metrics.concordance(y, moved.age),
        lambda: sb.metrics.concordance(y, X.age, sample_weight=moved.age),
        lambda: sb.metrics.brier_score(y, [0.5] * 48, [100], censoring="cox", covariates=moved),
    ):
        with pytest.raises(ValueError, match="same index labels in different orders"):
            call()
    order = X.index.get_indexer(moved.index)
    for given in (y[order], np.asarray(y)[order], y.take(order)):
        assert_allclose(sb.Cox().fit(moved, given).coef_, fit.coef_)


def test_a_labelled_surv_is_still_a_structured_array(cohort):
    y, X = sb.Surv(cohort.time, cohort.status), cohort[["age"]]
    plain = sb.Surv(cohort.time.to_numpy(), cohort.status.to_numpy())
    assert repr(y) == repr(plain)
    assert type(y["time"]) is np.ndarray
    assert y[3] == plain[3]
    assert_array_equal(y[y["event"]], plain[plain["event"]])
    assert_array_equal(np.concatenate([y, y]), np.concatenate([plain, plain]))
    assert_array_equal(cross_val_score(sb.Cox(), X, y), cross_val_score(sb.Cox(), X, plain))
    by_time = cohort.sort_values(["time", "status"])
    assert len(read_survival(by_time[["age"]], np.sort(y, order="time"))) == len(cohort)


@pytest.mark.parametrize("stored", [np.float32, np.float64])
@pytest.mark.parametrize("asked", [np.float32, np.float64])
def test_single_precision_times_are_the_decimals_typed(stored, asked):
    single = np.array([0.1, 0.1, 0.7, 1.2], dtype=np.float32)
    data = pd.DataFrame({"time": single.astype(stored), "status": 1})
    for left, times in [("time", [0.1, 0.7]), ("time * 10", [1, 7])]:
        fit = sb.KaplanMeier().fit(f"Surv({left}, status) ~ 1", data)
        assert_allclose(fit.predict_survival(data[:1], np.array(times, asked)), [[0.5, 0.25]])
    assert sb.Surv(data.time)["time"].tolist() == [0.1, 0.1, 0.7, 1.2]


def test_other_times_are_left_exact():
    times = [1 / 3, 0.5, 1126.1875, 33554436.0]
    assert sb.Surv(times[:3])["time"].tolist() + sb.Surv(times[3:])["time"].tolist() == times


@pytest.mark.parametrize("word", ["null", "NA"])
def test_a_declared_level_is_never_missing(word):
    text = [word, "present", None, word]
    declared = pd.Categorical(text, ["present", word])
    for right, given in [
        ("x", declared),
        ("relevel(x, 'present')", declared),
        ("factor(x)", declared),
        (f"I(x == '{word}')", declared),
        ("I(x != 'present')", declared),
        (f"factor(x, c('present', '{word}'))", text),
    ]:
        sample = code(right, x=given)
        assert_array_equal(sample.values[:, 0], [1, 0, np.nan, 1])
        assert_array_equal(sample.design.encode({"x": text}), sample.values)
    from_text = code("x", x=["a", "b", word])
    assert_array_equal(from_text.values[:, 0], [0, 1, np.nan])
    assert np.isnan(from_text.design.encode({"x": pd.Categorical([word])})).all()


def test_covariates_left_on_the_dropped_rows(cohort):
    patients = cohort.assign(id=range(48))
    baseline = patients.drop(columns=["time", "status"]).assign(visit="baseline")
    visits = pd.concat([baseline, patients[["id", "time", "status"]].assign(visit="end")])
    for formula in (ALL, "Surv(time, status) ~ ns(age, 2) + arm"):
        with pytest.raises(ValueError, match=r"'age', .* are missing in every row that has an"):
            sb.Cox(na_action="omit").fit(formula, visits)
    lost = pd.concat([cohort, pd.DataFrame({"why_lost": ["moved"]})])
    with pytest.warns(UserWarning, match="'why_lost' is missing in every row that has an outcome"):
        assert len(read_survival(ALL, lost, na_action="omit")) == 48


@pytest.mark.parametrize(
    ("units", "named"),
    [
        ("days,0/1,years,ng/ml,", "'time' .* 'days'"),
        ("-,-,years,-,-", "'time' .* '-'"),
        (",1 = dead,,,", "'status' .* '1 = dead'"),
        ("1,1,[years],,a", r"'age' .* '\[years\]'"),
    ],
)
def test_a_row_of_units_is_named(cohort, units, named):
    header, rows = cohort.to_csv(index=False).split("\n", 1)
    with pytest.raises(ValueError, match=f"{named}. If that is a row of units"):
        read_survival(ALL, pd.read_csv(io.StringIO(f"{header}\n{units}\n{rows}")))


@pytest.mark.parametrize("name", ["veteran", "GBSG2", "cancer", "flchain", "rott2", "support2"])
def test_clean_data_raise_no_warning(name):
    data = sb.datasets.load_survset(name)
    sample = read_survival(ALL, data)
    assert_array_equal(sample.design.encode(data), sample.values)
    for column, values in data.select_dtypes("category").items():
        level = values.mode()[0]
        compared = read_survival(f"Surv(time, status) ~ I(`{column}` == '{level}')", data)
        assert np.nansum(compared.values) == (values == level).sum()
