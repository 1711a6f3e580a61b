"""What a column of text holds: levels, numbers, or something that was misread."""

import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np

from survbag.inputs.messages import show

MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
LOGICAL = {"true": 1.0, "false": 0.0}
MOST_CODES = 10
MOST_TEXT_LEVELS = 100

NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[iI]nf)")
CODE = re.compile(r"-?[0-9]+")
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


def label(cell: object) -> str | None:
    """Write a cell as a level, without padding; None if it means "missing"."""
    if cell is None:
        return None
    if isinstance(cell, bool | np.bool_):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float | np.floating):
        return f"{cell + 0.0:.15g}"
    written = cell.decode() if isinstance(cell, bytes) else str(cell)
    written = unicodedata.normalize("NFC", written).strip("\0").strip()
    return None if written in MISSING else written


def number(level: str) -> float:
    """Read a level as a number, with TRUE as 1; NaN if it is not one."""
    return float(level) if NUMBER.fullmatch(level) else LOGICAL.get(level.lower(), np.nan)


def canonical(level: str) -> str:
    """Spell all the ways to write one number alike."""
    value = number(level)
    return level if math.isnan(value) else f"{value + 0.0:.15g}"


def not_numbers(levels: Sequence[str]) -> list[str]:
    """Pick the levels that cannot be read as numbers."""
    return [level for level in levels if math.isnan(number(level))]


def are_measurements(levels: Sequence[str], untidy: bool) -> bool:
    """Tell numbers held as text from a few whole-number codes, which make a factor as in R."""
    if any(math.isnan(number(level)) for level in levels):
        return False
    return untidy or not 0 < len(levels) <= MOST_CODES or not all(map(CODE.fullmatch, levels))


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
