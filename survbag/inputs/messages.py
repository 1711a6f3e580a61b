"""Short lists of rows and values for messages, and warnings that point at the user's line."""

import sys
import warnings
from collections.abc import Iterable
from itertools import islice, takewhile
from traceback import walk_stack

import numpy as np
import pandas as pd

MOST_SHOWN = 6


def warn_user(message: str) -> None:
    """Warn at the user's own call, however deep inside the package this is."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    ours = takewhile(lambda name: name.startswith("survbag."), modules)
    warnings.warn(message, stacklevel=len(list(ours)) + 1)


def shorten(text: str) -> str:
    """Cut text to a length that a message can carry."""
    return text if len(text) <= 80 else f"{text[:77]}..."


def show(values: Iterable[object]) -> str:
    """List the first few values."""
    first = [v.item() if isinstance(v, np.generic) else v for v in islice(values, MOST_SHOWN + 1)]
    texts = [f"{v:.15g}" if isinstance(v, float) else shorten(repr(v)) for v in first]
    return ", ".join(texts[:MOST_SHOWN]) + (", ..." if len(first) > MOST_SHOWN else "")


def show_rows(wrong: np.ndarray, index: pd.Index | None = None) -> str:
    """Name the marked rows by their index labels, or by position from 0."""
    rows = np.flatnonzero(wrong)
    labels = show(rows if index is None else index[rows])
    return f"row {labels}" if len(rows) == 1 else f"{len(rows)} rows ({labels})"
