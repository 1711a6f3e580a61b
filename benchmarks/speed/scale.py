"""Growth of time and memory, each fit in a process of its own under a 4 GB cap."""

import json
import resource
import time

import matplotlib.pyplot as plt
import pandas as pd

import survbag as sb
from benchmarks.speed.measure import FORMULA, cohort, in_new_python, show

CAP = 4 * 10**9
# Each series: the estimator, and its (rows, columns, resamples).
SERIES = {
    "D/S/A, 50 columns": ("SurvivalDSA", [(n, 50, 20) for n in (1000, 10_000, 100_000)]),
    "Hazard D/S/A, 50 columns": ("HazardDSA", [(n, 50, 20) for n in (1000, 10_000, 100_000)]),
    "D/S/A, 20,000 columns": ("SurvivalDSA", [(n, 20_000, 100) for n in (125, 250, 500)]),
    "Trees, 20 columns": ("BaggedSurvivalTrees", [(n, 20, 200) for n in (10**4, 10**5, 10**6)]),
    "D/S/A, more resamples": ("SurvivalDSA", [(1000, 10, b) for b in (100, 1000)]),
    "Bagged DLBCL analysis": ("sinisi2005", [(240, 78, 100)]),
}


def report(estimator, n_rows, n_columns, n_estimators):
    """Fit once, in the new process, and print the time and the peak memory."""
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    if estimator == "sinisi2005":
        make, data = sb.SurvivalDSA.sinisi2005, (FORMULA, sb.datasets.load_dlbcl())
    else:
        make, data = getattr(sb, estimator), cohort(n_rows, n_columns, seed=5)
    make(n_estimators=2).fit(*cohort(60, 5))
    start = time.perf_counter()
    make(n_estimators=n_estimators).fit(*data)
    duration = time.perf_counter() - start
    # ru_maxrss would start from the parent's size.
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    print(json.dumps([duration, peak * 1024 / 1e6]))


def measure():
    rows = []
    for name, (estimator, sizes) in SERIES.items():
        for size in sizes:
            code = f"from benchmarks.speed.scale import report; report({estimator!r}, *{size})"
            rows.append([name, size[0], size[2], *in_new_python(code)])
    return pd.DataFrame(rows, columns=["Model", "Rows", "Resamples", "Time", "Peak memory"])


def table(results):
    formats = {"Rows": "{:,}".format, "Resamples": "{:,}".format, "Time": show}
    formats["Peak memory"] = "{:,.0f} MB".format
    return results.set_index("Model").transform(formats)


def plot(results, path):
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    for ax, (column, unit) in zip(panels, {"Time": "s", "Peak memory": "MB"}.items(), strict=True):
        for name, series in results.groupby("Model", sort=False):
            if series["Rows"].nunique() > 1:
                ax.loglog(series["Rows"], series[column], "o-", label=name)
        ax.set(xlabel="Rows", ylabel=f"{column} ({unit})")
        ax.grid(color="0.9")
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=110)
