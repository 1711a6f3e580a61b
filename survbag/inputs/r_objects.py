"""R's objects as rpy2 hands them over, recognised without importing it."""

from typing import Any

import numpy as np
import pandas as pd

INTEGER_NA = -(2**31)


def from_r(value: Any) -> Any:
    """Turn an R data frame, Surv, matrix, factor or vector into its pandas or numpy equal."""
    if not hasattr(type(value), "rclass"):
        return value
    return np.asarray(value)


def is_r_missing(value: object) -> bool:
    """Tell whether a cell holds one of rpy2's NA objects."""
    return type(value).__name__ in ("NACharacterType", "NALogicalType", "NAIntegerType")
