"""Each column as one byte a row, so that no node ever sorts."""

import numpy as np

from survbag.compiled import kernel

MISSING = 255  # the code of a missing value; codes below it are bins or levels
# A new value that lies midway goes left, whatever rounding its unit and origin bring.
NUDGE = 1e-7


def find_cuts(values: np.ndarray) -> np.ndarray:
    """List each column's candidate cut points, in shape (n_columns, 255), padded with infinity.

    A cut lies midway between neighbouring distinct values. Every such gap is a candidate if
    there are at most 255 distinct values; otherwise 254 gaps are, evenly spaced in rank.
    """
    columns = np.array(values.T, order="C")
    columns.sort(axis=1)
    cuts = np.full((len(columns), MISSING), np.inf)
    _fill_cuts(columns, cuts)
    return cuts


def bin_values(values: np.ndarray, cuts: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """Code a number by how many cuts lie below it, and a factor by its level."""
    codes = np.empty(values.shape, dtype=np.uint8)
    _fill_codes(values, cuts, n_levels, codes)
    return codes


def find_first_rows(codes: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """Find the first row that has each level of each factor, in shape (n_columns, most_levels)."""
    first_rows = np.full((len(n_levels), n_levels.max(initial=0)), len(codes))
    for column in np.flatnonzero(n_levels):
        rows = np.flatnonzero(codes[:, column] != MISSING)
        np.minimum.at(first_rows[column], codes[rows, column], rows)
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
    values: np.ndarray, cuts: np.ndarray, n_levels: np.ndarray, codes: np.ndarray
) -> None:
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value = values[row, column]
            code = 0
            if np.isnan(value):
                code = MISSING
            elif n_levels[column]:
                code = int(value)
            else:
                # Bisection by arithmetic: a branch here would be mispredicted half the time.
                for bit in range(7, -1, -1):
                    code += (cuts[column, np.uint8(code + (1 << bit) - 1)] < value) << bit
            codes[row, column] = code
