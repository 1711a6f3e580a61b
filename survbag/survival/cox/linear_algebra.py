"""Regressions on columns that are collinear, or that outnumber the rows."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

# A direction with less than this share of the greatest curvature has only rounding error.
FLAT = 1e-12


def positive_eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Decompose a symmetric matrix, leaving out the directions that are only rounding error."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > FLAT * values.max(initial=1.0)
    return values[kept], vectors[:, kept]


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """Find R for which R R' inverts a symmetric matrix, along the directions that are not flat."""
    factor, failed = lapack.dpotrf(matrix) if len(matrix) else (matrix, True)
    if not failed:
        root = lapack.dtrtri(factor)[0]
        # The traces bound the extreme eigenvalues. Finding those would cost ten times as much.
        if FLAT * max(matrix.trace(), 1.0) * np.vdot(root.T, root.T) < 1:
            return root
    values, vectors = positive_eigenpairs(matrix)
    return vectors / np.sqrt(values)


def ridge_evidence(curvature: np.ndarray, score: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Give twice the log marginal likelihood of a quadratic under each ridge penalty.

    A rotation makes the curvature tridiagonal, with the score along the first axis. Each
    penalty's determinant and fit then come from one continued fraction.
    """
    bordered = np.zeros((len(score) + 2,) * 2, order="F")
    bordered[1:-1, 0], bordered[1:-1, 1:-1] = score, curvature
    _, diagonal, beside, *_ = lapack.dsytrd(bordered, 1, 64 * len(bordered), overwrite_a=True)
    pivots, squares = diagonal[1:, None] + penalties, beside**2
    for k in range(len(score), 0, -1):
        pivots[k - 1] -= squares[k] / pivots[k]
    return squares[0] / pivots[0] - np.log(pivots / penalties).sum(axis=0)


def narrow(X: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Rotate wide columns onto axes that span the rows; also say how to turn coefficients back.

    A ridge solution lies in that span, and a rotation leaves its penalty as it is.
    """
    if X.shape[1] <= len(X):
        return X, lambda coef: coef
    squares, vectors = positive_eigenpairs(X @ X.T)
    lengths = np.sqrt(squares)
    return np.ascontiguousarray(vectors * lengths), lambda coef: vectors @ (coef / lengths) @ X
