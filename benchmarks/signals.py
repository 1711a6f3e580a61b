"""Signals that `simulate_survival` lacks, most of which the default prior cannot express."""

import numpy as np
import pandas as pd
from scipy import stats


def hazards(log_ratio):
    return stats.weibull_min(1.3, scale=np.exp(-log_ratio / 1.3)[:, None])


def sparse(Z):
    return Z, hazards(0.8 * Z[:, 0] - 0.6 * Z[:, 1])


def correlated(Z):
    X = (Z[:, :8] + Z[:, 8:9]) / np.sqrt(2)
    return X, hazards(X[:, :4].sum(axis=1) / 4)


def thresholds(Z):
    return Z[:, :5], hazards(1.5 * (Z[:, 0] > 0.8) - 1.2 * (Z[:, 1] > -0.6))


def subgroup(Z):
    X = np.column_stack([Z[:, :2] > 0, Z[:, 2:5]])
    return X, hazards(2 * X[:, 0] * X[:, 1] * (X[:, 2] > -0.5))


def wave(Z):
    X = stats.norm.cdf(Z[:, :5])
    return X, hazards(np.sin(3 * np.pi * X[:, 0]) + X[:, 1])


def skewed(Z):
    return np.exp(Z[:, :5]), stats.lognorm(1, scale=np.exp(0.7 * Z[:, :1] - 0.4 * Z[:, 1:2]))


def crossing(Z):
    shape = np.where(Z[:, :1] > 0, 2.0, 0.7)
    return Z[:, :5], stats.weibull_min(shape, scale=np.exp(0.3 * Z[:, 1:2]))


SIGNALS = {
    "Two lines in 20 columns": sparse,
    "Four of 8 correlated columns": correlated,
    "Two off-centre thresholds": thresholds,
    "A subgroup of three conditions": subgroup,
    "A wave in a uniform column": wave,
    "Skewed columns, log-normal times": skewed,
    "Crossing hazards": crossing,
}


def simulate(name, n_rows, seed):
    """Give a cohort, about a quarter censored, and the distribution of each row's time."""
    rng = np.random.default_rng(seed)
    X, distribution = SIGNALS[name](rng.normal(size=(n_rows, 20)))
    time = distribution.isf(rng.random((n_rows, 1)))[:, 0]
    follow_up = rng.exponential(4 * np.median(time), n_rows)
    outcome = {"time": np.minimum(time, follow_up), "status": time <= follow_up}
    return pd.DataFrame(X).add_prefix("x").assign(**outcome), distribution
