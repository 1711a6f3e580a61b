"""Every guess about how a file was misread, and what to do about it."""

import difflib
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from survbag.inputs.copies import is_tabulated
from survbag.inputs.messages import MOST_SHOWN, show
from survbag.inputs.ranges import ranges
from survbag.inputs.text import CODE, MOST_CODES, NUMBER, not_numbers

MOST_TEXT_LEVELS = 100
# A declared factor may number its levels, as centres are; this many look like a measurement.
MOST_NUMBERED_LEVELS = 20
# The numbers that codebooks keep for "missing", "refused" and "not applicable".
MISSING_CODES = np.array(
    [9, 88, 99, 99.9, 777, 888, 997, 998, 999, 999.9, 8888, 9998, 9999, 99999, 999999]
)
# With fewer other values than this, a gap before the code says nothing.
LEAST_OTHER_ROWS = 10
# A code met once must lie this many ranges away; 9 must be met a few times, yet in few rows.
LONE_GAP, LEAST_NINES, MOST_NINES = 5, 3, 0.2
MOST_TABULATED = 10  # columns
SEPARATED = re.compile(r"[+-]?[0-9]*(?:[,.'\u2019\s][0-9]+)+(?:[eE][+-]?[0-9]+)?")
BOUND = re.compile(r"[<>\u2264\u2265]=?\s*-?[0-9.,]+")
PLACEHOLDER = re.compile("[.?*\u2013\u2014-]+|[.][a-zA-Z]|#[A-Z/0]+[!?]")
WITH_UNIT = re.compile(r"[^\w]{0,3}[0-9][0-9.,]*(?:\s?[^0-9.,\s][^0-9]{0,9})?")
MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
DATE = re.compile(
    r"(?:[0-9]{4}([-/.])[0-9]{1,2}\1[0-9]{1,2}|[0-9]{1,2}([-/.])[0-9]{1,2}\2[0-9]{2,4}"
    rf"|[0-9]{{1,2}}[- ]?{MONTH}[- ]?[0-9]{{2,4}}|{MONTH} [0-9]{{1,2}},? [0-9]{{4}})"
    r"(?:[ T][0-9]{1,2}:.*)?"
)
NOT_KNOWN = (
    r"(?:unk(?:nown)?(?: status)?|missing|null|nan|n[./]?a\.?|no data|blank\(s\)|discrepancy"
    r"|don.?t know|not[ _-]?(?:available|known|reported|recorded|stated|evaluated|assessed))"
)
# Such as "Unknown", "[Not Available]", "9: unknown/missing" or ".". R's export reads it too.
UNKNOWN = re.compile(
    rf"(?i)(?:-?[0-9]+[ :=.-]+)?[\[(<#]?{NOT_KNOWN}(?:(?: ?/ ?| or ){NOT_KNOWN})?[\])>]?"
    rf"|{PLACEHOLDER.pattern}"
)
# What spellings of one word may differ by, beside case and accents. Signs such as + and < count.
DECORATION = re.compile(
    r"[\s_'\"*\u0300-\u036f]|(?<=[a-z])-(?=[a-z])|[.,;]$"
    r"|^[0-9]+:(?=[a-z])"  # cBioPortal's 1:DECEASED
    r"|</?[a-z]+>|&nbsp;|\x1b\[[0-9;]*m"  # markup that was pasted with the word
)


def describe(words: Sequence[str], first_row_only: bool = False) -> str:
    """Say what text stands among numbers, and how to mend it."""
    causes = {
        DATE: "dates ({}). Parse them, and subtract a starting date to make a duration",
        SEPARATED: "decimal commas or thousands separators ({}). "
        "Read the file with decimal=',' or thousands=','",
        BOUND: "detection limits ({}). Replace them with numbers",
        PLACEHOLDER: "marks for missing values ({}). Read the file with them in na_values",
    }
    if first_row_only and not any(p.fullmatch(words[0]) for p in (DATE, SEPARATED, BOUND)):
        return (
            f"its first row holds {show(words)}. If that is a row of units or labels under the "
            "header, read the file with skiprows=[1]; if not, correct that value"
        )
    for pattern, cause in causes.items():
        if found := [word for word in words if pattern.fullmatch(word)]:
            return "it holds " + cause.format(show(found))
    return f"it holds text ({show(words)}). Replace it with numbers or missing values"


