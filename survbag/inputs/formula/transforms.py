"""The functions that learn from the training rows: splines, poly(), cut() and scale().

Each learns a few numbers once, so that a new row's value does not depend on the rows beside it.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from survbag.inputs.columns import MOST_LEVELS, Column, Factor
from survbag.inputs.formula import splines
from survbag.inputs.formula.constants import ReadColumn, read_levels, read_number, read_numbers
from survbag.inputs.formula.grammar import Node, match_arguments
from survbag.inputs.messages import shorten, show

# Far more than a curve of one variable needs, and few enough to be computed at once.
MOST_KNOTS, MOST_DEGREE = 100, 20
# As in R: cut() widens the range by this share, and tries up to so many digits in its labels.
CUT_MARGIN, MOST_DIGITS = 0.001, 12


class Call:
    """A call's arguments, matched as in R. The first, `x`, is the column."""

    def __init__(self, node: Node, column: ReadColumn) -> None:
        self.node, self.column = node, column
        self.args = match_arguments(node, TRANSFORMS[node.value].arguments, 1)

    def __contains__(self, name: str) -> bool:
        return name in self.args

    def refusal(self, problem: str) -> ValueError:
        """Make the error that names this call."""
        return ValueError(f"Cannot use {shorten(self.node.text)}: {problem}.")

    def numbers(self, name: str) -> np.ndarray:
        """Read knots or breaks, in ascending order."""
        numbers = np.sort(read_numbers(self.args[name], self.column))
        if np.isnan(numbers).any():
            raise self.refusal(f"{name} must not be missing")
        return numbers

    def whole(self, name: str, default: int, low: int, high: int) -> int:
        """Read a whole number."""
        number = read_number(self.args[name]) if name in self else float(default)
        if not (number.is_integer() and low <= number <= high):
            raise self.refusal(f"{name} must be a whole number from {low} to the limit of {high}")
        return int(number)

    def flag(self, name: str, default: bool = False) -> bool:
        """Read TRUE or FALSE."""
        return bool(read_number(self.args[name])) if name in self else default

    def is_number(self, name: str) -> bool:
        """Tell whether an argument that may be a flag was given as something else."""
        return name in self and self.args[name].text not in ("TRUE", "FALSE", "T", "F")


def _learn_knots(call: Call, x: np.ndarray, least_df: int) -> np.ndarray:
    ends = call.numbers("Boundary.knots") if "Boundary.knots" in call else [x.min(), x.max()]
    if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
        raise call.refusal(f"it needs two different boundary knots, and has {show(ends)}")
    if "knots" in call:
        inner = call.numbers("knots")
    elif ((x >= ends[0]) & (x <= ends[1])).any():
        least_df += call.flag("intercept")
        n_inner = call.whole("df", least_df, least_df, MOST_KNOTS) - least_df
        inner = splines.quantile_knots(x, n_inner, *ends)
    else:
        raise call.refusal("no value lies between its boundary knots")
    if len(inner) > MOST_KNOTS:
        raise call.refusal(f"the limit is {MOST_KNOTS} knots")
    if ((inner <= ends[0]) | (inner >= ends[1])).any():
        raise call.refusal(
            f"its knots ({show(inner)}) must lie inside the boundaries ({show(ends)}). "
            "Give other knots"
        )
    return np.array([ends[0], *inner, ends[1]])


def _learn_ns(call: Call, x: np.ndarray) -> np.ndarray:
    return _learn_knots(call, x, 1)


def _ns(call: Call, x: np.ndarray, knots: np.ndarray) -> Column:
    return splines.natural_spline(x, knots, call.flag("intercept"))


def _learn_bs(call: Call, x: np.ndarray) -> np.ndarray:
    return _learn_knots(call, x, _degree(call, splines.CUBIC))


def _bs(call: Call, x: np.ndarray, knots: np.ndarray) -> Column:
    values = splines.b_spline(x, knots, _degree(call, splines.CUBIC))
    return values if call.flag("intercept") else values[:, 1:]


def _degree(call: Call, default: int) -> int:
    return call.whole("degree", default, 1, MOST_DEGREE)


def _learn_rcs(call: Call, x: np.ndarray) -> np.ndarray:
    if "parms" in call and len(given := call.numbers("parms")) != 1:
        knots = np.unique(given)
    else:
        knots = splines.harrell_knots(x, call.whole("parms", 5, 3, MOST_KNOTS))
    if not 3 <= len(knots) <= MOST_KNOTS or np.isinf(knots).any():
        raise call.refusal(
            f"it needs 3 to {MOST_KNOTS} different, finite knots, and has {show(knots) or 'none'}. "
            "List them, as in rcs(x, c(1, 2, 5)), or use the plain column"
        )
    return knots


def _rcs(call: Call, x: np.ndarray, knots: np.ndarray) -> Column:
    return splines.restricted_cubic(x, knots)


def _learn_poly(call: Call, x: np.ndarray) -> np.ndarray:
    if call.flag("raw"):
        return np.empty(0)
    if _degree(call, 1) >= (n_values := len(np.unique(x))):
        raise call.refusal(f"the degree must be less than the {n_values} different values")
    return splines.recurrence(x, _degree(call, 1))


def _poly(call: Call, x: np.ndarray, steps: np.ndarray) -> Column:
    if call.flag("raw"):
        return x[:, None] ** np.arange(1, _degree(call, 1) + 1)
    return splines.orthogonal_polynomial(x, steps)


