"""Covariates as they come in real frames and files."""

import io
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from survbag.inputs.followup import Surv
from survbag.inputs.labelled import read_covariates, read_survival
from survbag.inputs.table import read_table

ALL = "Surv(time, status) ~ ."
NAN = np.nan


def covariates(formula, data):
    table = read_table(data)
    return read_covariates(formula, table, table.candidates([]))


def code(values, dtype=object, right="x"):
    design, values = covariates(f"~ {right}", pd.DataFrame({"x": pd.Series(values, dtype=dtype)}))
    return design.levels(0), values[:, 0]


@pytest.mark.parametrize(
    ("values", "dtype", "levels", "expected"),
    [
        (
            ["b", " a ", "", "NA", None, "None"],
            object,
            ("None", "a", "b"),
            [2, 1, NAN, NAN, NAN, 0],
        ),
        (["é", "e\u0301", "z\0", "z"], object, ("z", "é"), [1, 1, 0, 0]),
        (["lo", "hi"], pd.CategoricalDtype(["no", "lo", "hi"], True), ("lo", "hi"), [0, 1]),
        ([10, 2, None], "category", ("2", "10"), [1, 0, NAN]),
        (["1", "3", "2"], object, ("1", "2", "3"), [0, 2, 1]),
        (["0", "1", "2", "3+"], object, ("0", "1", "2", "3+"), [0, 1, 2, 3]),
        (["<50", ">=50"], object, ("<50", ">=50"), [0, 1]),
        (["-", "+"], object, ("+", "-"), [1, 0]),
        (["1", " 3", "NA"], object, (), [1, 3, NAN]),
        (["1.5", "\u22122"], object, (), [1.5, -2]),
        (["1.5", "-2e1"], object, (), [1.5, -20]),
        ([str(i) for i in range(11)], object, (), range(11)),
        ([1, Decimal("2.5"), None, pd.NA], object, (), [1, 2.5, NAN, NAN]),
        ([True, False], bool, (), [1, 0]),
        ([True, None], "boolean", (), [1, NAN]),
        ([True, False, NAN], object, (), [1, 0, NAN]),
        (["TRUE", "false", ""], object, (), [1, 0, NAN]),
        ([1, None], "Int64", (), [1, NAN]),
        ([1.5, None], "double[pyarrow]", (), [1.5, NAN]),
        ([1, -(2**31)], "int32", (), [1, NAN]),
        ([None, None], object, (), [NAN, NAN]),
        (["", "NA"], object, (), [NAN, NAN]),
        ([pd.Timedelta(36, "h"), None], "timedelta64[s]", (), [1.5, NAN]),
        ([pd.Timedelta(36, "h"), None], "duration[s][pyarrow]", (), [1.5, NAN]),
    ],
)
def test_how_a_column_is_read(values, dtype, levels, expected):
    found, codes = code(values, dtype)
    assert found == levels
    assert_array_equal(codes, expected)


@pytest.mark.parametrize(
    ("values", "dtype", "cause"),
    [
        (["1,5", "2,25"], object, "decimal commas"),
        (["1 200", "900"], object, "thousands"),
        (["<5", "7", "12"], object, r"detection limits \('<5'\)"),
        ([3, ".", 4], object, r"marks for missing values \('.'\)"),
        (["1.2", "3.4", "refused"], object, r"text \('refused'\)"),
        ([*map(str, range(20)), "?x"], object, r"text \('\?x'\)"),
        ([f"{i}%" for i in range(12)] * 9, object, "looks like numbers"),
        (["2020-01-31", "2021-02-03"], object, "dates"),
        (["1/2/20", "3/4/21", "unknown"], object, "dates"),
        (["01JAN2020", "3 March 2021"], object, "dates"),
        (["2020-01-31"], "datetime64[ns]", "dates"),
        (["2020-01-31"], "datetime64[ns, UTC]", "dates"),
        ([f"P{i}" for i in range(12)], object, "identifier"),
        ([f"P{i}" for i in range(12)], "category", "identifier"),
        ([f"P{i}" for i in range(200)] * 5, object, "200 different values"),
        ([1, -np.inf], float, "infinite in row 1"),
        ([1j], complex, "complex"),
    ],
)
def test_a_misread_column_is_named_with_the_cause(values, dtype, cause):
    with pytest.raises(ValueError, match=f"'x'.*{cause}"):
        code(values, dtype)


def test_factor_overrides_the_checks_up_to_the_limit():
    assert code(["<5", "7"], right="factor(x)")[0] == ("7", "<5")
    assert len(code([f"P{i}" for i in range(200)], right="factor(x)")[0]) == 200
    with pytest.raises(ValueError, match="1001 levels; the limit is 1000"):
        code(range(1001), right="factor(x)")


def test_levels_that_differ_in_case_are_pointed_out():
    with pytest.warns(UserWarning, match="'Male', 'male'"):
        assert code(["Male", "male", "Female"])[0] == ("Female", "Male", "male")
    assert code(["AA", "Aa"], "category")[0] == ("AA", "Aa")


def test_r_missing_reals_do_not_warn_in_arithmetic():
    x = np.array([0x7FF00000000007A2, 0], dtype=np.int64).view(float)
    for right in ("x", "I(x + 1)"):
        assert np.isnan(code(x, float, right)[1] - 1).tolist() == [True, False]