def refuse_misread(levels: Sequence[str], name: str, first_row_only: bool = False) -> None:
    """Refuse text that is dates, or numbers with something else among them."""
    words = not_numbers(levels)
    if not words:
        return
    if 2 * sum(bool(DATE.fullmatch(word)) for word in words) > len(levels):
        raise ValueError(f"{name!r} cannot be a covariate: {describe(words)}, or leave it out.")
    numbers = [v for v in levels if NUMBER.fullmatch(v) or SEPARATED.fullmatch(v)]
    others = set(words).difference(numbers)
    only_marks = all(BOUND.fullmatch(word) or PLACEHOLDER.fullmatch(word) for word in others)
    fractional = len(numbers) > len(others) and not all(map(CODE.fullmatch, numbers))
    n_quantities = sum(bool(WITH_UNIT.fullmatch(level)) for level in levels)
    if (numbers and only_marks) or fractional or n_quantities > max(MOST_CODES, len(levels) / 2):
        raise ValueError(
            f"{name!r} looks like numbers, but {describe(words, first_row_only)}. "
            "If it is a factor, write factor() around it."
        )


def refuse_labelled_numbers(levels: Sequence[str], mixed: bool, name: str) -> None:
    """Refuse a category that is a measurement with a labelled value, as Stata and SPSS give.

    pandas leaves the other values as numbers, so the levels are `mixed`. R makes them all text.
    """
    if not mixed and len(levels) <= MOST_NUMBERED_LEVELS:
        return
    words = not_numbers(levels)
    is_long = len(levels) - len(words) > MOST_NUMBERED_LEVELS
    if mixed or (is_long and len(unknown_marks(words)) == len(words)):
        refuse_misread(levels, name)


def unknown_marks(levels: Sequence[str]) -> list[str]:
    """Pick the levels that say that the value is not known. Beside a plus, a minus is a result."""
    signed = any("+" in level for level in levels)
    return [v for v in levels if UNKNOWN.fullmatch(v) and not (signed and not v.strip("-"))]


