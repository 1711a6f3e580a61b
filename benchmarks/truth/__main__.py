"""Score predictions against known curves. With no selection, rewrite docs/results/truth.md."""

import argparse

import pandas as pd

from benchmarks.pages import markdown, write_page
from benchmarks.truth.cases import N_NEW
from benchmarks.truth.scenarios import SCENARIOS
from benchmarks.truth.study import MODELS, error_table, limit_table, study

SEEDS, STACK_SEEDS = 3, 1
PAGE = """# Distance from known curves

    python -m benchmarks.truth

rewrites this page; `--help` tells how to print a part of it. DSA, Hazard, Trees, Stack and Cox
are `SurvivalDSA()`, `HazardDSA()`, `BaggedSurvivalTrees()`, `SurvivalStack()` and `Cox()`. Right
Cox is `Cox(0)` given the true terms alone, which the others must find. It is blank where no
Cox model is right, or where there is no term.

Each figure is a mean over {seeds} data sets. The stack, which costs the most, has
only the first {stack_seeds} of them, at the stated size, so its figures are noisier.

## Scenarios

Unless stated, there are four standard normal columns x0 to x3, the hazard h is constant in time,
censoring is uniform on 0 to 15, and survival is predicted at t = 5. The usual hazard is
0.1 exp(0.7 x0 - 0.5 x1). The last three are real data, where only an effect's direction is known.
With competing risks, the incidence of cause 1 takes the place of 1 - S(t). `SurvivalDSA` refuses
those, delayed entry and (start, stop] rows.

{scenarios}

## Error

The root mean square of predicted minus true S(t), on {n_new:,} new rows. In brackets is the same in
the tenth of them at highest true risk, and in the tenth at lowest.

{errors}

## Limits

These hold at the stated size. A figure in brackets is of a model that the limit does not bind.

- Bias is the mean of predicted minus true risk.
- A reversal is the largest fall in risk along a column, in the direction in which risk should rise,
  with the other columns at their medians or commonest levels.
- A change is the largest in any new row's S(t). Its limit allows for rounding alone.

{limits}
"""


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.truth", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS)
    parser.add_argument("--seeds", type=int, help="data sets in each mean, for the stack too")
    parser.add_argument("--stated-size", action="store_true", help="leave out the other sizes")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default one a core")
    return parser.parse_args()


def scenario_table():
    rows = [(name, each.size, each.simulate.__doc__) for name, each in SCENARIOS.items()]
    return pd.DataFrame(rows, columns=["Scenario", "Stated size", "Data"]).set_index("Scenario")


def main():
    args = arguments()
    names, models = args.scenarios or list(SCENARIOS), args.models or list(MODELS)
    seeds, stack_seeds = args.seeds or SEEDS, args.seeds or STACK_SEEDS
    results = study(names, models, seeds, stack_seeds, args.stated_size, args.jobs)
    errors, limits = (markdown(table(results, models)) for table in (error_table, limit_table))
    if args.scenarios or args.models or args.seeds or args.stated_size:
        print("Error of S(t): all rows (highest risk, lowest risk)", errors, limits, sep="\n\n")
        return
    page = PAGE.format(
        seeds=seeds,
        stack_seeds=stack_seeds,
        n_new=N_NEW,
        scenarios=markdown(scenario_table()),
        errors=errors,
        limits=limits,
    )
    write_page("truth", page)


if __name__ == "__main__":
    main()
