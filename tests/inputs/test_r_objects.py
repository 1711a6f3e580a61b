import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from survbag.inputs.followup import Surv, read_outcome
from survbag.inputs.labelled import read_classification, read_survival

pytestmark = pytest.mark.r

FRAME = """data.frame(
  time = c(2, 4, 6, 8), status = c(2L, 1L, 2L, 1L), count = c(1L, NA, 3L, 4L),
  flag = c(TRUE, NA, FALSE, TRUE), site = c("b", "a", NA, "b"),
  grade = factor(c("low", NA, "high", "low"), c("low", "unused", "high")),
  row.names = c("p", "q", "r", "s"))"""
VALUES = [[1, 1, 1, 0], [np.nan, np.nan, 0, np.nan], [3, 0, np.nan, 1], [4, 1, 1, 0]]
OUTCOME = Surv([2, 4, 6, 8], [1, 0, 1, 0])


def low_level(code):
    from rpy2 import rinterface

    rinterface.initr()
    return rinterface.evalr(code)


def high_level(code):
    from rpy2 import robjects

    return robjects.r(code)


def magic(code):
    """Convert as `%%R -o` does."""
    from rpy2 import robjects
    from rpy2.robjects import numpy2ri, pandas2ri

    with (robjects.default_converter + numpy2ri.converter + pandas2ri.converter).context():
        return robjects.r(code)


@pytest.fixture(params=[low_level, high_level, magic])
def r(request):
    return request.param


def test_data_frame(r):
    sample = read_survival("Surv(time, status) ~ .", r(FRAME))
    assert sample.design.columns == ["count", "flag", "siteb", "gradehigh"]
    assert sample.data.index.tolist() == list("pqrs")
    assert_array_equal(sample.values, VALUES)
    assert_array_equal(sample.outcome.as_surv(), OUTCOME)
    assert_array_equal(sample.design.encode(r(FRAME)), VALUES)


def test_surv_matrix_and_vectors(r):
    sample = read_survival(
        r("cbind(1:4, c(5L, NA, 7L, 8L))"),
        r("survival::Surv(c(2, 4, 6, 8), c(2, 1, 2, 1))"),
        sample_weight=r("4:1"),
        groups=r("factor(c('u', 'v', 'u', 'w'))"),
    )
    assert_array_equal(sample.values, [[1, 5], [2, np.nan], [3, 7], [4, 8]])
    assert_array_equal(sample.outcome.as_surv(), OUTCOME)
    assert (sample.weights.given.tolist(), sample.groups.tolist()) == ([4, 3, 2, 1], [0, 1, 0, 2])
    assert_array_equal(Surv(r("c(2, 4, 6, 8)"), r("c(TRUE, FALSE, TRUE, FALSE)")), OUTCOME)
    classes = read_classification(np.eye(3), r("factor(c('yes', 'no', 'yes'))")).classes
    assert classes.tolist() == ["no", "yes"]


@pytest.mark.parametrize("status", ["c(1L, NA)", "c(TRUE, NA)"])
def test_missing_status(r, status):
    with pytest.raises(ValueError, match="missing in row 1"):
        Surv([1, 2], r(status))


@pytest.mark.parametrize("r", [low_level, high_level])
def test_entry_times_and_causes(r):
    cause = "factor(c('pcm', 'well', 'death'), c('well', 'pcm', 'death'))"
    for entry, start in (("", [0, 0, 0]), ("0:2, ", [0, 1, 2])):
        for status, codes, causes in (
            ("c(1, 0, 1)", [1, 0, 1], ()),
            (cause, [1, 0, 2], ("pcm", "death")),
        ):
            surv = f"survival::Surv({entry}c(2, 3, 4), {status})"
            held = r(f"data.frame(x = 3:1, y = I({surv}))")
            for y in (read_outcome(r(surv)), read_survival("y ~ .", held).outcome):
                assert (y.start.tolist(), y.time.tolist()) == (start, [2, 3, 4])
                assert (y.cause.tolist(), y.causes) == (codes, causes)


@pytest.mark.parametrize("r", [low_level, high_level])
def test_what_only_unconverted_objects_keep(r):
    with pytest.raises(ValueError, match="type 'left'"):
        read_outcome(r("survival::Surv(c(1, 2), c(1, 0), type = 'left')"))
    held = r(f"with({FRAME}, data.frame(count, y = I(survival::Surv(time, status))))")
    sample = read_survival("y ~ .", held)
    assert_array_equal(sample.outcome.as_surv(), OUTCOME)
    assert sample.design.features == ["count"]
    dated = r(
        "data.frame(weeks = as.difftime(1:2, units = 'weeks'), on = as.Date('2020-01-01') + 0:1)"
    )
    assert read_survival("Surv(weeks) ~ 1", dated).outcome.time.tolist() == [7, 14]
    with pytest.raises(ValueError, match="'on' holds dates"):
        read_survival("Surv(weeks) ~ .", dated)
    named = read_survival(r("cbind(a = 1:4, b = 4:1)"), OUTCOME)
    assert named.design.features == ["a", "b"]


def test_formula_object():
    frame = pd.DataFrame(np.eye(4, 40)).add_prefix("gene").assign(time=[2, 4, 6, 8], status=1)
    names = list(frame.columns[:40])
    formula = high_level(f"local(Surv(time, status) ~ {' + '.join(names)})")
    assert read_survival(formula, frame).design.features == names