def _learn_scale(call: Call, x: np.ndarray) -> np.ndarray:
    centre, spread = x.mean() if call.flag("center", True) else 0.0, 1.0
    if call.is_number("center"):
        centre = read_number(call.args["center"])
    if call.is_number("scale"):
        spread = read_number(call.args["scale"])
    elif call.flag("scale", True):
        spread = np.sqrt(((x - centre) ** 2).sum() / max(len(x) - 1, 1))
    if not 0 < abs(spread) < np.inf:
        raise call.refusal(f"it would divide by {spread:g}. Leave out a constant column")
    return np.array([centre, spread])


def _scale(call: Call, x: np.ndarray, learnt: np.ndarray) -> Column:
    return (x - learnt[0]) / learnt[1]


def _learn_cut(call: Call, x: np.ndarray) -> np.ndarray:
    if "breaks" not in call:
        raise call.refusal("it needs breaks")
    breaks = call.numbers("breaks")
    if len(breaks) == 1:
        breaks = np.linspace(x.min(), x.max(), call.whole("breaks", 2, 2, MOST_LEVELS) + 1)
        breaks[[0, -1]] += np.ptp(x) * np.array([-CUT_MARGIN, CUT_MARGIN])
    if len(breaks) < 2 or len(np.unique(breaks)) < len(breaks):
        raise call.refusal(f"its breaks must all differ, and are {show(breaks) or 'none'}")
    return breaks


def _cut(call: Call, x: np.ndarray, breaks: np.ndarray) -> Column:
    right, closed = call.flag("right", True), call.flag("include.lowest")
    codes = breaks.searchsorted(x, "left" if right else "right") - 1
    if closed:
        codes[x == breaks[0]], codes[x == breaks[-1]] = 0, len(breaks) - 2
    codes[codes == len(breaks) - 1] = -1
    if (outside := (codes < 0) & ~np.isnan(x)).any():
        warnings.warn(
            f"As in R, {shorten(call.node.text)} is missing for values outside its intervals: "
            f"{show(np.unique(x[outside]))}. End the breaks with -Inf and Inf to keep them.",
            stacklevel=2,
        )
    if "labels" not in call:
        digits = call.whole("dig.lab", 3, 1, MOST_DIGITS)
        labels: list = _intervals(breaks, right, closed, digits)
    elif call.is_number("labels") or call.flag("labels"):
        labels = read_levels(call.args["labels"])
    else:
        return np.where(codes < 0, np.nan, codes + 1)
    if None in labels or not len(set(labels)) == len(labels) == len(breaks) - 1:
        raise call.refusal(f"it needs one distinct label for each of {len(breaks) - 1} intervals")
    return Factor(codes, tuple(labels), declared=True)


def _intervals(breaks: np.ndarray, right: bool, closed: bool, least_digits: int) -> list[str]:
    """Write intervals as R does, with the fewest digits that tell the breaks apart."""
    for digits in range(least_digits, MOST_DIGITS + 1):
        ends = [f"{end + 0.0:.{digits}g}".replace("inf", "Inf") for end in breaks]
        if len(set(ends)) == len(ends):
            break
    if (ends[0], ends[-1]) == ("-Inf", "Inf"):
        ends[-1] = " Inf"
    opening, closing = ([mark] * (len(ends) - 1) for mark in ("(]" if right else "[)"))
    if closed:
        opening[0], closing[-1] = "[", "]"
    return [f"{opening[i]}{ends[i]},{ends[i + 1]}{closing[i]}" for i in range(len(ends) - 1)]


class Transform(NamedTuple):
    """A function's arguments, how it learns from the values present, and how it is applied."""

    arguments: tuple[str, ...]
    learn: Callable[[Call, np.ndarray], np.ndarray]
    apply: Callable[[Call, np.ndarray, np.ndarray], Column]


TRANSFORMS = {
    "ns": Transform(("x", "df", "knots", "intercept", "Boundary.knots"), _learn_ns, _ns),
    "bs": Transform(("x", "df", "knots", "degree", "intercept", "Boundary.knots"), _learn_bs, _bs),
    "rcs": Transform(("x", "parms"), _learn_rcs, _rcs),
    "poly": Transform(("x", "degree", "raw"), _learn_poly, _poly),
    "scale": Transform(("x", "center", "scale"), _learn_scale, _scale),
    "cut": Transform(
        ("x", "breaks", "labels", "include.lowest", "right", "dig.lab", "ordered_result"),
        _learn_cut,
        _cut,
    ),
}


def learnt_columns(node: Node, x: np.ndarray, constants: Sequence[float] | np.ndarray) -> Any:
    """Apply a call to any values `x`, with the `constants` that it learnt."""
    return TRANSFORMS[node.value].apply(Call(node, np.asarray), x, np.array(constants))


def is_basis(node: Node) -> bool:
    """Tell whether an expression gives a matrix, and so can only be a term."""
    return node.kind == "call" and node.value in ("ns", "bs", "rcs", "poly")


def column_suffixes(node: Node, n_columns: int) -> tuple[str, ...]:
    """List what R adds to a basis's text to name each of its columns."""
    if node.value == "rcs":
        name = next(iter(node.names()), "")
        return tuple(name + "'" * primes for primes in range(n_columns))
    return tuple(map(str, range(1, n_columns + 1))) if n_columns > 1 else ("",)
