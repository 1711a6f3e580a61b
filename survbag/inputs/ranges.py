"""The least and greatest value of each column, in one pass; numpy takes several slow ones."""

import numpy as np

from survbag.compiled import kernel, read_only


def ranges(matrix: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
    """Give each column's least and greatest value, and count its missing ones, in 3 rows.

    Only rows of positive weight count. With no value, the least is infinite.
    """
    found = np.zeros((3, matrix.shape[1]))
    found[0], found[1] = np.inf, -np.inf
    _widen(read_only(matrix), read_only(np.ones(len(matrix)) if weight is None else weight), found)
    return found


@kernel
def _widen(matrix: np.ndarray, weight: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(matrix)):
        if weight[i] > 0:
            for j in range(matrix.shape[1]):
                x = matrix[i, j]
                found[0, j] = x if x < found[0, j] else found[0, j]
                found[1, j] = x if x > found[1, j] else found[1, j]
                found[2, j] += x != x
