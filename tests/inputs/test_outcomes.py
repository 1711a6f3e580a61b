"""Outcomes, weights and subjects."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from survbag.inputs.followup import Surv, read_outcome
from survbag.inputs.labelled import (
    read_classification,
    read_new_survival,
    read_regression,
    read_survival,
)

ALL = "Surv(time, status) ~ ."
TIME, EVENT = [2.0, 4.0, 6.0], [True, False, True]


@pytest.mark.parametrize(
    "y",
    [
        Surv(TIME, [2, 1, 2]),
        Surv(pd.to_timedelta([48, 96, 144], "h"), pd.Series(EVENT, dtype="boolean")),
        Surv(["2", "4", "6"], pd.Categorical([1, 0, 1])),
        np.array(list(zip(EVENT, TIME, strict=True)), dtype=[("dead", "?"), ("days", "i4")]),
        np.array(list(zip(TIME, EVENT, strict=True)), dtype=[("days", "f4"), ("dead", "i1")]),
        np.column_stack([TIME, EVENT]),
        pd.DataFrame({"months": TIME, "died": [1, 0, 1]}),
        pd.DataFrame({"status": [1, 0, 1], "months": TIME}),
        pd.Series(list(np.column_stack([TIME, EVENT]))),
        Surv(TIME, EVENT).tolist(),
    ],
)
def test_forms_of_outcome(y):
    time, event = read_outcome(y).time, read_outcome(y).event
    assert (time.tolist(), event.tolist()) == (TIME, EVENT)
    assert (time.dtype, event.dtype) == (float, bool)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Surv([0, 1], [1, 2], [1, 0]), "delayed entry"),
        (lambda: Surv([1, 2], [1]), "'time' has 2 values, but 'status' has 1"),
        (lambda: Surv(EVENT, TIME), "values 2, 4, 6"),
        (lambda: Surv([], []), "no rows"),
        (lambda: Surv(pd.to_datetime(["2020-01-01"]), [1]), "dates"),
        (lambda: Surv([1, 2, 3], ["0", "1", "."]), "missing values"),
        (lambda: read_outcome(TIME), r"Surv\(time, status\)"),
        (lambda: read_outcome((TIME, EVENT)), r"Surv\(time, status\)"),
        (lambda: read_outcome(None), "y is None"),
        (lambda: read_survival(np.eye(2), Surv(TIME)), "y has 3 rows"),
    ],
)
def test_outcomes_that_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_status_of_one_value():
    assert Surv(TIME, [1, 1, 1])["event"].all()
    assert Surv(TIME, [2, 2, 2])["event"].all()
    assert not Surv(TIME, [0, 0, 0])["event"].any()


def test_near_ties_do_not_depend_on_the_unit():
    assert_array_equal(Surv(1e-12 * np.array(TIME))["time"], 1e-12 * np.array(TIME))


def test_new_rows_keep_the_fitted_status_coding(cohort):
    coded = cohort.assign(status=cohort.status + 1)
    design = read_survival(ALL, coded).design
    censored = coded[coded.status == 1]
    assert not read_new_survival(design, censored).outcome.event.any()
    assert not read_new_survival(design, ALL, censored).outcome.event.any()
    assert read_new_survival(design, censored, Surv(censored.time)).outcome.event.all()
    with pytest.raises(ValueError, match="1/2, as in fitting"):
        read_new_survival(design, cohort)


def test_omitted_rows_leave_weights_subjects_and_levels(cohort):
    data = cohort.assign(w=np.arange(48.0), id=[f"P{i // 2:02}" for i in range(48)])
    data.loc[101, ["status", "w", "id", "arm"]] = [np.nan, np.nan, None, "gone"]
    for weight in ("w", data.w, data.w.tolist()):
        columns = data if isinstance(weight, str) else data.drop(columns="w")
        sample = read_survival(ALL, columns, weight, "id", na_action="omit")
        assert sample.design.columns == ["age", "marker", "armb", "armc"]
        assert (len(sample), sample.n_dropped) == (47, 1)
        assert sample.data.index[:3].tolist() == [100, 102, 103]
        assert sample.weights.given[:3].tolist() == [0, 2, 3]
        assert sample.groups[:4].tolist() == [0, 1, 1, 2]


def test_long_subject_numbers_stay_distinct():
    groups = 2**60 + np.array([1, 0, 1])
    assert read_survival(np.eye(3), Surv(TIME), groups=groups).groups.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [1, -1, 1]}, "sample_weight is missing, negative or infinite in row 1"),
        ({"sample_weight": [0, 0, 0]}, "zero in every row"),
        ({"sample_weight": [0, 1, 0]}, "no events"),
        ({"sample_weight": [1, 1]}, "sample_weight has 2 rows"),
        ({"groups": ["a", None, "b"]}, "groups is missing in row 1"),
        ({"groups": "id"}, "no column 'id'"),
        ({"na_action": "drop"}, "na_action must be one of 'fail', 'omit'"),
    ],
)
def test_weights_and_subjects_that_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        read_survival(np.eye(3), Surv(TIME, EVENT), **options)


def test_indexes_in_different_orders_are_refused(cohort):
    X, y = cohort[["age"]], cohort[["time", "status"]]
    for call in (
        lambda: read_survival(X, y[::-1]),
        lambda: read_survival(X, y, cohort.age[::-1]),
        lambda: read_regression(X, cohort.time[::-1]),
        lambda: Surv(cohort.time, cohort.status[::-1]),
    ):
        with pytest.raises(ValueError, match="same index labels in different orders"):
            call()
    assert_array_equal(read_survival(X, y.reset_index(drop=True)).outcome.time, cohort.time)


def test_an_outcome_left_in_x_is_refused(cohort):
    y = Surv(cohort.time, cohort.status)
    for X in (cohort[["time"]], cohort[["status"]] + 1, cohort.add_prefix("x_"), cohort.to_numpy()):
        with pytest.raises(ValueError, match="X holds the outcome itself"):
            read_survival(X, y)
    with pytest.raises(ValueError, match="outcome itself, in 'marker'"):
        read_regression(cohort, cohort.marker)
    with pytest.raises(ValueError, match="outcome itself, in 'status'"):
        read_classification(cohort, cohort.status)


def test_regression(cohort):
    sample = read_regression("log(time) ~ . - status", cohort)
    assert_allclose(sample.y, np.log(cohort[["time"]]))
    assert sample.design.features == ["age", "marker", "arm"]
    assert read_regression("I(time - age) ~ age", cohort).design.features == ["age"]
    for formula, message in [
        ("arm ~ age", "'arm' must be numbers"),
        ("log(status) ~ age", "infinite"),
        ("cbind(time, age) ~ arm", "one column"),
        ("Surv(time, status) ~ age", "censored"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_regression(formula, cohort)


@pytest.mark.parametrize(
    "labels",
    [["b", "a", "b"], [7, 3, 7], [True, False, True], pd.Categorical([7, 3, 7], [7, 5, 3])],
)
def test_classes_are_sorted_and_keep_their_type(labels):
    sample = read_classification(np.eye(3), labels)
    assert sample.classes.tolist() == [labels[1], labels[0]]
    assert sample.classes.dtype.kind == pd.Series(list(labels)).to_numpy().dtype.kind
    assert sample.y.tolist() == [[0, 1], [1, 0], [0, 1]]


def test_successes_and_failures():
    data = pd.DataFrame({"k": [1, 0, 3], "n": [4, 0, 3], "x": TIME})
    by_formula = read_classification("cbind(k, n - k) ~ .", data, [2, 1, 1])
    by_array = read_classification(data[["x"]], [[1, 3], [0, 0], [3, 0]], [2, 1, 1])
    for sample in (by_formula, by_array):
        assert sample.design.features == ["x"]
        assert sample.classes.tolist() == [0, 1]
        assert sample.weight == pytest.approx(np.array([8, 0, 3]) * 11 / 19)
        assert sample.y[[0, 2]].tolist() == [[0.75, 0.25], [0, 1]]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, 1, 0], "continuous"),
        ([1, 1, 1], "only one class"),
        (["a", None, "b"], "missing in row 1"),
        ([[1, -1], [1, 1], [1, 1]], "negative in row 0"),
    ],
)
def test_classes_that_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        read_classification(np.eye(3), y)


def test_short_times_that_all_end_in_events_are_not_taken_for_entries():
    assert Surv([0.2, 0.5], [1, 1], entry=[0, 0])["time"].tolist() == [0.2, 0.5]
