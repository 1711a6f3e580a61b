"""Regressions on columns that are collinear, or that outnumber the rows."""

from collections.abc import Callable

import numpy as np


def positive_eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Decompose a symmetric matrix, leaving out the directions that are only rounding error."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > 1e-12 * values.max(initial=1.0)
    return values[kept], vectors[:, kept]


def narrow(X: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Rotate wide columns onto axes that span the rows; also say how to turn coefficients back.

    A ridge solution lies in that span, and a rotation leaves its penalty as it is.
    """
    if X.shape[1] <= len(X):
        return X, lambda coef: coef
    squares, vectors = positive_eigenpairs(X @ X.T)
    lengths = np.sqrt(squares)
    return np.ascontiguousarray(vectors * lengths), lambda coef: vectors @ (coef / lengths) @ X
