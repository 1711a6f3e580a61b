"""R's data frames as pandas's, and results as plain vectors that R can label."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.r_objects import plain_nan
from survbag.inputs.table import Table

MICROSECONDS = 1e6  # nanoseconds would end in the year 2262


def frame(
    names: Any, numbers: np.ndarray, others: list, positions: Any, row_names: list | None
) -> pd.DataFrame:
    """Rebuild a data frame from a matrix of its plain numbers, and other columns at `positions`."""
    index = pd.RangeIndex(1, len(numbers) + 1) if row_names is None else pd.Index(row_names)
    table = pd.DataFrame(plain_nan(np.array(numbers, order="C"), False), index, copy=False)
    if others:
        rest = pd.DataFrame({at: column(*other) for at, other in enumerate(others)}, index)
        is_other = np.isin(np.arange(table.shape[1] + len(others)), positions)
        order = is_other.argsort(kind="stable").argsort()
        table = pd.concat([table, rest], axis=1).take(order, axis=1)
    table.columns = names
    return table


class Header:
    """Column names that come again and again. Reading 20,000 takes longer than predicting a row."""

    def __init__(self, names: list[str]) -> None:
        self.labels = pd.Index(names)
        self.table = Table(pd.DataFrame(np.empty((0, len(names))), columns=self.labels))
        self.table.locate([])  # learns their positions

    def fill(self, *parts: Any) -> Table:
        """Make a table of these columns, from the other arguments of `frame`."""
        table = copy(self.table)
        table.source = frame(self.labels, *parts)
        return table


def column(kind: str, values: np.ndarray, levels: list[str] | None) -> Any:
    """Restore a column's type."""
    values = plain_nan(np.array(values), False)
    missing = ~np.isfinite(values)
    if kind in ("factor", "text"):
        factor = pd.Categorical.from_codes(np.where(missing, 0, values).astype(int) - 1, levels)
        return factor if kind == "factor" else factor.astype(object)
    if kind == "logical":
        return pd.arrays.BooleanArray(values == 1, missing)
    if kind == "container":
        # survbag refuses these by name, but only if the model uses them.
        return pd.Series([[] for _ in values], dtype=object).to_numpy()
    if kind in ("duration", "date"):
        ticks = np.where(missing, np.nan, np.round(values * MICROSECONDS))
        return ticks.astype("m8[us]" if kind == "duration" else "M8[us]")
    return values


def beside(table: pd.DataFrame, kind: str, values: np.ndarray, levels: Any) -> pd.Series:
    """Label a value for each row as the table does, so that messages name R's rows."""
    return pd.Series(column(kind, values, levels), table.index)


def plain(value: Any) -> Any:
    """Give numbers with their labels; a table of mixed types goes as `records`."""
    if isinstance(value, pd.DataFrame) and any(each.kind not in "fiu" for each in value.dtypes):
        return records(value)
    if isinstance(value, pd.Series | pd.DataFrame):
        return {"values": np.array(value, dtype=float), "labels": [*map(_labels, value.axes)]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        return [label(cell) for cell in value]
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, str) else value


def records(table: pd.DataFrame | pd.Series) -> dict[str, Any]:
    """Give a table column by column, beginning with any named levels of its index."""
    table = pd.DataFrame(table)
    index = table.index
    named = [(name, index.get_level_values(at)) for at, name in enumerate(index.names) if name]
    parts = [*named, *table.items()]
    return {
        "names": [label(name) for name, _ in parts],
        "columns": [_cells(cells) for _, cells in parts],
    }


def _cells(cells: pd.Series | pd.Index) -> dict[str, Any]:
    kind = cells.dtype.kind
    if kind in "fiub":
        values = cells.to_numpy(dtype=float, na_value=np.nan)
        return {"kind": "logical" if kind == "b" else "number", "values": values}
    if kind in "mM":
        ticks = np.asarray(cells.tz_localize(None) if hasattr(cells.dtype, "tz") else cells)
        seconds = (ticks - np.zeros((), ticks.dtype)) / np.timedelta64(1, "s")
        return {"kind": "duration" if kind == "m" else "date", "values": seconds}
    factor = pd.Categorical(cells)
    return {
        "kind": "factor" if isinstance(cells.dtype, pd.CategoricalDtype) else "text",
        "values": np.where(factor.codes < 0, np.nan, factor.codes + 1.0),
        "levels": [label(level) for level in factor.categories],
    }


def _labels(axis: pd.Index) -> list[str] | None:
    # R has the rows' numbers already, and spelling out a million takes longer than predicting.
    is_rows = isinstance(axis, pd.RangeIndex) and axis.start == 1 and axis.name is None
    return None if is_rows else [label(each) for each in axis]


def label(value: Any) -> str:
    """Spell a label as R would."""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, tuple):
        return ", ".join(map(label, value))
    return f"{value:.15g}" if isinstance(value, float) else str(value)
