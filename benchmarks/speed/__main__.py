"""Time survbag beside its peers, and rewrite docs/results/speed.md. Needs Linux and R."""

import argparse
import os
import platform
import re
import subprocess
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import xgboost

from benchmarks.pages import markdown, write_page
from benchmarks.speed import boosting, causes, defaults, features, growth, peers

PAGE = """# Speed

    python -m benchmarks.speed

rewrites this page, in [the benchmarks' environment](../contributing.md#benchmarks). It ran on {cores} cores
of an {cpu}, with Python {python}, {packages}, and {r}.
Each time is the median of warm runs, or a single run if that takes seconds. Times drift between runs, so read
the ratios: a peer's time over ours, on the same cores.

Sizes are rows x covariates. Unless a section says otherwise, columns are normal, and times are exponential with
mean exp(x1 + x2 x3 / 2), under exponential censoring of mean 3.

## Against boosting

{boosting}

xgboost has Cox's loss, a rate of 0.1, a depth of 4 and subsamples of 0.7, and stops after 20 rounds without gain
on a fifth of the rows. Concordance is on 20,000 new rows; the target is to be no lower.

## Default settings

Targets are in brackets. That of `HazardDSA` is `SurvivalDSA`'s time.

{fits}

{other_work}

From starting Python to the end of a fit to 240 rows:

{first_fits}

## By arrays, by formula and from R

These data guided no default. Their columns are correlated: some skewed, some binary, some with a tenth missing,
and two factors. Effects are curved, and times are whole months. Each cell is in milliseconds:
arrays / formula / R (the peer).

{features}

`coxph` and `CSC` get the missing values filled in, and cannot fit the wide data. riskRegression's `Score` is
handed the predicted risks, and gives the AUC and the Brier score alone. A fit in R also saves the model.

## Against the fastest peers

{lymphoma}

The DLBCL analysis is `SurvivalDSA.sinisi2005().fit(formula, data)`: 5 folds x 100 resamples x 3 orders, then
the final fit and its importances. The authors' package DSA 3.1.5 (C, one thread) is in no registry, and is not
run here. Its stated time is for the 1,500 searches alone, scaled up from 30, on a 2-core AMD EPYC. In that run it
took 690 times as long as the `coxph.fit` loop, which the second row uses to allow for the machine.

{forests}

grf has `fast.logrank = TRUE, honesty = FALSE, sample.fraction = 0.632` and no out-of-bag predictions. Both
forests have leaves of 15, or of 5 on 50 rows. Curves are at every event time. Concordance is on 1,000 new rows.

{causes}

Leaves hold 15 rows, and 4 columns are tried. Ours grows 100 trees for each cause; comprisk grows them once, and
otherwise has its defaults. The Brier score is the mean over both causes and three times, on 2,000 new rows
without censoring; the target is to be no higher.

{cox}

These are whole fits, from a formula and a data frame.

## Censoring models fitted in R

{bridge}

## Growth

Each fit has a new process, whose whole memory is counted, data included.

{growth}
"""  # noqa: E501
TINY = (100, 10)
# Each table's maker, and its arguments in a rehearsal. Small work goes first, to compile.
TABLES = {
    "fits": (defaults.fits, [[defaults.SMALL]]),
    "boosting": (boosting.table, [TINY]),
    "other_work": (defaults.other_work, [TINY, 2, (50, 100)]),
    "features": (features.table, [[TINY, (60, 100)]]),
    "lymphoma": (peers.lymphoma, []),
    "forests": (peers.forests, [peers.FORESTS[:1]]),
    "causes": (causes.table, [[200]]),
    "cox": (peers.cox, [[200]]),
    "bridge": (peers.bridge_overhead, [100]),
    "growth": (growth.table, [[("HazardDSA", True, [TINY, TINY])]]),
    "first_fits": (defaults.first_fits, [{"KaplanMeier": (10, 1.5)}]),
}


def machine():
    r = 'cat("R", format(getRversion()), "with grf", format(packageVersion("grf")))'
    packages = [f"{name} {version(name)}" for name in ("numpy", "numba", "comprisk")]
    return {
        "cores": os.cpu_count(),
        "cpu": re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1],
        "python": platform.python_version(),
        "packages": ", ".join([*packages, f"xgboost {xgboost.__version__}"]),
        "r": subprocess.check_output(["Rscript", "-e", r], text=True),
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="keep tables there, to resume")
    parser.add_argument("--rehearse", action="store_true", help="use tiny sizes; write no page")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    figures = machine()
    for number, (name, (make, tiny)) in enumerate(TABLES.items(), 1):
        print(f"Table {number} of {len(TABLES)}: {name}", flush=True)
        kept = args.keep and args.keep / f"{name}{'.rehearsal' * args.rehearse}.md"
        start = time.perf_counter()
        if kept and kept.exists():
            figures[name] = kept.read_text()
        else:
            figures[name] = markdown(make(*tiny) if args.rehearse else make())
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(figures[name])
        print(f"{figures[name]}\n({time.perf_counter() - start:.0f} s)\n", flush=True)
    page = PAGE.format(**figures)
    if not args.rehearse:
        write_page("speed", page)


if __name__ == "__main__":
    main()
