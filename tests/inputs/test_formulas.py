import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import survbag as sb
from survbag.inputs.followup import Surv
from survbag.inputs.formula.grammar import parse_expression
from survbag.inputs.labelled import read_covariates, read_survival
from survbag.inputs.table import Table
from tests.reference import from_r

R = from_r("model_matrix")
DATA = pd.DataFrame(R["data"]).astype({"grade": pd.CategoricalDtype(R["grade_levels"])})


def read(right, data=DATA):
    return read_survival(f"Surv(time, status) ~ {right}", data)


def bare(names):
    """R keeps backticks around a name, and adds TRUE to a logical's."""
    return [re.sub("`|TRUE", "", name) for name in names]


@pytest.mark.parametrize("case", R["designs"], ids=lambda case: case["right"])
def test_design_equals_model_matrix(case):
    sample = read(case["right"])
    design = sample.design
    expected = np.array(case["values"], dtype=float).reshape(-1, len(DATA)).T
    assert bare(design.columns) == bare(case["columns"])
    assert bare(design.variables) == bare(case["terms"])
    assert_array_equal(design.column_variable + 1, case["assign"])
    assert_allclose(design.expand(sample.values), expected, rtol=1e-13)
    for row in (0, 4, 11):
        assert_array_equal(design.encode(DATA.iloc[[row], ::-1]), sample.values[[row]])


@pytest.mark.parametrize("case", R["outcomes"], ids=lambda case: case["left"])
def test_outcome_equals_surv(case):
    sample = read_survival(f"{case['left']} ~ age", DATA)
    assert_allclose(sample.outcome.time, case["time"], rtol=1e-13)
    assert_array_equal(sample.outcome.event, case["event"])


def test_near_ties_are_those_of_r():
    tied = Surv(np.array(R["near_ties"]["given"], dtype=float))["time"]
    assert_allclose(tied, R["near_ties"]["tied"], rtol=1e-14)
    assert len(np.unique(tied)) == len(np.unique(R["near_ties"]["tied"])) == 5


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Surv(age, time, status) ~ sex", "'age' is at or after the exit 'time'"),
        ("Surv(age, time, type = 'interval2') ~ sex", "interval censoring"),
        ("Surv(time, status, type = 'left') ~ sex", "right-censored"),
        ("Surv(time, state = status) ~ sex", r"the form is Surv\(time"),
        ("time ~ sex", r"Surv\(time, status\)"),
        ("log(time) ~ sex", "left side must be Surv"),
        ("~ sex", "needs an outcome"),
        ("Surv(time, status)", "needs a ~"),
        ("Surv(time, stats) ~ sex", "no column 'stats'. Did you mean 'status'"),
        ("Surv(time = time, event = status) ~ sex + log(time)", "'time' is also on the .* right"),
    ],
)
def test_left_sides_that_are_refused(formula, message):
    with pytest.raises(ValueError, match=message):
        read_survival(formula, DATA)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("pspline(age)", r"Write ns\(x, 3\)"),
        ("age * offset(ph.ecog)", "interaction"),
        ("I(2 * offset(ph.ecog))", "inside a function"),
        ("age * strata(sex)", "interaction"),
        ("age * cluster(arm)", "groups="),
        ("age + cluster(arm) + cluster(sex)", "one cluster"),
        ("age + cluster(arm, sex)", "one cluster"),
        ("age - 1", "intercept"),
        ("-1 + age", "intercept"),
        ("0 + age", "intercept"),
        ("age/ph.ecog", r"write I\(a / b\)"),
        ("age + (1 | arm)", "random effects"),
        ("age * 2", r"inside I\(\)"),
        ("age^0.5", r"inside I\(\)"),
        ("tumour size", "backticks"),
        ("tumour", "`tumour size` between backticks"),
        ("age +", "ends too soon"),
        ("log(age", "ends too soon"),
        (". - agee", "no column 'agee'"),
        ("log(.)", "cannot stand inside"),
        ("log(sex)", "'sex' must be numbers"),
        ("I(sex > 'F')", "'sex' must be numbers"),
        ("log(ph.ecog)", r"'log\(ph.ecog\)' is infinite in 6 rows"),
        ("sqrt(ph.ecog - 1)", "not defined in 6 rows"),
        ("I(arm == '')", "is.na"),
        ("relevel(grade, 'top')", "'low', 'mid', 'high'"),
        ("factor(ph.ecog, 0:2, c('a', 'b'))", "one distinct label"),
        ("I(age %in% 1:1e9)", "limit is 10000"),
        ("open('made.txt', 'w')", "formulas know only I, abs"),
        ("age.__class__", "no column"),
        ("(" * 5000 + "age" + ")" * 5000, "nested too deeply"),
        ("I(" + "-" * 5000 + "age)", "nested too deeply"),
        ("age + " * 200_000 + "age", "too long"),
    ],
    ids=lambda text: text[:30],
)
def test_right_sides_that_are_refused(right, message):
    with pytest.raises(ValueError, match=message):
        read(right)


def test_a_power_outside_i_follows_r_with_a_warning():
    with pytest.warns(UserWarning, match=r"write I\(age\^2\)"):
        assert read("age^2").design.columns == ["age"]


