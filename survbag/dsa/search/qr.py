"""A weighted least-squares model, kept as a QR factorisation while its terms come and go."""

from typing import NamedTuple

import numpy as np

from survbag.compiled import inner_kernel, kernel
from survbag.dsa.search import terms

# lm's rule: a column is redundant if under 1e-7 of its length lies outside the model.
REDUNDANT = 1e-14


class QR(NamedTuple):
    """The model. Rows are scaled by the roots of their weights; term 0 is the intercept."""

    X: np.ndarray  # (n_rows, n_columns), unscaled
    root: np.ndarray  # (n_rows,) square roots of the weights
    size: np.ndarray  # (1,) terms in use
    terms: np.ndarray  # (capacity, width)
    Q: np.ndarray  # (capacity + 1, n_rows): orthonormal vectors, and last the residual
    R: np.ndarray  # (capacity, capacity): term j is the sum of R[i, j] * Q[i]
    z: np.ndarray  # (capacity,) the response's coordinates
    outside: np.ndarray  # (n_rows,) the part of the last projected term outside the model
    inside: np.ndarray  # (capacity,) and its coordinates inside
    rotations: np.ndarray  # (capacity, 2) cosines and sines of the last removal


@kernel
def new_qr(X: np.ndarray, root: np.ndarray, capacity: int, width: int) -> QR:
    """Allocate an empty model."""
    n_rows = len(X)
    return QR(
        X,
        root,
        np.zeros(1, np.int64),
        np.empty((capacity, width), np.int64),
        np.zeros((capacity + 1, n_rows)),
        np.empty((capacity, capacity)),
        np.empty(capacity),
        np.zeros(n_rows),
        np.empty(capacity),
        np.empty((capacity, 2)),
    )


@inner_kernel
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Multiply two vectors; a BLAS call costs more than this on short ones."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@inner_kernel
def add_scaled(scale: float, vector: np.ndarray, out: np.ndarray) -> None:
    """Add a multiple of `vector` to `out`."""
    for i in range(len(vector)):
        out[i] += scale * vector[i]


@inner_kernel
def rotate(cosine: float, sine: float, first: np.ndarray, second: np.ndarray) -> None:
    """Apply a Givens rotation to two vectors."""
    for i in range(len(first)):
        a, b = first[i], second[i]
        first[i] = cosine * a + sine * b
        second[i] = cosine * b - sine * a


@inner_kernel
def rss(qr: QR) -> float:
    """Give the weighted residual sum of squares."""
    return dot(qr.Q[-1], qr.Q[-1])


@inner_kernel
def restart(qr: QR, response: np.ndarray) -> None:
    """Empty the model and set its response."""
    qr.size[0] = 0
    residual = qr.Q[-1]
    for i in range(len(response)):
        residual[i] = qr.root[i] * response[i]


@inner_kernel
def project(qr: QR, term: np.ndarray) -> tuple[float, float]:
    """Split a term into `inside` and `outside`; give its squared length, and that outside."""
    outside = qr.outside
    terms.evaluate(term, qr.X, qr.root, outside)
    whole = left = dot(outside, outside)
    for i in range(qr.size[0]):
        qr.inside[i] = 0.0
    for _ in range(2):
        for i in range(qr.size[0]):
            coordinate = dot(qr.Q[i], outside)
            qr.inside[i] += coordinate
            add_scaled(-coordinate, qr.Q[i], outside)
        left = dot(outside, outside)
        # A second pass restores the orthogonality that heavy cancellation loses.
        if left > 0.01 * whole:
            break
    return whole, left


@inner_kernel
def append(qr: QR, term: np.ndarray) -> bool:
    """Add a term, unless it is redundant."""
    whole, left = project(qr, term)
    if left <= REDUNDANT * whole:
        return False
    k = qr.size[0]
    length = np.sqrt(left)
    direction, inverse = qr.Q[k], 1 / length
    for i in range(len(direction)):
        direction[i] = qr.outside[i] * inverse
    for i in range(k):
        qr.R[i, k] = qr.inside[i]
        qr.R[k, i] = 0.0
    qr.R[k, k] = length
    qr.z[k] = dot(direction, qr.Q[-1])
    add_scaled(-qr.z[k], direction, qr.Q[-1])
    terms.copy(term, qr.terms[k])
    qr.size[0] = k + 1
    return True


@inner_kernel
def remove(qr: QR, position: int) -> None:
    """Drop a term, by rotating its own direction to the end of the basis."""
    R, z, last = qr.R, qr.z, qr.size[0] - 1
    for j in range(position, last):
        terms.copy(qr.terms[j + 1], qr.terms[j])
        for i in range(last + 1):
            R[i, j] = R[i, j + 1]
    for i in range(position, last):
        length = np.sqrt(R[i, i] * R[i, i] + R[i + 1, i] * R[i + 1, i])
        cosine, sine = R[i, i] / length, R[i + 1, i] / length
        qr.rotations[i, 0], qr.rotations[i, 1] = cosine, sine
        rotate(cosine, sine, R[i, i:last], R[i + 1, i:last])
        R[i + 1, i] = 0.0
        rotate(cosine, sine, z[i : i + 1], z[i + 1 : i + 2])
        rotate(cosine, sine, qr.Q[i], qr.Q[i + 1])
    add_scaled(z[last], qr.Q[last], qr.Q[-1])
    qr.size[0] = last


@inner_kernel
def own_direction(qr: QR, position: int, out: np.ndarray) -> float:
    """Write the coordinates of the unit vector orthogonal to every term but one.

    They are 0 before `position`, and not written. Give the response's coordinate along it.
    """
    R, k = qr.R, qr.size[0]
    out[position] = 1.0
    for j in range(position + 1, k):
        total = 0.0
        for i in range(position, j):
            total += out[i] * R[i, j]
        out[j] = -total / R[j, j]
    direction = out[position:k]
    inverse = 1 / np.sqrt(dot(direction, direction))
    for j in range(len(direction)):
        direction[j] *= inverse
    return dot(direction, qr.z[position:k])


@inner_kernel
def back_substitute(R: np.ndarray, z: np.ndarray, out: np.ndarray) -> None:
    """Solve the leading ``len(z)`` equations of an upper triangular system."""
    k = len(z)
    for i in range(k - 1, -1, -1):
        out[i] = (z[i] - dot(R[i, i + 1 : k], out[i + 1 : k])) / R[i, i]


@inner_kernel
def solve_positive(matrix: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite `vector` with the solution of a positive definite system.

    Only the upper triangle of the leading block of `matrix` is read, and it is destroyed.
    """
    k = len(vector)
    for i in range(k):
        for j in range(i + 1, k):
            multiple = -matrix[i, j] / matrix[i, i]
            add_scaled(multiple, matrix[i, j:k], matrix[j, j:k])
            vector[j] += multiple * vector[i]
    back_substitute(matrix, vector, vector)
