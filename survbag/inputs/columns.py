"""One column of users' data, read as numbers, dates, durations or a factor."""

import datetime
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs import hints, text
from survbag.inputs.messages import show, show_rows
from survbag.inputs.r_objects import INTEGER_NA, from_r, is_r_missing, plain_nan
from survbag.inputs.rows import index_of

MOST_LEVELS = 1000


@dataclass(frozen=True)
class Factor:
    """Labelled values.

    Attributes
    ----------
    codes : ndarray of int of shape (n_rows,)
        Positions in `levels`; -1 is missing.
    levels : tuple of str
    declared : bool
        Whether the user made it a factor, as against plain text.
    untidy : bool
        Whether plain text held padding or a word for "missing", or a declared factor's levels
        mixed numbers and text.
    verbatim : Factor or None
        The same text with its words for "missing" as levels, if it has any.
    """

    codes: np.ndarray
    levels: tuple[str, ...]
    declared: bool = False
    untidy: bool = False
    verbatim: "Factor | None" = None

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray) -> "Factor":
        verbatim = None if self.verbatim is None else self.verbatim[rows]
        return replace(self, codes=self.codes[rows], verbatim=verbatim)

    def spread(self, by_level: Sequence[float]) -> np.ndarray:
        """Give each row its level's number, or NaN."""
        return np.array([*by_level, np.nan])[self.codes]

    def recode(self, levels: tuple[str, ...]) -> "Factor":
        """Change to these levels; any other becomes missing."""
        if self.verbatim is not None and not text.MISSING.isdisjoint(levels):
            return self.verbatim.recode(levels)
        position = {level: code for code, level in enumerate(levels)}
        codes = [position.get(level, -1) for level in self.levels]
        if -1 in codes:
            # A file's "01" or "TRUE" is read as a number when no other row makes the column text.
            alike = {text.canonical(level): code for level, code in position.items()}
            codes = [position.get(v, alike.get(text.canonical(v), -1)) for v in self.levels]
        return Factor(np.array([*codes, -1])[self.codes], levels, declared=True)

    def restore(self, levels: Collection[str]) -> "Factor":
        """Take back from the missing rows any word, such as "null", that is one of `levels`."""
        if self.verbatim is None or not (words := text.MISSING.intersection(levels)):
            return self
        return replace(self.recode((*self.levels, *sorted(words))), declared=False)

    def labels(self) -> np.ndarray:
        """Give each row its level, or None."""
        return np.array([*self.levels, None], dtype=object)[self.codes]

    def used_levels(self) -> tuple[str, ...]:
        """List the levels that some row has."""
        counts = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        return tuple(self.levels[code] for code in np.flatnonzero(counts))


Column = np.ndarray | Factor


def read_column(values: Any, name: str) -> Column:
    """Read a vector as floats, datetime64, timedelta64 or a Factor. Logicals are 0 and 1."""
    values = from_r(values)
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        values = _as_vector(values, name)
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categorical = pd.Categorical(values)
        return _factor(categorical.codes, categorical.categories, declared=True)
    if dtype.kind in "biuf":
        if isinstance(dtype, np.dtype):
            numbers = np.asarray(values, dtype=float)
        else:
            numbers = pd.array(values).to_numpy(dtype=float, na_value=np.nan)
        return plain_nan(numbers, dtype.kind == "i")
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name!r} holds complex numbers.")
    if dtype.kind in "mM" and isinstance(dtype, np.dtype):
        return np.asarray(values)
    return _read_objects(np.asarray(values, dtype=object), name)


def _as_vector(values: Any, name: str) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    # numpy would turn the NaN in a list of text into the word "nan".
    vector = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1 or vector.dtype.names:
        raise ValueError(f"{name} must be one column of values; got shape {vector.shape}.")
    return vector


def _read_objects(cells: np.ndarray, name: str) -> Column:
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:
        raise TypeError(
            f"{name!r} holds lists, a Surv or other containers, but each argument must be a "
            "string or a number. Leave it out."
        ) from None
    distinct = [None if is_r_missing(cell) else cell for cell in distinct]
    present = [cell for cell in distinct if cell is not None]
    if all(isinstance(cell, Real | Decimal | np.bool_) for cell in present) and not any(
        isinstance(cell, np.timedelta64) for cell in present
    ):
        return np.array([*distinct, None], dtype=float)[codes]
    if all(isinstance(cell, datetime.timedelta | np.timedelta64) for cell in present):
        return pd.to_timedelta([*distinct, None]).to_numpy()[codes]
    if all(isinstance(cell, datetime.date | np.datetime64) for cell in present):
        return pd.to_datetime([*distinct, None], utc=True).tz_localize(None).to_numpy()[codes]
    return _factor(codes, distinct, declared=False)


