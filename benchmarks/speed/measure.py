"""Clocks, the way to R and to fresh processes, and how a figure is set beside its target."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numba.core import event

HERE = Path(__file__).parent
BUDGET, LONG = 0.5, 2  # seconds: to spend on repeats, and for a run that is not worth repeating
R_PACKAGE = 'pkgload::load_all("r/survbag", quiet = TRUE); f <- Surv(time, status) ~ .\n'


def seconds(work, budget=BUDGET):
    """Give the median of the runs that fit in the budget, after one that warms up."""
    runs = []
    while sum(runs[1:]) < budget and sum(runs[:1]) < LONG and len(runs) <= 200:
        start = time.perf_counter()
        with event.install_recorder("numba:compile") as compiled:
            work()
        # A long first run is the only one, so it must not be one that compiles.
        if not compiled.buffer:
            runs.append(time.perf_counter() - start)
    return float(np.median(runs[1:] or runs))


def in_r(code, data, budget=BUDGET):
    """Give the value of R code, which sees `data` and can time an expression with `seconds`."""
    factors = data.select_dtypes("category")
    request = {"code": code, "rows": len(data), "columns": list(data), "budget": budget}
    request |= {"long": LONG, "levels": {x: list(data[x].cat.categories) for x in factors}}
    numbers = data.assign(**{x: data[x].cat.codes for x in factors}).to_numpy(float)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data").write_bytes(numbers.tobytes("F"))
        Path(folder, "request").write_text(json.dumps(request))
        return _last_line(["Rscript", HERE / "clock.R", folder], RETICULATE_PYTHON=sys.executable)


def seconds_in_r(calls, data, setup="", budget=BUDGET):
    """Time each of R's calls, in one process. The calls are the result's keys."""
    timed = ", ".join(f"seconds({call})" for call in calls)
    return dict(zip(calls, in_r(f"{setup}\nlist({timed})", data, budget), strict=True))


def in_new_python(code, **variables):
    """Run code whose last line of output is JSON."""
    return _last_line([sys.executable, "-c", code], **variables)


def _last_line(command, **variables):
    options = {"cwd": HERE.parents[1], "env": os.environ | variables, "stdout": subprocess.PIPE}
    return json.loads(subprocess.run(command, check=True, **options).stdout.splitlines()[-1])


def label(shape):
    return "{:,} x {:,}".format(*shape)


def show(duration):
    return f"{1000 * duration:.3g} ms" if duration < 0.9995 else f"{duration:.3g} s"


def mark(text, met):
    return text if met else f"{text}, missed"


def at_most(value, target, write=show):
    """Write a figure, with any target in brackets."""
    return write(value) + (f" ({mark(write(target), value <= target)})" if target else "")


def against(ours, peer, theirs, *targets):
    """Make a table's row. Each target is how many times as fast as the peer we should be."""
    ratio = theirs / ours
    return {
        "survbag": show(ours),
        "Peer": peer,
        "Its time": show(theirs),
        "Ratio": f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x",
        "Target": "; ".join(mark(f"{target:,}x", ratio >= target) for target in targets),
    }
