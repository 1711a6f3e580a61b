import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def cohort():
    rng = np.random.default_rng(7)
    n = 48
    age, marker = rng.uniform(40, 80, n).round(1), rng.normal(size=n).round(2)
    arm = rng.permutation(np.resize(["b", "c", "a"], n))
    risk = np.exp((age - 60) / 12 + marker + (arm == "c"))
    death, leaving = rng.exponential(300 / risk), rng.exponential(700, n)
    columns = {
        "time": np.ceil(np.minimum(death, leaving)),
        "status": (death <= leaving).astype(int),
        "age": age,
        "marker": marker,
        "arm": arm,
    }
    return pd.DataFrame(columns, index=100 + np.arange(n))
