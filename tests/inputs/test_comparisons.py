"""Comparisons with text: an outcome is never miscounted in silence."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import survbag as sb
from survbag.inputs.labelled import read_classification, read_new_survival, read_survival

NAN = np.nan


def frame(values):
    return pd.DataFrame({"v": values, "time": 1.0 + np.arange(len(values))})


def outcome(status, values, **options):
    return read_survival(f"Surv(time, {status}) ~ 1", frame(values), **options)


def events(sample):
    return sample.outcome.event.astype(int).tolist()


def covariate(term, values):
    return read_survival(f"Surv(time) ~ {term}", frame(values))


@pytest.mark.parametrize("declare", [list, pd.Categorical])
@pytest.mark.parametrize(
    ("status", "values", "message"),
    [
        ("v == 'Dead'", ["Dead", "dead", "DEAD", "Alive"], "nearly matches 'DEAD', 'dead'"),
        ("'Dead' == v", ["Dead", "Dead.", "Alive"], "nearly matches 'Dead.'"),
        ("v == 'Dead'", ["Dead", "**Dead**", "<b>Dead</b>"], "matches '..Dead..', '<b>Dead</b>'"),
        ("v == 'Dead'", ["Dead", "Dead\nsee notes"], "nearly matches 'Dead.nsee notes'"),
        ("v != 'alive'", ["Alive", "Dead"], "nearly matches 'Alive': 'v' holds 'Alive', 'Dead'"),
        ("v %in% c('décès', 'x')", ["deces", "x"], "nearly matches 'deces'"),
        ("v == 'DECEASED'", ["1:DECEASED", "0:LIVING"], "nearly matches '1:DECEASED'"),
        ("v != 0", ["Alive", "Dead"], "finds no '0': 'v' holds 'Alive', 'Dead'"),
        ("!v %in% c('Living')", ["Alive", "Dead"], "finds no 'Living'"),
        ("ifelse(v == 'Alive', 0, 1)", [0, 1], "finds no 'Alive': 'v' holds '0', '1'"),
    ],
)
def test_outcomes_that_would_be_miscounted(status, values, message, declare):
    with pytest.raises(ValueError, match=message):
        outcome(status, declare(values))


@pytest.mark.parametrize(
    ("status", "values", "expected"),
    [
        ("v %in% c('Dead', 'dead')", ["Dead", "dead", "Alive"], [1, 1, 0]),
        ("v == 'Dead' | v == 'dead'", ["Dead", "dead", "Alive"], [1, 1, 0]),
        ("v == 'Dead' & v != 'Unknown'", ["Dead", "Unknown", "Alive"], [1, 0, 0]),
        ("v == 'Dead' & time < 2", ["Dead", "Unknown", "Alive"], [1, 0, 0]),
        ("v %in% 'Cancer' & !is.na(v)", ["Cancer", None], [1, 0]),
        ("v == '+'", ["+", "-"], [1, 0]),
        ("v == 'HER2+'", ["HER2+", "HER2-"], [1, 0]),
        ("v == 1", ["1.0", "0"], [1, 0]),
        ("v != 'Alive'", pd.Categorical(["Dead"], ["Alive", "Dead"]), [1]),
    ],
)
def test_outcomes_that_are_meant(status, values, expected):
    assert events(outcome(status, values)) == expected


@pytest.mark.parametrize("status", ["v == 'Dead'", "v != 'Alive'", "v %in% c('Dead')"])
@pytest.mark.parametrize("mark", [".", "Unknown", "[Not Available]", "9: unknown", "n.a.", "?"])
def test_a_mark_for_unknown_is_a_missing_status(status, mark):
    values = ["Dead", mark, "Alive", mark]
    with pytest.raises(ValueError, match=r"is missing in 2 rows \(1, 3\)") as error:
        outcome(status, values)
    assert repr(mark) in str(error.value)
    with pytest.warns(UserWarning, match="in 2 of the rows") as caught:
        sample = outcome(status, values, na_action="omit")
    assert repr(mark) in str(caught[0].message)
    assert (events(sample), sample.n_dropped) == ([1, 0], 2)


@pytest.mark.parametrize(
    ("status", "values", "message"),
    [
        ("v == 'Dead'", pd.Categorical(["Dead", "Unknown"]), "declared level 'Unknown'"),
        ("v %in% c('Dead', 'Relaps')", ["Dead", "Relapse"], "finds no 'Relaps'"),
        ("v %in% 'Dead'", ["Dead", None], "FALSE where v is missing, in 1"),
    ],
)
def test_doubtful_outcomes_are_counted_as_in_r_with_a_warning(status, values, message):
    with pytest.warns(UserWarning, match=message):
        assert events(outcome(status, values)) == [1, 0]


def test_new_outcomes_may_lack_the_value_but_not_recode_it():
    design = outcome("v == 'Dead'", ["Dead", "Alive", "Lost"]).design
    for values in (["Alive", "Lost"], pd.Categorical(["Alive", "Alive"])):
        assert events(read_new_survival(design, frame(values))) == [0, 0]
    assert events(read_new_survival(design, frame(["Dead", "Moved"]))) == [1, 0]
    for values, message in [
        (["Dead", "dead"], "nearly matches 'dead'"),
        (["Alive", "Deceased"], "fitting did not see 'Deceased'"),
        ([0, 1], "finds no 'Dead'"),
        (["Dead", "Unknown"], "missing in row 1.*'Unknown'"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_new_survival(design, frame(values))
    with pytest.raises(ValueError, match="finds no '0'"):
        read_new_survival(outcome("v != 0", [0, 1]).design, frame(["Alive", "Dead"]))


def test_classes_and_compare_are_checked_too(cohort):
    with pytest.raises(ValueError, match="nearly matches 'yes'"):
        read_classification("v == 'Yes' ~ time", frame(["Yes", "yes", "No"]))
    data = cohort.assign(status=np.where(cohort.status, "Dead", "Alive"))
    other = data.assign(status=data.status.replace("Dead", "Died"))
    with pytest.raises(ValueError, match="finds no 'Dead'"):
        sb.compare({"cox": sb.Cox()}, "Surv(time, status == 'Dead') ~ age", data, test=other)


def test_covariates_in_new_rows():
    design = covariate("I(v == 'Yes')", ["Yes", "No"]).design
    assert design.encode({"v": "No"}) == 0
    with pytest.raises(ValueError, match="nearly matches 'yes'"):
        design.encode({"v": "yes"})
    with pytest.warns(UserWarning, match="finds no 'Yes': 'v' holds 'N', 'Y'"):
        design.encode({"v": ["Y", "N"]})
    with pytest.warns(UserWarning, match="'v' holds 'Unknown' in 1 of the rows"):
        assert_array_equal(design.encode({"v": ["Yes", "Unknown"]}), [[1], [NAN]])


def test_declared_covariates_are_trusted_in_fitting_and_in_new_text():
    values = ["AA", "Aa", "Unknown"]
    sample = covariate("I(v == 'AA')", pd.Categorical(values))
    assert sample.values[:, 0].tolist() == [1, 0, 0]
    assert_array_equal(sample.design.encode({"v": values}), sample.values)