def _factor(codes: np.ndarray, distinct: Any, declared: bool) -> Factor:
    labels = [text.label(cell) for cell in distinct]
    kept = dict.fromkeys(label for label in labels if label is not None)
    levels = tuple(kept if declared else sorted(kept))
    position = {level: code for code, level in enumerate(levels)}
    recode = np.array([-1 if label is None else position[label] for label in labels] + [-1])
    factor = Factor(recode[codes], levels, declared)
    if declared:
        return replace(factor, untidy=len({isinstance(cell, str) for cell in distinct}) > 1)
    if text.MISSING.isdisjoint(levels):
        untidy = any(label != cell for label, cell in zip(labels, distinct, strict=True))
        return replace(factor, untidy=untidy)
    present = factor.recode(tuple(level for level in levels if level not in text.MISSING))
    return Factor(present.codes, present.levels, untidy=True, verbatim=factor)


def from_labels(labels: Sequence[str | None] | np.ndarray) -> Factor:
    """Make plain text of labels that have been read already, so that only None is missing."""
    codes, distinct = pd.factorize(np.asarray(labels, dtype=object))
    factor = _factor(codes, distinct, declared=False)
    return factor if factor.verbatim is None else factor.verbatim


def is_duration(column: Column) -> bool:
    """Tell whether a column holds timedeltas."""
    return isinstance(column, np.ndarray) and column.dtype.kind == "m"


def is_date(column: Column) -> bool:
    """Tell whether a column holds dates."""
    return isinstance(column, np.ndarray) and column.dtype.kind == "M"


def is_missing(column: Column) -> np.ndarray:
    """Mark the missing rows."""
    return column.codes < 0 if isinstance(column, Factor) else np.isnan(column)


def as_numbers(column: Column, name: str) -> np.ndarray:
    """Return floats, with durations in days, or say why the column is not numbers."""
    if isinstance(column, Factor):
        if words := text.not_numbers(column.used_levels()):
            cause = hints.describe(words, first_row_only(column, words))
            raise ValueError(f"{name!r} must be numbers, but {cause}.")
        return column.spread([text.number(level) for level in column.levels])
    if is_date(column):
        raise ValueError(
            f"{name!r} holds dates. Subtract a starting date to make a duration, or leave it out."
        )
    return column / np.timedelta64(1, "D") if is_duration(column) else column


def first_row_only(factor: Factor, words: Sequence[str]) -> bool:
    """Tell whether one word heads a column of numbers, as a unit under the header does."""
    if len(words) != 1 or len(factor.levels) < 2:
        return False
    return np.flatnonzero(factor.codes == factor.levels.index(words[0])).tolist() == [0]


def as_factor(column: Column, name: str) -> Factor:
    """Return a Factor; numbers become levels in ascending order."""
    if isinstance(column, Factor):
        return column
    codes, distinct = pd.factorize(as_numbers(column, name), sort=True)
    return _factor(codes, distinct, declared=True)


def as_covariate(column: Column, name: str) -> Column:
    """Decide whether a training column is numbers or a factor, refusing what is neither."""
    if not isinstance(column, Factor):
        return as_numbers(column, name)
    levels = column.used_levels()
    if column.declared:
        hints.refuse_labelled_numbers(levels, column.untidy, name)
    elif text.are_measurements(levels, column.untidy):
        return as_numbers(column, name)
    else:
        hints.refuse_misread(levels, name, first_row_only(column, text.not_numbers(levels)))
    hints.refuse_identifier(levels, int((column.codes >= 0).sum()), column.declared, name)
    if not column.declared:
        hints.warn_of_spellings(levels, name)
    return column


def level_codes(column: Column, levels: Sequence[str], name: str) -> np.ndarray:
    """Code a column by the given levels, as floats; any other level is an error."""
    if len(levels) > MOST_LEVELS:
        raise ValueError(f"{name!r} has {len(levels)} levels; the limit is {MOST_LEVELS}.")
    factor = as_factor(column, name)
    recoded = factor.recode(tuple(levels))
    lost = is_missing(recoded) & ~is_missing(factor)
    if lost.any() and (unseen := [v for v in factor[lost].used_levels() if v not in text.MISSING]):
        raise ValueError(
            f"{name!r} has levels that were not seen in fitting: {show(unseen)}. "
            f"Recode them as missing or as one of {show(levels)}."
        )
    return recoded.spread(range(len(levels)))


def read_codes(values: Any, name: str) -> np.ndarray:
    """Code the labels of subjects or folds from 0, in sorted order."""
    values = from_r(values)
    vector = np.asarray(values)
    if vector.dtype.kind in "iu" and vector.ndim == 1:
        # Long identifiers would lose digits as floats.
        column, missing = vector, vector == INTEGER_NA
    else:
        read = read_column(values, name)
        column, missing = read.codes if isinstance(read, Factor) else read, is_missing(read)
    if missing.any():
        raise ValueError(f"{name} is missing in {show_rows(missing, index_of(values))}.")
    return np.unique_inverse(column)[1]
