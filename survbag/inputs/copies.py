"""Telling copies of a patient, as a join or a bootstrap leaves, from patients who are alike.

Chance makes two rows identical with probability P(same covariates) x P(same outcome). Identical
rows are copies when there are far more of them than that, in data too varied for chance to give
the usual row a twin.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd

# An outcome that depends on discrete covariates makes up to about this many times more twins.
DEPENDENCE = 5
# Fewer identical pairs than this, and this share of the rows, are too few to move a fit.
LEAST_PAIRS, LEAST_SHARE = 2, 0.01
# Rows are compared on so many columns before all are read: most differ within the first few.
FIRST_COLUMNS = (0, 4, 32)
# Identical pairs for each row that chance would give the cells of a table that is a fifth full.
TABLE_TWINS = 0.1


def find_patients(
    values: np.ndarray, outcome: np.ndarray, telling: np.ndarray, groups: np.ndarray | None
) -> np.ndarray | None:
    """Give the copies of each patient one code, in order of appearance; None if there are none.

    Parameters
    ----------
    values : ndarray of shape (n_rows, n_features)
    outcome : ndarray of shape (n_rows, n_columns)
    telling : ndarray of bool of shape (n_rows,)
        The rows to judge by. Censored rows tell little, as many may end on the same day.
    groups : ndarray of int of shape (n_rows,), optional
        Rows of different groups are different patients, however alike.
    """
    if groups is not None and _are_uniform(groups, outcome, values):
        return pd.factorize(groups)[0]
    rows = np.flatnonzero(telling)
    if not _has_copies(values, outcome, rows):
        return None
    covariates = _fingerprint(values)
    apart = outcome if groups is None else np.column_stack([outcome, groups])
    alike = pd.factorize(covariates + _fingerprint(apart, skip=values.shape[1]))[0]
    sizes = np.bincount(alike)[alike]
    # Rows that tell little may also be alike by chance, if other rows share their covariates.
    pattern = pd.factorize(covariates)[0]
    is_shared = np.bincount(pattern)[pattern] > sizes
    part = pd.Series(alike).groupby(alike).cumcount().to_numpy() // sizes[rows].max() * is_shared
    patient = pd.factorize(alike + len(alike) * part)[0]
    return patient if patient.max() + 1 < len(patient) else None


def is_tabulated(values: np.ndarray, outcome: np.ndarray) -> bool:
    """Tell whether no two rows are identical, where among individuals many would be."""
    n_rows = len(values)
    expected = _twins_by_chance(chain(outcome.T, values.T), n_rows)
    if n_rows < 2 or any(twins < TABLE_TWINS * n_rows for twins in expected):
        return False
    return _count_pairs(_fingerprint(np.column_stack([outcome, values]))) == 0


def _count_pairs(labels: np.ndarray) -> float:
    """Count the pairs of rows with equal labels."""
    sizes = np.unique(labels, return_counts=True)[1]
    return float(sizes @ (sizes - 1) / 2)


def _twins_by_chance(columns: Iterable[np.ndarray], n_rows: int) -> Iterator[float]:
    """Count the pairs expected to be equal in the first 0, 1, 2, ... columns, if independent."""
    expected = n_pairs = n_rows * (n_rows - 1) / 2
    yield expected
    for column in columns:
        expected *= _count_pairs(column) / n_pairs
        yield expected


def _has_copies(values: np.ndarray, outcome: np.ndarray, rows: np.ndarray) -> bool:
    n_rows = len(rows)
    negligible = LEAST_PAIRS + LEAST_SHARE * n_rows
    # One exact measurement settles the usual case, before anything is hashed.
    for column in (*outcome.T[:1], *values.T[:1]):
        if _count_pairs(column[rows]) <= negligible:
            return False
    y = _fingerprint(outcome[rows])
    for n_columns in (*FIRST_COLUMNS, None):
        x = _fingerprint(values[rows, :n_columns], skip=outcome.shape[1])
        if (identical := _count_pairs(x + y)) <= negligible:
            return False
    n_pairs, same_outcome = n_rows * (n_rows - 1) / 2, _count_pairs(y)
    # Copies have fewer twins each than there are patients; a few large classes are no copies.
    if 2 * identical / n_rows >= n_pairs / identical:
        return False
    explained = min((identical - negligible) / DEPENDENCE, n_rows / 2)
    # Pairs of different outcomes are not copies, so they show how often covariates agree.
    agreeing = (_count_pairs(x) - identical) / max(n_pairs - same_outcome, 1)
    if agreeing * same_outcome >= explained:
        return False
    # They show nothing where the covariates decide the outcome, but each column's own ties do.
    by_columns = _twins_by_chance((column[rows] for column in values.T), n_rows)
    return any(twins * same_outcome / n_pairs < explained for twins in by_columns)


def _are_uniform(groups: np.ndarray, *matrices: np.ndarray) -> bool:
    """Tell whether groups have several rows, and those of each group are all identical."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return len(first) < len(groups) and all(
        np.array_equal(matrix, matrix[first[group]], equal_nan=True) for matrix in matrices
    )


def _fingerprint(matrix: np.ndarray, skip: int = 0) -> np.ndarray:
    """Hash each row to 64 bits. Hashes add up over columns, of which `skip` come before these."""
    # Adding 0 turns -0 into 0.
    cells = np.where(np.isnan(matrix), np.inf, matrix + 0.0)
    keys = pd.util.hash_array(np.arange(skip, skip + matrix.shape[1])) | np.uint64(1)
    return pd.util.hash_array(cells.ravel()).reshape(cells.shape) @ keys
