"""Time survbag beside its peers, and rewrite docs/results/speed.md. Needs Linux and R."""

import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from benchmarks.pages import RESULTS, markdown, write_page
from benchmarks.speed import causes, from_r, outcomes, scale, survey, targets

PAGE = """# Speed

    python -m benchmarks.speed

rewrites this page, in the environment of `environment.yml`. It ran on {cores} cores of an {cpu},
with Python {python}, {packages}, and {r}. Each time is the median of warm runs, or a single run
if that takes seconds. Times drift between runs, so read the ratios. Peers had the same cores.

Simulated data have normal columns, exponential times of mean exp(x1 + x2 x3 / 2), and exponential
censoring of mean 3.

## Against the fastest peers

{targets}

- The DLBCL analysis is `SurvivalDSA.sinisi2005().fit(formula, data)`: 5 folds x 100 resamples x
  3 orders, then the final fit and its importances.
- The authors' package DSA 3.1.5 (C, one thread) is in no registry, and is not run here. Its stated
  time is for the 1,500 searches alone, scaled up from 30, on a 2-core AMD EPYC. In that run it took
  690 times as long as the `coxph.fit` loop, which the second row uses to allow for the machine.
- grf has `fast.logrank = TRUE, honesty = FALSE, sample.fraction = 0.632` and no out-of-bag
  predictions. Both forests have leaves of 15, or of 5 on 50 rows. Curves are at every event time.
  Concordance is on 1,000 new rows.

## Delayed entry, strata and competing risks

Whole fits, from a formula and a data frame.

{outcomes}

The forests have two causes, 100 trees, leaves of 15 and 4 of 20 columns tried. Ours grows that many
trees for each cause; comprisk grows them once, and otherwise has its defaults. The Brier score is
the mean over both causes and three times, on 2,000 new rows without censoring. comprisk asks for an
older numba than it needs, so install it with `pip install --no-deps comprisk==0.8.0`.

{causes}

## Starting up

From starting Python to the end of a default fit to 240 rows. The targets are 30 s and 3 s.

{start_up}

## Everything else

Columns are rows x covariates. Settings are the defaults, but "few" means {few} resamples.

{survey}

{basics}

## By arrays, by formula and from R

{interfaces}

Each call of the R package beside its Python twin, where `f` is `Surv(time, status) ~ .`. A fit in R
also saves the model, for `saveRDS`. The target for one row at 20,000 columns is 20 ms.

{from_r}

## The bridge to R

One fit of a censoring model with 5 covariates. The target is under 20% over R's own time. A
crossing costs a fixed 0.1 ms or so, which misses it on the smallest Cox fits. The last column adds
the work that R's function does not do: the checks, and the baseline hazard.

{bridge}

## Growth

Fits with default settings but for the resamples, each in a new process limited to 4 GB.
Memory is the whole process's, data included.

{scale}

![Time and memory against rows](growth.png)
"""


def main():
    r = 'cat("R", format(getRversion()), "with grf", format(packageVersion("grf")))'
    figures = {
        "cores": os.cpu_count(),
        "cpu": re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1],
        "python": platform.python_version(),
        "packages": ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba")),
        "r": subprocess.check_output(["Rscript", "-e", r], text=True),
        "few": survey.FEW,
    }
    tables = {
        "targets": targets.table,
        "outcomes": outcomes.table,
        "causes": causes.table,
        "start_up": targets.start_up,
        "survey": survey.table,
        "basics": survey.basics,
        "interfaces": survey.interfaces,
        "from_r": from_r.table,
        "bridge": survey.bridge_overhead,
    }
    for name, make in tables.items():
        figures[name] = markdown(make())
        print(figures[name], end="\n\n", flush=True)
    growth = scale.measure()
    scale.plot(growth, RESULTS / "growth.png")
    write_page("speed", PAGE.format(scale=markdown(scale.table(growth)), **figures))


if __name__ == "__main__":
    main()
