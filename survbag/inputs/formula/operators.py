"""R's arithmetic and logic on columns of numbers, in which NaN is NA."""

from typing import Any

import numpy as np

ARITHMETIC: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
COMPARISONS: dict[str, np.ufunc] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
MATHS: dict[str, np.ufunc] = {
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
# A double holds this many decimal digits for certain.
DOUBLE_DIGITS = 15


def unless_missing(result: Any, *args: np.ndarray) -> np.ndarray:
    """Make `result` missing where any argument is."""
    return np.where(np.isnan(args).any(axis=0), np.nan, result)


def logic(operator: str, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Compute a comparison, & or |, as 1 and 0."""
    if operator in COMPARISONS:
        return unless_missing(COMPARISONS[operator](a, b), a, b)
    # One side can settle & or | even if the other is missing.
    if operator == "&":
        return np.where((a == 0) | (b == 0), 0.0, unless_missing(True, a, b))
    return np.where((np.abs(a) > 0) | (np.abs(b) > 0), 1.0, unless_missing(False, a, b))


def round_decimal(x: np.ndarray, digits: float) -> np.ndarray:
    """Round to the nearer of the two decimals around `x`, and to the even one in a tie.

    numpy rounds the product with a power of ten instead, and so takes 0.35 to 0.4; R gives 0.3.
    """
    power = np.power(10.0, np.floor(digits + 0.5))
    steps = np.floor(x * power)
    below, above = steps / power, np.ceil(x * power) / power
    is_below = (x - below < above - x) | ((x - below == above - x) & (steps % 2 == 0))
    return np.where(np.abs(steps) < 10.0**DOUBLE_DIGITS, np.where(is_below, below, above), x)
