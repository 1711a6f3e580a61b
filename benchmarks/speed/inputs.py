"""Simulated data: the plain kind for which the targets are set, and an untidy kind."""

import numpy as np
import pandas as pd

import survbag as sb

FORMULA = "Surv(time, status) ~ ."


def plain(n_rows, n_columns, seed=0):
    """Normal columns, exponential times of mean exp(x1 + x2 x3 / 2), and censoring of mean 3."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    death = rng.exponential(np.exp(X[:, 0] + X[:, 1] * X[:, 2] / 2))
    leaving = rng.exponential(3, n_rows)
    return X, sb.Surv(np.minimum(death, leaving), death <= leaving)


def frame(X, y):
    columns = pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(X.shape[1])])
    return pd.concat([pd.DataFrame({"time": y["time"], "status": y["event"] * 1}), columns], axis=1)


def with_entry(time, rng):
    """Let half of the rows enter late."""
    return time * rng.uniform(0, 0.9, len(time)) * (rng.random(len(time)) < 0.5)


def untidy(n_rows, n_columns, seed=0):
    """Give covariates like a registry's, and their outcomes: time, status, cause and entry.

    Of every five columns, all correlated, one is skewed, one binary and one has missing values.
    The fifth and tenth columns are factors. Effects are curved, and times are whole months.
    """
    rng = np.random.default_rng(seed)
    Z = 0.8 * rng.normal(size=(n_rows, n_columns)) + 0.6 * rng.normal(size=(n_rows, 1))
    risk = np.maximum(Z[:, 0], 0) + 0.4 * Z[:, 1] + 0.6 * (Z[:, 2] > 0.5) * (1 + Z[:, 3])
    means = np.array([90 * np.exp(-risk / 1.5), 150 * np.exp(-Z[:, 4] / 2)])
    waits = np.vstack([rng.uniform(12, 120, n_rows), means * rng.weibull(1.5, means.shape)])
    time, cause = np.ceil(waits.min(axis=0)), waits.argmin(axis=0)
    entry = np.floor(with_entry(time, rng))

    Z[:, 1::5], Z[:, 2::5] = np.exp(Z[:, 1::5]), Z[:, 2::5] > 0.5
    Z[:, 3::5] = np.where(rng.random(Z[:, 3::5].shape) < 0.1, np.nan, Z[:, 3::5])
    X = pd.DataFrame(Z, columns=[f"x{j + 1}" for j in range(n_columns)])
    for name in ("x5", "x10"):
        X[name] = pd.cut(X[name], [-np.inf, -1, 0, 1, np.inf], labels=list("abcd"), ordered=False)
    return X, pd.DataFrame({"time": time, "status": np.sign(cause), "cause": cause, "entry": entry})