def wide(n_columns, n_rows=4):
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns))
    frame = pd.DataFrame(values).add_prefix("g")
    return values, frame.assign(time=1.0 + np.arange(n_rows), status=1)


@pytest.mark.parametrize(
    ("right", "n_columns"),
    [(".^9", 30), (".^1e300", 30), (".:.", 2000), ("*".join(f"g{i}" for i in range(30)), 30)],
)
def test_term_explosions_are_refused(right, n_columns):
    with pytest.raises(ValueError, match="limit is 100000 products"):
        read(right, wide(n_columns)[1])


def test_level_explosions_are_refused():
    with pytest.raises(ValueError, match="limit is 100000 columns"):
        read("factor(g0):factor(g1):factor(g2)", wide(3, n_rows=100)[1])


def test_a_written_out_sum_of_7399_names():
    values, frame = wide(7399)
    assert_array_equal(read(" + ".join(frame.columns[:-2]), frame).values, values)


def test_strata_and_dot_in_one_sided_formulas():
    design, values = read_covariates("~ age + strata(sex, ph.ecog)", Table(DATA), [])
    assert design.is_stratum.tolist() == [False, True]
    labels = np.array(design.levels(1))[values[:, 1].astype(int)]
    assert labels.tolist() == [f"{s}, {e}" for s, e in zip(DATA.sex, DATA["ph.ecog"], strict=True)]
    assert read_covariates("~ . + arm", Table(DATA), ["age", "sex"])[0].features == [
        "age",
        "sex",
        "arm",
    ]
    with pytest.raises(ValueError, match="no left side"):
        read_covariates("time ~ age", Table(DATA), [])
    with pytest.raises(ValueError, match="part of an interaction"):
        read_covariates("~ age * strata(sex)", Table(DATA), [])


def test_a_surv_column_and_a_difference_of_dates():
    y = Surv(DATA.time, DATA.status)
    held = DATA[["age"]].assign(y=list(zip(y["time"], y["event"], strict=True)))
    assert_array_equal(read_survival("y ~ .", held).outcome.as_surv(), y)
    start = pd.Timestamp("2020-02-01") + pd.to_timedelta(DATA.age, "D")
    dated = DATA[["status", "age"]].assign(start=start, end=start + pd.to_timedelta(DATA.time, "D"))
    sample = read_survival("Surv(end - start, status) ~ .", dated)
    assert_array_equal(sample.outcome.as_surv(), y)
    assert (sample.time_unit, sample.design.features) == ("days", ["age"])


def test_columns_whose_names_clash_stay_apart():
    design = read("sex + sexM", DATA.assign(sexM=1.0)).design
    assert design.columns == ["sexM", "sexM (2)"]


LEAVES = ["age", "sex", "grade", "arm", "`tumour size`", "when", "gap", "empty", "ph.ecog", "."]
LEAVES += ["0", "1", "2.5", "1e999", "NA", "TRUE", "'a'", '"low"', "c(1, 2)", "c()", "0:2"]
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", "!=", "<", "&", "|"]
FUNCTIONS = ["", "-", "!", "I", "log", "exp", "sqrt", "pmin", "factor", "as.numeric", "relevel"]
FUNCTIONS += ["ifelse", "is.na", "c", "strata", "Surv", "cbind"]
FUNCTIONS += ["ns", "bs", "rcs", "poly", "cut", "scale", "round", "as.integer", "seq", "quantile"]
ODD = DATA.assign(
    when=pd.to_datetime(DATA.age, unit="D"), gap=pd.to_timedelta(DATA.age, "D"), empty=np.nan
)
expressions = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(OPERATORS), inner).map(" ".join),
        st.builds(
            lambda name, keyword, args: f"{name}({keyword}{', '.join(args)})",
            st.sampled_from(FUNCTIONS),
            st.sampled_from(["", "", "", "x = ", "levels = ", "labels = ", "ref = ", "type = "]),
            st.lists(inner, max_size=3),
        ),
    ),
    max_leaves=6,
)
soup = st.lists(st.sampled_from([*LEAVES, *OPERATORS, *FUNCTIONS, *"(),~=`'\\"])).map("".join)
formulas = st.one_of(
    st.text(),
    (st.text() | soup | expressions).map("Surv(time, status) ~ {}".format),
    expressions.map("Surv(time, status) ~ I({})".format),
    expressions.map("Surv(time, {}) ~ age".format),
    expressions.map("{} ~ age".format),
)


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(formulas)
def test_any_text_gives_a_design_or_an_error_of_our_own(formula):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "As in R|.* finds no ", UserWarning)
        try:
            sample = read_survival(formula, ODD)
        except ValueError as error:
            raised = pytest.ExceptionInfo.from_exception(error).traceback[-1]
            assert raised.path.is_relative_to(Path(sb.__file__).with_name("inputs"))
            assert str(raised.statement).lstrip().startswith("raise")
            return
    design = sample.design
    assert design.expand(sample.values).shape == (len(ODD), len(design.columns))
    assert not np.isinf(sample.values).any()
    assert_array_equal(design.encode(ODD.iloc[2:5]), sample.values[2:5])
    for position in design.atoms.computed:
        text = design.atoms.names[position]
        assert parse_expression(text).text == text
