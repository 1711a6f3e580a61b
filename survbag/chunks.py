"""Work on a few rows at a time, so that temporary arrays stay in the processor's cache."""

from collections.abc import Callable

import numpy as np

VALUES_PER_CHUNK = 50_000
# With fewer rows, a product of matrices runs far below its full speed.
LEAST_ROWS = 64


def chunks(n_rows: int, n_columns: int, most: int = VALUES_PER_CHUNK) -> list[slice]:
    """Divide the rows. Even none make one chunk."""
    size = max(most // (n_columns + 1), LEAST_ROWS)
    return [slice(start, start + size) for start in range(0, max(n_rows, 1), size)]


def by_chunks(work: Callable[[slice], np.ndarray], n_rows: int, n_columns: int) -> np.ndarray:
    """Stack the results for all the rows."""
    first, *others = chunks(n_rows, n_columns)
    part = work(first)
    if not others:
        return part
    out = np.empty((n_rows, *part.shape[1:]))
    out[first] = part
    for rows in others:
        out[rows] = work(rows)
    return out


def on_side(work: Callable[[slice], np.ndarray], out: np.ndarray) -> np.ndarray:
    """Fill `out`, of shape (n_columns, n_rows), with the results for all the rows."""
    for rows in chunks(out.shape[1], len(out)):
        out[:, rows] = work(rows).T
    return out


def total(work: Callable[[slice], np.ndarray], n_rows: int, n_columns: int) -> np.ndarray:
    """Add up the results for all the rows, in double precision."""
    first, *others = chunks(n_rows, n_columns)
    out = work(first).astype(float)
    for rows in others:
        out += work(rows)
    return out