def near_matches(levels: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Pick the levels that are another spelling of a `wanted` one."""
    spellings = set(map(_fold, wanted)) - {""}
    return [level for level in levels if _fold(level) in spellings]


def _fold(level: str) -> str:
    # What follows a line break or a tab in a cell is a note on the value.
    value = re.split(r"[\n\t]", level)[0]
    return DECORATION.sub("", unicodedata.normalize("NFKD", value).casefold())


def warn_of_codes(matrix: np.ndarray, names: Sequence[str], checked: Any = True) -> None:
    """Point out `checked` columns in which a number such as 999 or -99 stands far from the rest."""
    if len(matrix) <= LEAST_OTHER_ROWS:
        return
    low, high, _ = ranges(matrix)
    suspects = ((_is_code(-low) | _is_code(high)) & checked).nonzero()[0]
    if len(suspects) == 0:
        return
    stray = _stray_codes(matrix[:, suspects])
    found = [
        f"{names[suspects[i]]!r} is {show(np.unique(matrix[stray[:, i], suspects[i]]).round(3))} "
        f"in {stray[:, i].sum()} of {len(matrix)} rows"
        for i in np.flatnonzero(stray.any(axis=0))
    ]
    if found:
        more = f", and so on in {len(found)} columns" if len(found) > MOST_SHOWN else ""
        warnings.warn(
            f"{'; '.join(found[:MOST_SHOWN])}{more}, far from the other values. If that is a code "
            "for a missing value, replace it with NaN; it is used as a number.",
            stacklevel=2,
        )


def _is_code(values: np.ndarray) -> np.ndarray:
    # The tolerance lets 99.9 be found in single precision.
    nearest = MISSING_CODES.take(MISSING_CODES.searchsorted(values - 1e-3), mode="clip")
    return np.abs(values - nearest) < 1e-3


def _stray_codes(x: np.ndarray) -> np.ndarray:
    """Mark the codes that lie further from their column's other values than those spread."""
    coded = _is_code(np.abs(x))
    others = np.where(coded, np.nan, x)
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    # In units of the others' range. Among values of one sign, a code of the other needs no gap.
    gap = np.fmax(x - high, low - x) / np.where(high > low, high - low, np.nan)
    signed = (x < 0) & (low >= 0) & (high > low)
    stray = coded & ((gap > 1) | signed)
    n_stray, n_others = stray.sum(axis=0), (~np.isnan(others)).sum(axis=0)
    # A skewed column may end on one such number by chance, and a count or a score on a few 9s.
    certain = (stray & (signed | ((gap > LONE_GAP) & (np.abs(x) > 9)))).any(axis=0)
    repeated = (stray & (np.abs(x) > 9)).sum(axis=0) > 1
    nines = (n_stray >= LEAST_NINES) & (n_stray < MOST_NINES * len(x))
    return stray & (certain | repeated | nines) & (n_others >= LEAST_OTHER_ROWS)


def warn_of_spellings(levels: Sequence[str], name: str) -> None:
    """Point out levels that differ only in case or spacing. Genotypes may, so it is no error."""
    folded = {level: "".join(level.casefold().split()) for level in levels}
    counts = Counter(folded.values())
    if alike := [level for level in levels if counts[folded[level]] > 1]:
        warnings.warn(
            f"{name!r} has levels that differ only in case or spacing: {show(alike)}. They are "
            "kept apart. Merge them, or make the column a category if that is meant.",
            stacklevel=2,
        )


def refuse_identifier(levels: Sequence[str], n_rows: int, declared: bool, name: str) -> None:
    """Refuse a factor with nearly a level for each row, or plain text with very many."""
    nearly_unique = len(levels) >= MOST_CODES and len(levels) > (0.9 if declared else 0.5) * n_rows
    if nearly_unique or (not declared and len(levels) > MOST_TEXT_LEVELS):
        raise ValueError(
            f"{name!r} has {len(levels)} different values in {n_rows} rows ({show(levels)}), like "
            "an identifier or free text. Leave it out (in a formula, with a minus sign), or "
            "if it is a factor, write factor() around it."
        )


def check_covariates_kept(names: Sequence[str], empty: np.ndarray, was_empty: np.ndarray) -> None:
    """Report the covariates whose every value was on a row dropped for its missing outcome."""
    emptied = [names[position] for position in np.flatnonzero(empty & ~was_empty).tolist()]
    if not emptied:
        return
    message = (
        f"{show(emptied)} {'is' if len(emptied) == 1 else 'are'} missing in every row that has an "
        "outcome, and present only in the rows that na_action='omit' drops. If the data have a row "
        "for each visit, as a longitudinal REDCap export does, make one row for each patient, as "
        "with data.groupby(id).first()."
    )
    # Such an export repeats the patient's number and the visit's name on every row.
    if 2 * len(emptied) >= np.count_nonzero(~was_empty):
        raise ValueError(message)
    warnings.warn(message, stacklevel=2)


def absent_column(name: str, frame: pd.DataFrame) -> str:
    """Say what may have become of the column `name`."""
    names = frame.columns.tolist()
    for separator in ";\t|,":
        joined = (header for header in names if separator in header)
        if any(name in header.replace('"', "").split(separator) for header in joined):
            return f"It is part of another name: read the file with sep={separator!r}."
    if names and names[0].startswith("sep="):
        return f"The file starts with {names[0]!r}: read it with skiprows=1 and that sep."
    if name == frame.index.name:
        return "It is the index: call reset_index()."
    top = frame.iloc[:20, :200].to_numpy(dtype=object)
    for row, cells in enumerate(top):
        if any(isinstance(cell, str) and cell.strip() == name for cell in cells):
            return (
                f"That name stands in row {row}, so the header was read as data: "
                "skip the title rows above it with skiprows or header."
            )
    folded = {header.casefold(): header for header in names[:2000]}
    if close := difflib.get_close_matches(name.casefold()[:100], folded, n=1, cutoff=0.75):
        return f"Did you mean {folded[close[0]]!r}?"
    if longer := [v for v in names if re.split(r"[^\w.]", v)[0] == name]:
        return f"Write a name such as `{longer[0]}` between backticks."
    if len(names) == 1:
        return f"They have only {show(names)}: check the sheet, separator and header."
    return f"The columns are {show(names)}."


def warn_of_counts(
    weights: np.ndarray, values: np.ndarray, outcome: np.ndarray, data: pd.DataFrame | np.ndarray
) -> None:
    """Point out whole-number weights on a table that lists each kind of patient once."""
    if weights.max() <= 1 or (weights != np.rint(weights)).any():
        return
    found = is_tabulated(values, outcome)
    if not found and isinstance(data, pd.DataFrame) and data.shape[1] <= MOST_TABULATED:
        # The formula may leave out some of the columns by which the patients were counted.
        codes = [
            pd.factorize(column)[0] for _, column in data.items() if is_hashable(column.iloc[0])
        ]
        others = [code for code in codes if (code != pd.factorize(weights)[0]).any()]
        found = is_tabulated(np.array(others, dtype=float).reshape(-1, len(data)).T, outcome[:, :0])
    if found:
        warnings.warn(
            "These rows look like a table of counts, but sample_weight is relative, so they are "
            f"taken for {len(weights):,} patients. If they stand for {weights.sum():,.0f}, give "
            "counts= in place of sample_weight=.",
            stacklevel=2,
        )
