"""Copies of a patient stay together and count once; patients who are alike stay apart."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold

import survbag as sb
from survbag.inputs.labelled import read_classification, read_regression, read_survival
from survbag.inputs.splits import read_splits

FORMULA = "Surv(time, status) ~ . - id"


def patients(n=200, n_columns=4, seed=0, binary=False, effect=0.5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, n_columns))
    x = np.sign(x) if binary else x
    death = rng.exponential(5 * np.exp(-effect * x[:, :2].sum(axis=1)))
    outcome = {"time": death.clip(max=5), "status": death < 5, "id": range(n)}
    return pd.DataFrame(x).add_prefix("x").assign(**outcome)


def found(data, **options):
    return read_survival(FORMULA, data, **options).weights.patient


@pytest.mark.parametrize("n_columns", [1, 4, 50])
@pytest.mark.parametrize("kind", ["doubled", "bootstrap", "a few", "thirty each"])
def test_copies_are_found(kind, n_columns):
    rows = {
        "doubled": np.tile(np.arange(200), 2),
        "bootstrap": np.random.default_rng(0).integers(200, size=200),
        "a few": np.r_[:200, :16],
        "thirty each": np.arange(200).repeat(30),
    }[kind]
    data = patients(n_columns=n_columns).iloc[rows]
    assert_array_equal(found(data), pd.factorize(rows)[0])


def test_missing_values_and_late_columns_are_compared():
    data = patients(n_columns=40).assign(x0=np.nan, x1=0.0)
    assert_array_equal(found(pd.concat([data, data.assign(x1=-0.0)])), np.r_[:200, :200])
    assert found(pd.concat([data, data.assign(x39=data.x39 + 1)])) is None


def test_copies_are_found_without_censoring():
    data = pd.concat([patients()] * 2)
    for read, left in ((read_regression, "x3"), (read_classification, "status")):
        assert_array_equal(read(f"{left} ~ x0 + x1", data).groups, data.id)


def test_the_censored_who_are_alike_among_copies_are_not_merged():
    data = pd.concat([patients(binary=True)] * 3)
    assert read_survival(FORMULA, data).weight.sum() == pytest.approx(200)


@pytest.mark.parametrize("n", [20, 60, 300, 5000])
@pytest.mark.parametrize("n_columns", [0, 1, 4, 8])
def test_patients_alike_by_chance_stay_apart(n, n_columns):
    for seed, (step, effect) in enumerate([(1, 0), (1, 3), (0.1, 0.5), (0.1, 3), (0.003, 1)]):
        data = patients(n, n_columns, seed, binary=True, effect=effect)
        assert found(data.assign(time=np.ceil(data.time / step))) is None


def test_outcomes_that_the_covariates_decide_make_no_copies():
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=(300, 3)).astype(float)
    assert read_classification(x, x.sum(axis=1) > 3).groups is None
    assert (
        read_classification(np.tile(x[:, :1], 12), np.array([*"abc"])[x[:, 0].astype(int)]).groups
        is None
    )
    assert read_regression(x % 2, x % 2 @ [4, 2, 1]).groups is None
    # In a registry, the year of entry fixes the time of censoring.
    entry, stage, death = *rng.integers(1, [21, 11], size=(2000, 2)).T, rng.geometric(0.02, 2000)
    y = sb.Surv(np.minimum(entry, death), death <= entry)
    assert read_survival(np.column_stack([entry, stage]), y).groups is None


def test_a_stray_duplicate_changes_nothing():
    assert found(patients(2000).iloc[np.r_[:2000, :10]]) is None


def test_groups_are_trusted():
    data = pd.concat([patients()] * 2)
    assert found(data, groups=np.arange(400)) is None
    in_centres = read_survival(FORMULA, data, groups=data.id % 5)
    assert_array_equal(in_centres.groups, data.id % 5)
    assert in_centres.weight.sum() == 200
    alike = patients(binary=True, n_columns=1)
    alike = pd.concat([alike.assign(time=np.ceil(alike.time))] * 2)
    assert_array_equal(found(alike, groups="id"), alike.id)


def test_copies_are_no_new_evidence():
    data = patients()
    once, thrice = sb.Cox().fit(FORMULA, data), sb.Cox().fit(FORMULA, pd.concat([data] * 3))
    # Efron's rule sees the copies' deaths as ties.
    assert_allclose(thrice.coef_, once.coef_, atol=0.01)
    assert_allclose(thrice.penalty_, once.penalty_, rtol=0.3)
    assert "count as 200 patients" in thrice.summary()
    assert "Copies" not in once.summary()


@pytest.mark.parametrize("groups", [None, "id"])
def test_declared_counts_are_different_patients(groups):
    sample = read_survival(FORMULA, patients(), counts=np.full(200, 3), groups=groups)
    assert sample.weights.patient is None
    assert_array_equal(sample.weight, np.ones(600))
    assert (sample.groups is None) == (groups is None)


def test_counts_in_a_test_set_are_no_copies():
    train, test = patients().assign(n=3), patients(seed=1).assign(n=3)
    result = sb.compare(sb.Cox(), FORMULA + " - n", train, test=test, times=[3], counts="n")
    assert "opies" not in result.summary()


def test_copies_in_a_test_set_do_not_narrow_the_intervals():
    train, test = patients(), patients(seed=1)
    once, twice = (
        sb.compare(sb.Cox(), FORMULA, train, test=rows, times=[3])
        for rows in (test, pd.concat([test] * 2))
    )
    pd.testing.assert_frame_equal(once.scores, twice.scores, atol=1e-9)
    assert "Copies in it" in twice.summary()
    assert "Not new" not in twice.summary()
    leaked = sb.compare(sb.Cox(), FORMULA, train, test=pd.concat([test, train[:50]]), times=[3])
    assert "50 test rows are copies of training rows" in leaked.summary()


@pytest.mark.parametrize("cv", [KFold(5), np.arange(600) % 7])
def test_own_folds_keep_copies_together(cv):
    sample = read_survival(FORMULA, pd.concat([patients()] * 3))
    splits = read_splits(cv, sample, sample.outcome.event)
    assert sorted(np.concatenate([rows for _, rows in splits])) == [*range(600)]
    for train, rows in splits:
        assert len(train) + len(rows) == 600
        assert 60 < len(rows) < 140
        assert set(train % 200).isdisjoint(rows % 200)


def test_rows_that_a_split_lists_twice_are_copies():
    taken = read_survival(FORMULA, patients()).take(np.array([0, 1, 1, 0]))
    assert_array_equal(taken.groups, [0, 1, 1, 0])
    assert_allclose(taken.weight, 0.5)
