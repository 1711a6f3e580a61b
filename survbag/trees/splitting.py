"""The log-rank split of one node.

Under the node's Nelson-Aalen estimate each row has an expected number of events. A child's
log-rank score U is its events less its expected events, and the Poisson approximation to the
variance of U is ``E_left * E_right / E``. All are sums over rows, so a cut costs O(1).
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from survbag.compiled import inner_kernel
from survbag.trees.binning import MISSING
from survbag.trees.lanes import WIDTH, add_row, take_flags

# The columns of the arrays of sums, by row and by bin.
WEIGHT, EXPECTED, RESIDUAL = 0, 1, 2
# Gains within this ratio are tied, and the first is kept, so that rounding decides nothing.
BETTER = 1 + 1e-9


class Scratch(NamedTuple):
    """Working arrays, which all the nodes of a batch share."""

    by_row: np.ndarray
    by_bin: np.ndarray
    seen: np.ndarray  # a flag for each bin, so that a small node skips the empty bins
    bins: np.ndarray
    goes_left: np.ndarray
    columns: np.ndarray
    jumps: np.ndarray
    right_rows: np.ndarray
    right_weights: np.ndarray
    pending: np.ndarray


def make_scratch(n_rows: int, columns: np.ndarray) -> Scratch:
    """Make room for trees of up to `n_rows` rows, which may split on `columns`."""
    n_bins = MISSING + 1
    return Scratch(
        by_row=_aligned_rows(n_rows),
        by_bin=_aligned_rows(n_bins),
        seen=np.zeros(n_bins, np.uint8),
        bins=np.empty(n_bins, np.uint8),
        goes_left=np.empty(n_bins, np.uint8),
        columns=columns.copy(),
        jumps=np.empty(n_rows + 1),
        right_rows=np.empty(n_rows, np.uint32),
        right_weights=np.empty(n_rows),
        pending=np.empty((n_rows + 1, 3), np.int64),
    )


def _aligned_rows(n_rows: int) -> np.ndarray:
    """Give rows of zeros, none of which straddles two lines of the cache."""
    zeros = np.zeros((n_rows + 1) * WIDTH)
    start = -zeros.ctypes.data // zeros.itemsize % WIDTH
    return zeros[start : start + n_rows * WIDTH].reshape(n_rows, WIDTH)


@inner_kernel
def sum_by_bin(codes: np.ndarray, rows: np.ndarray, scratch: Scratch) -> int:
    """Add the rows into the empty `scratch.by_bin`; list and count the bins met, missing aside."""
    by_row, by_bin, seen = scratch.by_row, scratch.by_bin, scratch.seen
    for position in range(len(rows)):
        code = codes[rows[position]]
        add_row(by_bin, code, by_row, position)
        seen[code] = 1
    count = 0
    for word in range(len(seen) // 64):
        bits = take_flags(seen, word)
        while bits:
            scratch.bins[np.uint8(count)] = 64 * word + trailing_zeros(bits)  # type: ignore[call-arg]
            count += 1
            bits &= bits - 1
    return count - (by_bin[MISSING, WEIGHT] > 0)


@inner_kernel
def order_levels(by_bin: np.ndarray, levels: np.ndarray, first_rows: np.ndarray) -> None:
    """Order a factor's levels by observed over expected events: the best subset is a run.

    Ties go by the row in which each level is first met, since names and order must not matter.
    """
    for done in range(1, len(levels)):
        level, place = levels[done], done
        key = _excess(by_bin, level), first_rows[level]
        while place and (_excess(by_bin, levels[place - 1]), first_rows[levels[place - 1]]) > key:
            levels[place] = levels[place - 1]
            place -= 1
        levels[place] = level


@inner_kernel
def _excess(by_bin: np.ndarray, level: int) -> float:
    return by_bin[level, RESIDUAL] / (by_bin[level, EXPECTED] + 1e-300)


@inner_kernel
def best_cut(
    by_bin: np.ndarray,
    bins: np.ndarray,
    weight: float,
    expected: float,
    least_weight: float,
    to_beat: float,
) -> tuple[float, float, int, bool]:
    """Find the cut with the largest chi-squared, if it beats `to_beat`.

    Returns
    -------
    gain : float
    score : float
        The left side's events less those expected.
    n_left : int
        How many of `bins` go left; 0 if no cut wins.
    missing_left : bool
        The better side for missing values, or the heavier side if the node has none.
    """
    best, best_score, n_left, missing_left = to_beat / expected, 0.0, 0, False
    any_missing = by_bin[MISSING, WEIGHT] > 0
    least_variance = 1e-10 * expected * expected
    for side in range(1 + any_missing):
        left_weight = side * by_bin[MISSING, WEIGHT]
        left_expected = side * by_bin[MISSING, EXPECTED]
        score = side * by_bin[MISSING, RESIDUAL]
        for position in range(len(bins)):
            left_weight += by_bin[bins[position], WEIGHT]
            left_expected += by_bin[bins[position], EXPECTED]
            score += by_bin[bins[position], RESIDUAL]
            if left_weight < least_weight:
                continue
            if weight - left_weight < least_weight:
                break
            variance = left_expected * (expected - left_expected)
            if score * score > best * BETTER * variance and variance > least_variance:
                best, best_score, n_left = score * score / variance, score, position + 1
                missing_left = side == 1 if any_missing else 2 * left_weight >= weight
    return best * expected, best_score, n_left, missing_left


@inner_kernel
def clear_bins(by_bin: np.ndarray, bins: np.ndarray) -> None:
    """Empty `by_bin` for the next column."""
    for field in range(WIDTH):
        by_bin[MISSING, field] = 0.0
    for position in range(len(bins)):
        for field in range(WIDTH):
            by_bin[bins[position], field] = 0.0
