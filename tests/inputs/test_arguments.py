"""Arguments, the user's splits, and scaling."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from survbag.inputs import arguments as check
from survbag.inputs.labelled import read_regression
from survbag.inputs.scaling import Scaling
from survbag.inputs.splits import read_splits


def test_accepted_arguments():
    assert repr(check.check_integer("k", np.float64(3), low=3, high=3)) == "3"
    assert check.check_integer("k", 2**63 + 1) == 2**63 + 1
    assert check.check_number("cap", np.inf, high=np.inf) == np.inf
    assert check.check_choice("kind", None, ("a", None)) is None
    assert check.check_flag("on", np.True_) is True
    assert (check.check_jobs(None), check.check_jobs(-1.0)) == (None, -1)
    assert check.read_times(2).tolist() == [2]
    assert check.read_times(range(3, 0, -1)).tolist() == [3, 2, 1]
    assert check.read_times(pd.Timedelta(12, "h"), "days").tolist() == [0.5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check.check_integer("k", 2.5), "k must be a whole number"),
        (lambda: check.check_integer("k", True), "k must be a whole number"),
        (lambda: check.check_integer("k", 0, low=1), "k must be at least 1"),
        (lambda: check.check_integer("k", 10**400, high=9), "k must be at most 9"),
        (lambda: check.check_number("w", np.nan, low=0), "w must be a finite number"),
        (lambda: check.check_number("w", "1"), "w must be a number"),
        (lambda: check.check_choice("kind", np.ones(2), ("a", "b")), "one of 'a', 'b'"),
        (lambda: check.check_flag("on", "no"), "on must be True or False"),
        (lambda: check.check_jobs(0), "n_jobs cannot be 0"),
        (lambda: check.read_seed(-1), "random_state must be at least 0"),
        (lambda: check.read_times([]), "empty"),
        (lambda: check.read_times([1, -1]), "not negative; got -1"),
        (lambda: check.read_times(np.eye(2)), "one column"),
        (lambda: check.read_times(pd.Timedelta(1, "D")), "unit is not known"),
    ],
)
def test_refused_arguments(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_seeds_repeat():
    def draw(state):
        return check.read_seed(state).spawn(1)[0].generate_state(1)[0]

    sequence = np.random.SeedSequence(5)
    assert draw(5) == draw(5.0) == draw(sequence) == draw(sequence) != draw(6)
    for make in (np.random.default_rng, np.random.RandomState):
        assert draw(make(1)) == draw(make(1)) != draw(make(2))


STRATA, GROUPS = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])
SAMPLE = read_regression(np.eye(4), np.arange(4), groups=GROUPS)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(2),
        StratifiedKFold(2),
        GroupKFold(2),
        ["a", "a", "b", "b"],
        pd.Series([2.0, 2.0, 1.0, 1.0]),
        [([0.0, 1.0], [2.0, 3.0]), (GROUPS == 1, GROUPS == 0)],
    ],
)
def test_forms_of_splits(cv):
    splits = {(tuple(a), tuple(b)) for a, b in read_splits(cv, SAMPLE, STRATA)}
    assert splits == {((0, 1), (2, 3)), ((2, 3), (0, 1))}


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([([0, 1], [1, 2])], "overlap in row 1"),
        ([([0, 1], [4])], "from 0 to 3"),
        ([([0, 1], [-1])], "from 0 to 3"),
        ([([0, 1], [])], "no validation rows"),
        ([[0, 1, 2]], "not a pair"),
        ([1, 2, 1, 2], "subject of groups in both"),
        ([1, 2], "2 fold labels"),
        ([1, 1, 1, 1], "at least 2 folds"),
        ([1, 1, 2, None], "missing in row 3"),
        ([], "no splits"),
    ],
)
def test_refused_splits(cv, message):
    with pytest.raises(ValueError, match=message):
        read_splits(cv, SAMPLE, STRATA)


def test_scaling_equals_repeated_rows():
    rng = np.random.default_rng(0)
    matrix, counts = rng.normal(size=(30, 3)), rng.integers(0, 4, 30)
    matrix[rng.random(matrix.shape) < 0.2] = np.nan
    repeated = matrix.repeat(counts, axis=0)
    scaling = Scaling.learn(matrix, counts.astype(float))
    mean, sd = np.nanmean(repeated, axis=0), np.nanstd(repeated, axis=0)
    assert_allclose([scaling.center, scaling.scale], [mean, sd])
    assert_array_equal([scaling.low, scaling.high], np.nanquantile(repeated, [0, 1], axis=0))
    filled = np.where(np.isnan(matrix), mean, matrix)
    assert_allclose(scaling.fill(matrix), filled)
    assert_allclose(scaling.standardise(matrix), (filled - mean) / sd, atol=1e-12)


def test_scaling_of_awkward_columns():
    x = np.array([0.0, 1, 2])
    columns = [1e-200 * x, 1e200 * x, 1e12 + x, [3, np.nan, 5], [0.3, 0.1 + 0.2, 0.3], x * np.nan]
    matrix = np.column_stack(columns)
    scaling = Scaling.learn(matrix, np.ones(3))
    assert scaling.binary.tolist() == [False, False, False, True, False, False]
    assert scaling.constant.tolist() == [False, False, False, False, True, True]
    expected = np.outer(x - 1, [1.5**0.5] * 3 + [1, 0, 0])
    assert_allclose(scaling.standardise(matrix), expected, atol=1e-12)
