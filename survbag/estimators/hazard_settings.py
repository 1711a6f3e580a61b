"""From the arguments of `HazardDSA` to its problem."""

import re
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from survbag.dsa.forced import Forced
from survbag.dsa.grid import Search
from survbag.dsa.hazard.problem import HazardProblem
from survbag.dsa.search.terms import NO_COLUMN
from survbag.estimators.cox import check_dimensions
from survbag.estimators.dsa_settings import read_grid
from survbag.inputs.arguments import check_choice, check_integer, read_times
from survbag.inputs.design import Design
from survbag.inputs.dsa_arguments import MOST_POWER, forced_texts
from survbag.inputs.sample import Sample

MOST_CUTS = 20
# Searches of this share of the lines differ more, so their average suits weak effects.
TRIED_SHARE = 1 / 3
TIMES_TIME = re.compile(r"\s*[*:]\s*time\s*$|^\s*time\s*[*:]\s*")
FIXED = {
    "basis": "spline",
    "deletion": True,
    "substitution": True,
    "screening": "auto",
    "n_screened": None,
    "max_features": None,
    "selection": "auto",
    "center": True,
    "extrapolate": False,
}


def read_problem(settings: dict[str, Any], sample: Sample) -> HazardProblem:
    """Check the arguments, and list the searches that they ask for."""
    check_dimensions("HazardDSA", sample)
    kind = check_choice("bootstrap", settings["bootstrap"], ("efron", "rubin", None))
    order = check_integer("maxorderint", settings["maxorderint"], low=1, high=MOST_POWER)
    force, n_changing = read_force(settings["force"], sample.design)
    grid = read_grid(settings | FIXED | {"force": force, "maxsumofpow": max(order, 2)}, sample, 1)
    grid = replace(grid, holds_forced=False)
    cuts = _read_cuts(settings["periods"], sample)
    if order == 1 and not n_changing:
        if cuts is not None and len(cuts):
            raise ValueError(
                "periods would be ignored with maxorderint=1, as an effect that changes is a "
                "product with time. Raise maxorderint, or force such a term, as in 'arm*time'."
            )
        cuts = np.empty(0)
    if n_changing:
        if cuts is not None and not len(cuts):
            raise ValueError("force has a product with time, but periods has no cut: give one.")
        grid = replace(
            grid, forced=np.pad(grid.forced, ((0, 0), (0, 1)), constant_values=NO_COLUMN)
        )
    if kind is not None:
        n, degree = grid.most_screened, max(order, 2)
        counts = dict.fromkeys([n, ceil(n * TRIED_SHARE)])
        grid = replace(grid, searches=[Search(kind, n, k, order, degree) for k in counts])
    return HazardProblem(sample, grid, cuts, np.arange(len(grid.forced)) < n_changing)


def read_force(force: Any, design: Design) -> tuple[list[str], int]:
    """Name the forced terms without their factor of time; count those, the first, that had one."""
    texts = forced_texts(force, design)
    if "time" in design.variables:
        return texts, 0
    changing = [TIMES_TIME.sub("", text) for text in texts if TIMES_TIME.search(text)]
    constant = [text for text in texts if not TIMES_TIME.search(text)]
    return changing + constant, len(Forced.read(changing, design).terms)


def _read_cuts(periods: Any, sample: Sample) -> np.ndarray | None:
    if isinstance(periods, str):
        check_choice("periods, if not a list of times,", periods, ("auto",))
        return None
    if periods is None or not np.size(periods):
        return np.empty(0)
    try:
        cuts = np.unique(read_times(periods, sample.time_unit))
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"periods must list the times at which effects may change. {error}"
        ) from None
    if len(cuts) > MOST_CUTS:
        raise ValueError(f"periods has {len(cuts)} cuts, and the limit is {MOST_CUTS}.")
    return cuts


def check_cuts(periods: Any, sample: Sample) -> None:
    """Catch a cut outside the follow-up, as one in the wrong unit is."""
    first, last = sample.outcome.start.min(), sample.outcome.time.max()
    cuts = _read_cuts(periods, sample)
    if cuts is not None and len(outside := cuts[(cuts <= first) | (cuts >= last)]):
        raise ValueError(
            f"periods has a cut at {outside[0]:g}, but follow-up runs from {first:g} to {last:g}. "
            "List only the times between periods, in the unit of the outcome."
        )
