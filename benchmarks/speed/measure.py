"""Clocks, simulated inputs, and the way to R and to fresh processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from numba.core import event

import survbag as sb

HERE = Path(__file__).parent
FORMULA = "Surv(time, status) ~ ."


def seconds(work, budget=1.0):
    """Give the median of the runs that fit in the budget, after one that warms up."""
    runs = []
    while sum(runs[1:]) < budget and sum(runs[:1]) < 3 and len(runs) <= 200:
        start = time.perf_counter()
        with event.install_recorder("numba:compile") as compiled:
            work()
        # A long first run is the only one, so it must not be one that compiles.
        if not compiled.buffer:
            runs.append(time.perf_counter() - start)
    return float(np.median(runs[1:] or runs))


def show(duration):
    if duration is None:
        return ""
    return f"{1000 * duration:.3g} ms" if duration < 0.9995 else f"{duration:.3g} s"


def cohort(n_rows, n_columns, seed=0):
    """Normal columns, exponential times of mean exp(x1 + x2 x3 / 2), and censoring of mean 3."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    death = rng.exponential(np.exp(X[:, 0] + X[:, 1] * X[:, 2] / 2))
    leaving = rng.exponential(3, n_rows)
    return X, sb.Surv(np.minimum(death, leaving), death <= leaving)


def frame(X, y):
    columns = pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(X.shape[1])])
    return pd.concat([pd.DataFrame({"time": y["time"], "status": y["event"] * 1}), columns], axis=1)


def in_r(task, X, y, **settings):
    """Run a function of peers.R on the same numbers, and give what it returns."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        path.write_bytes(np.column_stack([y["time"], y["event"], X]).tobytes("F"))
        request = json.dumps(
            {"task": task, "path": str(path), "rows": len(X), "settings": settings}
        )
        return _last_line(["Rscript", HERE / "peers.R", request], RETICULATE_PYTHON=sys.executable)


def in_new_python(code, **variables):
    """Run code whose last line of output is JSON."""
    return _last_line([sys.executable, "-c", code], **variables)


def _last_line(command, **variables):
    options = {"cwd": HERE.parents[1], "env": os.environ | variables, "stdout": subprocess.PIPE}
    return json.loads(subprocess.run(command, check=True, **options).stdout.splitlines()[-1])
