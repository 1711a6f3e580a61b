"""Time and memory at ten times the size, each fit in a process of its own."""

import json
import time

import numpy as np
import pandas as pd

import survbag as sb
from benchmarks.speed.inputs import plain, with_entry
from benchmarks.speed.measure import at_most, in_new_python, label, show

MOST_MEGABYTES = 4000
ROWS, COLUMNS = [(10_000, 20), (100_000, 20)], [(250, 2000), (250, 20_000)]
# The estimator, whether there are causes and entry times, and the two shapes.
SERIES = [
    ("SurvivalDSA", False, ROWS),
    ("SurvivalDSA", False, COLUMNS),
    ("HazardDSA", False, ROWS),
    ("HazardDSA", False, COLUMNS),
    ("HazardDSA", True, ROWS),
    ("BaggedSurvivalTrees", False, [(100_000, 20), (1_000_000, 20)]),
]


def simulate(shape, late_causes):
    (X, y), rng = plain(*shape, seed=5), np.random.default_rng(1)
    if late_causes:
        cause = y["event"] * rng.integers(1, 3, len(X))
        y = sb.Surv(y["time"], cause, entry=with_entry(y["time"], rng), censored=0)
    return X, y


def report(estimator, late_causes, shape):
    """Fit once, in the new process, and print the time and the peak memory."""
    model = getattr(sb, estimator)(random_state=1)
    model.fit(*simulate((100, 5), late_causes))  # loads the kernels
    data = simulate(shape, late_causes)
    start = time.perf_counter()
    model.fit(*data)
    duration = time.perf_counter() - start
    # ru_maxrss would start from the parent's size.
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    print(json.dumps([duration, peak * 1024 / 1e6]))


def table(series=SERIES):
    rows, megabytes = [], "{:,.0f} MB".format
    for estimator, late_causes, shapes in series:
        code = f"from benchmarks.speed.growth import report; report({estimator!r}, {late_causes}, "
        (before, small), (after, large) = (in_new_python(f"{code}{shape})") for shape in shapes)
        target = MOST_MEGABYTES if shapes[1][0] >= 10**6 else None
        rows.append(
            {
                "Model": f"`{estimator}()`" + ", 2 causes and entry times" * late_causes,
                "Data": " to ".join(map(label, shapes)),
                "Time": f"{show(before)} to {show(after)}",
                "Ratio": f"{after / before:.1f}x",
                "Peak memory": f"{megabytes(small)} to {at_most(large, target, megabytes)}",
            }
        )
    return pd.DataFrame(rows).set_index("Model")
