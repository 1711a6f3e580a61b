"""Importance against known effects, beside noise that offers many splits."""

import numpy as np
import pandas as pd
import pytest

import survbag as sb


def importance(log_ratio, seed, n_rows, bootstrap="proper"):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 5))).add_prefix("x")
    X["site"] = pd.Categorical(rng.integers(20, size=n_rows))
    X["arm"] = rng.integers(2, size=n_rows)
    death, end = rng.exponential(np.exp(-log_ratio(X))), rng.uniform(0, 3, n_rows)
    model = sb.BaggedSurvivalTrees(100, bootstrap=bootstrap, random_state=seed, n_jobs=1)
    return model.fit(X, sb.Surv(np.minimum(death, end), death <= end)).importance()["importance"]


@pytest.mark.parametrize("bootstrap", ["proper", "efron", "rubin"])
def test_a_real_binary_variable_outranks_noise_with_many_values(bootstrap):
    tables = [importance(lambda X: np.log(1.6) * X["arm"], s, 500, bootstrap) for s in range(10)]
    assert sum(table.index[0] == "arm" for table in tables) >= 8
    assert np.mean([table["arm"] for table in tables]) > 0.87


@pytest.mark.parametrize("bootstrap", ["proper", "efron"])
def test_variables_of_every_kind_get_about_their_share_of_the_variance(bootstrap):
    def log_ratio(X):
        return 0.4 * X["x0"] + 0.8 * X["arm"] + 0.8 * (X["site"].astype(int) % 2)

    shares = sum(importance(log_ratio, seed, 2000, bootstrap) for seed in range(3)) / 3
    assert np.allclose(shares[["x0", "arm", "site"]], 1 / 3, atol=0.08)
