"""Exponential regression with a ridge penalty."""

import numpy as np
from scipy.special import logsumexp, softmax

MOST_STEPS = 50
MOST_HALVINGS = 30


def fit_exponential(
    X: np.ndarray, time: np.ndarray, event: np.ndarray, weight: np.ndarray, penalty: float
) -> np.ndarray:
    """Find the log hazard ratios that maximise the log likelihood less ``penalty / 2 * |b|^2``.

    `X` is standardised. The intercept is profiled out: given the ratios, the baseline rate is
    the number of events over the sum of ratio times time.
    """
    deaths, exposure = weight * event, weight * time
    if not deaths.any() or not exposure.any():
        return np.zeros(X.shape[1])
    n_deaths, observed = deaths.sum(), deaths @ X
    X, log_exposure = X[exposure > 0], np.log(exposure[exposure > 0])

    def objective(coef: np.ndarray) -> float:
        expected = n_deaths * logsumexp(X @ coef + log_exposure)
        return observed @ coef - expected - penalty / 2 * coef @ coef

    coef = np.zeros(X.shape[1])
    for _ in range(MOST_STEPS):
        share = softmax(X @ coef + log_exposure)
        mean = share @ X
        gradient = observed - n_deaths * mean - penalty * coef
        information = n_deaths * (X - mean).T * share @ (X - mean)
        step = np.linalg.solve(information + (penalty + 1e-8) * np.eye(len(coef)), gradient)
        if gradient @ step < 1e-10:
            break
        to_beat = objective(coef)
        for _ in range(MOST_HALVINGS):
            if objective(coef + step) >= to_beat:
                break
            step /= 2
        coef = coef + step
    return coef
