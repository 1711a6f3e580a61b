"""Terms: products of powers of columns.

A term is an integer array of its factors' columns, ascending and padded with -1:
``x0 * x3^2`` at width 4 is ``[0, 3, 3, -1]``.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from survbag.compiled import inner_kernel

NO_COLUMN = -1
INTERCEPT = "(Intercept)"


def term_name(term: Iterable[int], names: Sequence[str]) -> str:
    """Write a term as in ``W3*W46^2``."""
    powers = Counter(column for column in term if column != NO_COLUMN)
    factors = (names[j] if power == 1 else f"{names[j]}^{power}" for j, power in powers.items())
    return "*".join(factors) or INTERCEPT


def pack(terms: Sequence[Sequence[int]], width: int) -> np.ndarray:
    """Turn lists of columns into terms at least `width` wide."""
    packed = np.full((len(terms), max([width, *map(len, terms)])), NO_COLUMN)
    for row, term in zip(packed, terms, strict=True):
        row[: len(term)] = sorted(term)
    return packed


@inner_kernel
def degree(term: np.ndarray) -> int:
    """Sum the powers."""
    total = 0
    for i in range(len(term)):
        total += term[i] != NO_COLUMN
    return total


@inner_kernel
def starts_column(term: np.ndarray, i: int) -> bool:
    """Tell whether factor `i` is the first of its column."""
    return term[i] != NO_COLUMN and (i == 0 or term[i] != term[i - 1])


@inner_kernel
def order(term: np.ndarray) -> int:
    """Count the distinct columns."""
    total = 0
    for i in range(len(term)):
        total += starts_column(term, i)
    return total


@inner_kernel
def power(term: np.ndarray, column: int) -> int:
    """Give the power of `column` in the term."""
    total = 0
    for i in range(len(term)):
        total += term[i] == column
    return total


@inner_kernel
def same(first: np.ndarray, second: np.ndarray) -> bool:
    """Compare two terms."""
    i = 0
    while i < len(first) and first[i] == second[i]:
        i += 1
    return i == len(first)


@inner_kernel
def copy(term: np.ndarray, out: np.ndarray) -> None:
    """Write the term to `out`."""
    for i in range(len(term)):
        out[i] = term[i]


@inner_kernel
def multiply(term: np.ndarray, column: int, out: np.ndarray) -> None:
    """Write the term times `column` to `out`."""
    copy(term, out)
    i = degree(term)
    while i > 0 and out[i - 1] > column:
        out[i] = out[i - 1]
        i -= 1
    out[i] = column


@inner_kernel
def divide(term: np.ndarray, first: int, count: int, out: np.ndarray) -> None:
    """Write the term to `out` without `count` factors, from factor `first` on."""
    for i in range(len(term)):
        source = i if i < first else i + count
        out[i] = term[source] if source < len(term) else NO_COLUMN


@inner_kernel
def evaluate(term: np.ndarray, X: np.ndarray, multiplier: np.ndarray, out: np.ndarray) -> None:
    """Write the term's value in each row of `X`, times the row's `multiplier`, to `out`."""
    for i in range(len(X)):
        out[i] = multiplier[i]
    for factor in range(degree(term)):
        column = term[factor]
        for i in range(len(X)):
            out[i] *= X[i, column]