def test_new_rows_are_read_as_the_training_column_was():
    fitted = pd.DataFrame({"site": ["01", "x", "02"], "stage": pd.Categorical([1, 2, 3]), "n": 0.5})
    design, _ = covariates("~ .", fitted)
    new = pd.DataFrame({"site": [2, NAN], "stage": [3.0, 1.0], "n": ["4", "5"]})
    assert_array_equal(design.encode(new), [[1, 2, 4], [NAN, 0, 5]])
    assert_array_equal(design.encode({"site": "x", "stage": "2", "n": None}), [[2, 1, NAN]])
    assert design.encode(new.iloc[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="'n' must be numbers"):
        design.encode(new.assign(n="high"))


def test_arrays_are_not_copied_and_are_matched_by_position(cohort):
    X, y = cohort[["age", "marker"]], Surv(cohort.time, cohort.status)
    array = np.array(X, order="C")
    sample = read_survival(array, y)
    assert sample.values is sample.design.expand(sample.values) is array
    assert sample.design.features == list(sample.data) == ["x1", "x2"]
    assert_array_equal(sample.design.encode(X), array)
    assert_array_equal(sample.design.encode(sample.data[["x2", "x1"]]), array)
    for given in (X, X.set_axis([7, 3], axis=1), np.asfortranarray(array), array.tolist()):
        other = read_survival(given, y)
        assert other.values.flags.c_contiguous
        assert other.values.flags.writeable
        assert_array_equal(other.values, array)
        assert_array_equal(other.design.encode(array), array)
    with pytest.raises(ValueError, match="X has 1 features, but survbag is expecting 2"):
        sample.design.encode(array[:, :1])
    with pytest.raises(ValueError, match="Reshape"):
        sample.design.encode(array[0])
    with pytest.raises(TypeError, match="sparse"):
        read_survival(sparse.csr_array(array), y)
    assert np.isnan(sample.design.encode(np.ma.masked_less(array, 20))[:, 1]).all()


def test_wide_frames_are_read_without_a_call_for_each_column(monkeypatch):
    values = np.random.default_rng(0).normal(size=(3, 20_000))
    frame = pd.DataFrame(values).assign(time=[1, 2, 3], status=1, arm=["a", "b", "a"])
    calls, original = [], pd.Series.__finalize__
    monkeypatch.setattr(
        pd.Series,
        "__finalize__",
        lambda *args, **named: calls.append(1) or original(*args, **named),
    )
    sample = read_survival(ALL, frame)
    assert_array_equal(sample.design.encode(frame)[:, :-1], values)
    assert 0 < len(calls) < 20


def test_other_makes_of_table(cohort):
    expected = read_survival(ALL, cohort)
    arrow = pa.Table.from_pandas(cohort, preserve_index=False)
    encoded = arrow.set_column(4, "arm", arrow["arm"].dictionary_encode())
    for data in (arrow, encoded, cohort.to_dict("list"), cohort.to_records(index=False)):
        assert_array_equal(read_survival(ALL, data).values, expected.values)
        assert read_table(data).index.equals(pd.RangeIndex(len(cohort)))


def test_samples_keep_their_coding_and_rows(cohort):
    sample = read_survival(ALL, cohort)
    part = sample.take(np.array([5, 2, 9])).take(np.array([2, 0]))
    assert part.data.equals(cohort.loc[[109, 105]])
    assert_array_equal(pickle.loads(pickle.dumps(sample.design)).encode(part.data), part.values)
    other = read_survival("Surv(time, status) ~ marker", cohort).design
    assert_array_equal(other.encode(part.data), part.values[:, [1]])


def csv(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def workbook(frame, **options):
    file = io.BytesIO()
    frame.to_excel(file, **options)
    return pd.read_excel(file)


SAVED = {
    "row numbers": lambda d: csv(d.to_csv()),
    "row names": lambda d: csv(d.rename(index="P{}".format).to_csv()),
    "padding": lambda d: csv(d.to_csv(index=False, na_rep="NA").replace(",", " , ")),
    "empty columns": lambda d: csv(d.to_csv(index=False).replace("\n", ",,\n")),
    "all text": lambda d: csv(d.to_csv(index=False), dtype=str, keep_default_na=False),
    "Arrow": lambda d: csv(d.to_csv(index=False), dtype_backend="pyarrow"),
    "spreadsheet": lambda d: workbook(d, startcol=1),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_saved_files_give_the_clean_result(cohort, save):
    cohort.loc[103, ["age", "arm"]] = NAN
    clean, saved = read_survival(ALL, cohort), read_survival(ALL, save(cohort))
    assert saved.design.columns == ["age", "marker", "armb", "armc"]
    assert_array_equal(saved.values, clean.values)
    assert_array_equal(saved.outcome.as_surv(), clean.outcome.as_surv())


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda d: csv(d.to_csv(sep=";")), "sep=';'"),
        (lambda d: csv(d.to_csv(sep="\t")), r"sep='\\t'"),
        (lambda d: csv("sep=,\n" + d.to_csv()), "skiprows=1"),
        (lambda d: csv(d.to_csv(sep=";", decimal=","), sep=";"), "decimal=','"),
        (lambda d: csv("My cohort,,,,\n" + d.to_csv(index=False)), "title rows"),
        (lambda d: workbook(d, startrow=2), "title rows"),
        (lambda d: csv(d.to_csv(index=False) + ",,,,\n"), "row 48, where the whole row is empty"),
        (lambda d: csv(d.to_csv(index=False) + f"9,{d.status.sum()},,,\n"), "last row a total"),
        (lambda d: csv("Notes\nsee the next sheet"), "check the sheet"),
        (lambda d: d.rename(columns=str.upper), "Did you mean 'TIME'"),
        (lambda d: d.set_index("time"), "reset_index"),
        (lambda d: d.iloc[:0], "no rows"),
    ],
)
def test_badly_read_files_name_the_cause(cohort, save, cause):
    with pytest.raises(ValueError, match=cause):
        read_survival(ALL, save(cohort))
