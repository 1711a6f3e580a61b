"""Named columns, from a data frame of any make or from an array."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.columns import Column, is_missing, read_column
from survbag.inputs.hints import absent_column
from survbag.inputs.messages import show
from survbag.inputs.r_objects import from_r, plain_nan

SMALL = 1000  # cells
# How pandas and readr name a column with an empty header.
UNNAMED = re.compile(r"|Unnamed: \d+(?:\.\d+)?|\.\.\.\d+")


class Table:
    """Columns by name, without padding. Those of an array are x1, x2, ...

    Attributes
    ----------
    source : DataFrame or ndarray of shape (n_rows, n_columns)
    names : list of str
    """

    def __init__(
        self, source: pd.DataFrame | np.ndarray, names: Sequence[str] | None = None
    ) -> None:
        self.source = source
        if names is not None:
            self.names = list(names)
        elif isinstance(source, pd.DataFrame):
            self.names = [str(label).strip() for label in source.columns.tolist()]
        else:
            self.names = [f"x{number}" for number in range(1, source.shape[1] + 1)]

    def __len__(self) -> int:
        return len(self.source)

    @property
    def is_frame(self) -> bool:
        """Whether the columns came with names."""
        return isinstance(self.source, pd.DataFrame)

    @property
    def index(self) -> pd.Index:
        """The row labels."""
        return (
            self.source.index if isinstance(self.source, pd.DataFrame) else pd.RangeIndex(len(self))
        )

    def frame(self) -> pd.DataFrame:
        """Return a DataFrame whose column labels are `names`."""
        if isinstance(self.source, np.ndarray):
            return pd.DataFrame(self.source, columns=self.names, copy=False)
        if self.source.columns.tolist() == self.names:
            return self.source
        return self.source.set_axis(self.names, axis=1)

    def take(self, rows: np.ndarray) -> "Table":
        """Keep the rows at these positions."""
        return Table(self.source.take(rows, axis=0), self.names)

    @cached_property
    def _position(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def __contains__(self, name: str) -> bool:
        return name in self._position

    def locate(self, names: Sequence[str]) -> np.ndarray:
        """Find the positions of columns; a missing or duplicated name is an error."""
        # Most of the columns in their order, as `.` gives, need no look-up one by one.
        if 2 * len(names) > len(self.names) and names[0] in self.names:
            start = self.names.index(names[0])
            is_run = self.names[start : start + len(names)] == list(names)
            if is_run and len(set(self.names)) == len(self.names):
                return np.arange(start, start + len(names))
        position = self._position
        if absent := [name for name in names if name not in position]:
            hint = absent_column(absent[0], self.frame())
            raise ValueError(f"The data have no column {show(absent)}. {hint}")
        if len(position) < len(self.names):
            counts = Counter(self.names)
            if twice := [name for name in dict.fromkeys(names) if counts[name] > 1]:
                raise ValueError(
                    f"The column name {show(twice)} is duplicated. Rename or drop one."
                )
        return np.array([position[name] for name in names], np.intp)

    def raw(self, name: str) -> pd.Series | np.ndarray:
        """Return one column as the user gave it."""
        position = int(self.locate([name])[0])
        if isinstance(self.source, np.ndarray):
            return self.source[:, position]
        label = self.source.columns[position]
        return self.source[label] if isinstance(label, str) else self.source.iloc[:, position]

    def column(self, name: str) -> Column:
        """Read one column."""
        return read_column(self.raw(name), name)

    def numbers(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Read all the numeric columns among `names` at once: a mask of them, and their matrix."""
        source, positions = self.source, self.locate(names)
        if isinstance(source, pd.DataFrame):
            letters = "".join([dtype.kind for dtype in source.dtypes.tolist()])
        else:
            letters = source.dtype.kind * len(self.names)
        kinds = np.frombuffer(letters.encode(), "S1")
        numeric = (kinds == b"f") | (kinds == b"i") | (kinds == b"b") | (kinds == b"u")
        wanted = positions[numeric[positions]]
        if len(wanted) == 0:
            return numeric[positions], np.empty((len(self), 0))
        # numpy selects columns faster than pandas, which may hold each in a block of its own.
        if numeric.all() and (2 * len(wanted) > len(kinds) or source.size < SMALL):
            source = _floats(source)
        # A run of columns, as `.` gives, is selected without a copy.
        run = (np.diff(wanted) == 1).all()
        columns = slice(wanted[0], wanted[-1] + 1) if run else wanted
        if len(wanted) < len(kinds) or not run:
            source = (source.iloc if isinstance(source, pd.DataFrame) else source)[:, columns]
        matrix = np.require(_floats(source), requirements=["C", "W"])
        return numeric[positions], plain_nan(matrix, kinds[wanted] == b"i")

    def empty(self, names: Sequence[str]) -> np.ndarray:
        """Mark those of the columns that are missing in every row."""
        numeric, matrix = self.numbers(names)
        empty = np.empty(len(names), dtype=bool)
        empty[numeric] = np.isnan(matrix).all(axis=0)
        for position in np.flatnonzero(~numeric).tolist():
            empty[position] = is_missing(self.column(names[position])).all()
        return empty

    def candidates(self, reserved: Sequence[str]) -> list[str]:
        """List the columns that `.` stands for."""
        skipped = {*reserved, *filter(self._is_artefact, filter(UNNAMED.fullmatch, self.names))}
        return [name for name in self.names if name not in skipped] if skipped else [*self.names]

    def _is_artefact(self, name: str) -> bool:
        """Tell whether a column without a header is empty, or holds the saved row names."""
        cells = pd.Series(self.source.iloc[:, self._position[name]])  # type: ignore[union-attr]
        is_row_names = cells.dtype.kind != "f" or (cells.dropna() % 1 == 0).all()
        return cells.isna().all() or (is_row_names and cells.dropna().is_unique)


def _floats(source: pd.DataFrame | np.ndarray) -> np.ndarray:
    if not isinstance(source, pd.DataFrame):
        return np.asarray(source, dtype=float)
    try:
        return source.to_numpy(dtype=float)
    except (TypeError, ValueError):  # pandas' own NA; asking for this always costs a copy
        return source.to_numpy(dtype=float, na_value=np.nan)


def _sort_levels(data: Any) -> Any:
    """Sort the levels that polars and Arrow keep in order of appearance."""
    if not isinstance(data, pd.DataFrame):
        return data
    for label, dtype in data.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered:
            data[label] = data[label].cat.reorder_categories(dtype.categories.sort_values())
    return data


def read_table(data: Any, name: str = "X") -> Table:
    """Read a pandas, polars, Arrow or R data frame, a dict of columns, or a 2-d array."""
    if isinstance(data, Table):
        return data
    data = from_r(data)
    if isinstance(data, pd.DataFrame):
        return Table(data)
    if hasattr(data, "toarray"):
        raise TypeError(f"{name} is sparse, which is not supported: call .toarray() on it.")
    if isinstance(data, Mapping):
        is_one_row = not any(np.ndim(column) for column in data.values())
        return Table(pd.DataFrame([data] if is_one_row else dict(data)))
    if hasattr(data, "to_pandas"):
        return read_table(_sort_levels(data.to_pandas()), name)
    if data is None or isinstance(data, str):
        raise TypeError(f"{name} must be a data frame or an array; got {show([data])}.")
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float), np.nan)
    array = np.asarray(data)
    if array.dtype.names:
        return Table(pd.DataFrame(array))
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be a data frame or a 2-d array; got shape {array.shape}. Reshape your "
            "data: one row is df.iloc[[i]] or x.reshape(1, -1), one column x.reshape(-1, 1)."
        )
    return Table(array)
