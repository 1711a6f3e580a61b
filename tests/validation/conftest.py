import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_cohort():
    """Simulate tied times, with a factor and missing values."""

    def make(n_rows=90, seed=0):
        rng = np.random.default_rng(seed)
        age, noise = rng.normal(size=(2, n_rows))
        stage = rng.choice(["I", "II", "III"], n_rows)
        death = np.ceil(rng.exponential(20 * np.exp(-age - (stage == "III"))))
        censoring = np.ceil(rng.exponential(40, n_rows))
        noise[::10] = np.nan
        outcome = {"time": np.minimum(death, censoring), "status": (death <= censoring) * 1}
        return pd.DataFrame(outcome | {"age": age, "noise": noise, "stage": stage})

    return make
