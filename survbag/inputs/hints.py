"""Every guess about how a file was misread, and what to do about it."""

import difflib
import re
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from survbag.inputs.copies import is_tabulated
from survbag.inputs.messages import show
from survbag.inputs.text import CODE, MOST_CODES, NUMBER, not_numbers

MOST_TEXT_LEVELS = 100
MOST_TABULATED = 10  # columns
SEPARATED = re.compile(r"[+-]?[0-9]*(?:[,.'\u2019\s][0-9]+)+(?:[eE][+-]?[0-9]+)?")
BOUND = re.compile(r"[<>\u2264\u2265]=?\s*-?[0-9.,]+")
PLACEHOLDER = re.compile(r"[.?*\u2013\u2014-]+|\.[a-zA-Z]|#[A-Z/0]+[!?]")
WITH_UNIT = re.compile(r"[^\w]{0,3}[0-9][0-9.,]*(?:\s?[^0-9.,\s][^0-9]{0,9})?")
MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}"
DATE = re.compile(
    r"(?:[0-9]{4}([-/.])[0-9]{1,2}\1[0-9]{1,2}|[0-9]{1,2}([-/.])[0-9]{1,2}\2[0-9]{2,4}"
    rf"|[0-9]{{1,2}}[- ]?{MONTH}[- ]?[0-9]{{2,4}}|{MONTH} [0-9]{{1,2}},? [0-9]{{4}})"
    r"(?:[ T][0-9]{1,2}:.*)?"
)


def describe(words: Sequence[str]) -> str:
    """Say what text stands among numbers, and how to mend it."""
    causes = {
        DATE: "dates ({}). Parse them, and subtract a starting date to make a duration",
        SEPARATED: "decimal commas or thousands separators ({}). "
        "Read the file with decimal=',' or thousands=','",
        BOUND: "detection limits ({}). Replace them with numbers",
        PLACEHOLDER: "marks for missing values ({}). Read the file with them in na_values",
    }
    for pattern, cause in causes.items():
        if found := [word for word in words if pattern.fullmatch(word)]:
            return "it holds " + cause.format(show(found))
    return f"it holds text ({show(words)}). Replace it with numbers or missing values"


def refuse_misread(levels: Sequence[str], name: str) -> None:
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
            f"{name!r} looks like numbers, but {describe(words)}. "
            "If it is a factor, make it a category or write factor() around it."
        )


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
