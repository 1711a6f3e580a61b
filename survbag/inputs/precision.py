"""Times that were stored in single precision, as Stata stores them by default."""

from typing import TypeVar

import numpy as np

from survbag.inputs.columns import Column

Values = TypeVar("Values", np.ndarray, Column)

# Single precision keeps any decimal of this many digits.
DIGITS = np.finfo(np.float32).precision


def as_typed(column: Values) -> Values:
    """Give back the short decimals that single precision blurred: 0.1 for 0.10000000149.

    The values are looked at, not their type, since R and pandas widen them without a trace.
    """
    if not isinstance(column, np.ndarray) or column.dtype.kind != "f":
        return column
    with np.errstate(all="ignore"):
        blurred = (column.astype(np.float32) == column) & (column != np.rint(column))
        if not blurred.any():
            return column
        power = 10.0 ** (DIGITS - 1 - np.floor(np.log10(np.abs(column))))
        decimal = np.rint(column * power) / power
        return np.where(blurred & (decimal.astype(np.float32) == column), decimal, column)
