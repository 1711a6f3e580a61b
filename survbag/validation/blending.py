"""The convex blend of several models' curves that has the least Brier score."""

import numpy as np
from scipy.optimize import nnls

from survbag.metrics.brier import Status, step_shares

# Before the data are seen, the weights vary about equality as a Dirichlet with this parameter.
PRIOR_CONCENTRATION = 3.0
# But its tails are Student's, of so many degrees of freedom, so clear evidence escapes the pull.
FREEDOM = 4
N_STEPS = 10


def error_products(status: Status, curves: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Integrate the products of each two models' errors, giving (n_rows, n_models, n_models).

    A row's weighted loss under the blend ``w`` is then ``w @ products[row] @ w``. `curves` has
    the shape (n_models, n_times, n_rows).
    """
    errors = status.residuals(curves).transpose(2, 0, 1)
    return errors * step_shares(times) @ errors.transpose(0, 2, 1)


def blend_weights(products: np.ndarray, weight: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """Minimise the mean loss, pulling towards equal weights as far as the noise warrants.

    Parameters
    ----------
    products : ndarray of shape (n_rows, n_models, n_models)
        From `error_products`.
    weight : ndarray of shape (n_rows,)
    subject : ndarray of int of shape (n_rows,)
        Rows of different subjects are independent.
    """
    n_models = products.shape[1]
    share = weight / weight.sum()
    loss = products.sum(axis=0) / weight.sum()
    contrasts = np.eye(n_models) - 1 / n_models
    curvature = np.trace(contrasts @ loss @ contrasts)
    if curvature <= 1e-12 * np.trace(loss):
        return np.full(n_models, 1 / n_models)
    # Half the loss's slope at equal weights is a mean over subjects, so its variance is known.
    slopes = products.mean(axis=2) @ contrasts / weight.sum()
    deviations = slopes - np.outer(share, slopes.sum(axis=0))
    noise = sum((np.bincount(subject, column) ** 2).sum() for column in deviations.T)
    prior_variance = 1 / (n_models * (n_models * PRIOR_CONCENTRATION + 1))
    variance = prior_variance
    for _ in range(N_STEPS):
        # On the simplex, the squared distance from equal weights is w @ w less a constant.
        weights = least_on_simplex(loss + noise / curvature / variance * np.eye(n_models))
        variance = prior_variance + (weights @ weights - 1 / n_models) / FREEDOM
    return weights


def least_on_simplex(matrix: np.ndarray) -> np.ndarray:
    """Minimise ``w @ matrix @ w`` over non-negative w of sum 1; `matrix` is semi-definite."""
    values, vectors = np.linalg.eigh(matrix)
    root = np.sqrt(np.maximum(values / values[-1], 0))[:, None] * vectors.T
    # The form is homogeneous, so asking for a sum near 1 changes only the solution's length.
    ones = np.ones(len(matrix))
    solution, _ = nnls(np.vstack([root, ones]), np.append(0 * ones, 1.0))
    return solution / solution.sum()
