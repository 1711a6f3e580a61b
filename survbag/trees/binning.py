"""Each column as one byte a row, so that no node ever sorts."""

import numpy as np

from survbag.compiled import kernel
from survbag.parallel import spread

MISSING = 255  # the code of a missing value; codes below it are bins or levels
# A new value that lies midway goes left, whatever rounding its unit and origin bring.
NUDGE = 1e-7
# A task's columns stay in the processor's cache, and use all that it reads of each row.
VALUES_PER_TASK, LEAST_COLUMNS = 200_000, 8


def bin_columns(
    values: np.ndarray, rows: np.ndarray, n_levels: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Give the cuts of these `rows`, and their codes in shape (n_columns, n_rows)."""
    width = max(VALUES_PER_TASK // len(rows), LEAST_COLUMNS)
    if len(n_levels) <= width:
        return _bin(rows, (values, n_levels))
    parts = [slice(start, start + width) for start in range(0, len(n_levels), width)]
    tasks = [(values[:, part], n_levels[part]) for part in parts]
    cuts, codes = map(np.concatenate, zip(*spread(_bin, rows, tasks, n_jobs=n_jobs), strict=True))
    return cuts, codes


def _bin(rows: np.ndarray, task: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    columns = np.ascontiguousarray(task[0][rows].T)
    cuts = find_cuts(columns)
    return cuts, find_codes(columns, cuts, task[1])


def find_cuts(columns: np.ndarray) -> np.ndarray:
    """List each column's candidate cut points, in shape (n_columns, 255), padded with infinity.

    A cut lies midway between neighbouring distinct values. Every such gap is a candidate if
    there are at most 255 distinct values; otherwise 254 gaps are, evenly spaced in rank.
    """
    columns = np.array(columns, order="C")
    columns.sort(axis=1)
    cuts = np.full((len(columns), MISSING), np.inf)
    _fill_cuts(columns, cuts)
    return cuts


def find_codes(columns: np.ndarray, cuts: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """Code a number by how many cuts lie below it, and a factor by its level."""
    codes = np.empty(columns.shape, dtype=np.uint8)
    _fill_codes(np.ascontiguousarray(columns), cuts, n_levels, codes)
    return codes


def find_first_rows(codes: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """Find the first row that has each level of each factor, in shape (n_columns, most_levels)."""
    first_rows = np.full((len(n_levels), n_levels.max(initial=0)), codes.shape[1])
    for column in np.flatnonzero(n_levels):
        rows = np.flatnonzero(codes[column] != MISSING)
        np.minimum.at(first_rows[column], codes[column, rows], rows)
    return first_rows


@kernel
def _fill_cuts(columns: np.ndarray, cuts: np.ndarray) -> None:
    for column in range(len(columns)):
        distinct = columns[column]
        n_distinct = 1
        for row in range(1, len(distinct)):
            if distinct[row] > distinct[n_distinct - 1]:
                distinct[n_distinct] = distinct[row]
                n_distinct += 1
        n_bins = min(n_distinct, MISSING)
        for cut in range(n_bins - 1):
            above = (cut + 1) * n_distinct // n_bins
            middle = distinct[above - 1] * (0.5 - NUDGE) + distinct[above] * (0.5 + NUDGE)
            cuts[column, cut] = (
                middle if distinct[above - 1] <= middle < distinct[above] else distinct[above - 1]
            )


@kernel
def _fill_codes(
    columns: np.ndarray, cuts: np.ndarray, n_levels: np.ndarray, codes: np.ndarray
) -> None:
    for column in range(columns.shape[0]):
        for row in range(columns.shape[1]):
            value = columns[column, row]
            code = 0
            if np.isnan(value):
                code = MISSING
            elif n_levels[column]:
                code = int(value)
            else:
                # Bisection by arithmetic: a branch here would be mispredicted half the time.
                for bit in range(7, -1, -1):
                    code += (cuts[column, np.uint8(code + (1 << bit) - 1)] < value) << bit
            codes[column, row] = code
