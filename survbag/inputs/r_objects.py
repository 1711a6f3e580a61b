"""R's objects as rpy2 hands them over, recognised without importing it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.outcome import CENSORED

INTEGER_NA = -(2**31)
QUIET_BIT = 1 << 51
ONLY_RIGHT_CENSORING = (
    "Times must be right-censored, as in Surv(time, status) or Surv(entry, exit, status): left and "
    "interval censoring are not supported."
)
SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}


@dataclass
class SurvRow:
    """One cell of a data frame's Surv column, which keeps the names of its columns and causes."""

    row: int
    surv: pd.DataFrame = field(repr=False)


def from_r(value: Any) -> Any:
    """Turn an R formula into text, and R's data into their pandas or numpy equals."""
    if not hasattr(type(value), "rclass"):
        return value
    classes, attributes = set(value.rclass), set(value.list_attrs())
    if "formula" in classes:
        return str(value).split("\n<environment")[0]
    if "data.frame" in classes:
        return _frame(value)
    vector = _vector(value, classes)
    if "dim" not in attributes:
        return vector
    matrix = vector.reshape(tuple(value.do_slot("dim")), order="F")
    if "Surv" in classes:
        return _surv(value, matrix)
    if matrix.ndim == 2 and "dimnames" in attributes and (names := value.do_slot("dimnames")[1]):
        return pd.DataFrame(matrix, columns=list(names))
    return matrix


def plain_nan(numbers: np.ndarray, was_integer: Any) -> np.ndarray:
    """Put numpy's NaN for R's NA: the least integer, or a NaN that makes arithmetic warn."""
    missing = np.isnan(numbers)
    if missing.any() and not (numbers[missing].view(np.int64) & QUIET_BIT).all():
        numbers = np.where(missing, np.nan, numbers)
    if np.count_nonzero(was_integer) and (missing := (numbers == INTEGER_NA) & was_integer).any():
        numbers = np.where(missing, np.nan, numbers)
    return numbers


def is_r_missing(cell: object) -> bool:
    """Tell whether a cell holds one of rpy2's NA objects."""
    return type(cell).__name__ in ("NACharacterType", "NALogicalType", "NAIntegerType")


def _surv(value: Any, matrix: np.ndarray) -> pd.DataFrame:
    kind = value.do_slot("type")[0]
    if kind not in ("right", "counting", "mright", "mcounting"):
        raise ValueError(f"The Surv is of type {kind!r}. {ONLY_RIGHT_CENSORING}")
    names = ["time", "status"] if kind.endswith("right") else ["start", "stop", "status"]
    frame = pd.DataFrame(matrix, columns=names)
    if kind.startswith("m"):
        codes = frame["status"].fillna(-1).astype(int)
        frame["status"] = pd.Categorical.from_codes(codes, [CENSORED, *value.do_slot("states")])
    return frame


def _rows(matrix: Any) -> pd.Series:
    """Make a matrix column, such as a Surv, a column of its rows."""
    if isinstance(matrix, pd.DataFrame) and list(matrix)[-1:] == ["status"]:
        return pd.Series([SurvRow(row, matrix) for row in range(len(matrix))], dtype=object)
    return pd.Series(list(np.asarray(matrix)))


def _frame(value: Any) -> pd.DataFrame:
    columns = [from_r(column) for column in value]
    cells = [_rows(column) if column.ndim == 2 else column for column in columns]
    frame = pd.DataFrame(dict(enumerate(cells))).set_axis(list(value.do_slot("names")), axis=1)
    return frame.set_axis(list(value.do_slot("row.names")))


def _vector(value: Any, classes: set[str]) -> Any:
    kind = value.typeof.name
    if kind == "STRSXP":
        return np.array([None if is_r_missing(cell) else cell for cell in value], dtype=object)
    if kind not in ("REALSXP", "INTSXP", "LGLSXP"):
        raise TypeError(f"An R object of class {', '.join(value.rclass)} cannot be read as data.")
    # The copy outlives the R object, whose memory R may take back.
    vector = np.array(value.memoryview()).ravel(order="F")
    if "factor" in classes:
        levels = [None if is_r_missing(level) else level for level in value.do_slot("levels")]
        labels = np.array([None, *levels], dtype=object)[np.maximum(vector, 0)]
        return pd.Categorical(labels, [level for level in levels if level is not None])
    if kind == "REALSXP" or (vector == INTEGER_NA).any():
        vector = plain_nan(vector.astype(float), kind != "REALSXP")
    if "difftime" in classes:
        return pd.to_timedelta(vector * float(SECONDS[value.do_slot("units")[0]]), "s").to_numpy()
    if classes & {"Date", "POSIXct"}:
        return pd.to_datetime(vector, unit="D" if "Date" in classes else "s").to_numpy()
    return vector.astype(bool) if kind == "LGLSXP" and vector.dtype.kind == "i" else vector
