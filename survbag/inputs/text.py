"""What a column of text holds: levels, numbers, or marks for missing values."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

# In plain text these words mean "missing". As a factor's declared levels, they are levels.
MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"})
LOGICAL = {"true": 1.0, "false": 0.0}
MOST_CODES = 10

NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[iI]nf)")
CODE = re.compile(r"-?[0-9]+")


def label(cell: object) -> str | None:
    """Write a cell as a level, without padding; None if it is blank."""
    if cell is None:
        return None
    if isinstance(cell, bool | np.bool_):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float | np.floating):
        return f"{cell + 0.0:.15g}"
    written = cell.decode() if isinstance(cell, bytes) else str(cell)
    return unicodedata.normalize("NFC", written).strip("\0").strip() or None


def number(level: str) -> float:
    """Read a level as a number, with TRUE as 1; NaN if it is not one."""
    level = level.replace("\u2212", "-")  # the minus sign of typeset tables
    return float(level) if NUMBER.fullmatch(level) else LOGICAL.get(level.lower(), np.nan)


def canonical(level: str) -> str:
    """Spell all the ways to write one number alike."""
    value = number(level)
    return level if math.isnan(value) else f"{value + 0.0:.15g}"


def not_numbers(levels: Sequence[str]) -> list[str]:
    """Pick the levels that can be read neither as numbers nor as missing."""
    return [level for level in levels if math.isnan(number(level)) and level not in MISSING]


def are_measurements(levels: Sequence[str], untidy: bool) -> bool:
    """Tell numbers held as text from a few whole-number codes, which make a factor as in R."""
    if any(math.isnan(number(level)) for level in levels):
        return False
    return untidy or not 0 < len(levels) <= MOST_CODES or not all(map(CODE.fullmatch, levels))
