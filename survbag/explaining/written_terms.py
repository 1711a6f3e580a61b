"""A formula's terms as arithmetic, with all that they learnt from the training rows spelt out."""

import re
from itertools import pairwise

import numpy as np

from survbag.explaining import r_code as r
from survbag.inputs.columns import Factor
from survbag.inputs.design import Design
from survbag.inputs.formula.grammar import Node, match_arguments, parse_expression
from survbag.inputs.formula.splines import CUBIC
from survbag.inputs.formula.transforms import MOST_DEGREE, Call, is_basis, learnt_columns
from survbag.inputs.lines import IS_MISSING

# A spline's columns are of size 1, so a piece that never reaches this is rounding.
NEGLIGIBLE = 1e-11
# The levels that R may write with an exponent.
SHORTENED = re.compile(r"-?(\d+0{5}|0\.000\d+)")


class WrittenTerms:
    """Writes columns in terms of the data's own, and collects the `definitions` that they use."""

    def __init__(self, design: Design, digits: int) -> None:
        self.design, self.atoms, self.digits = design, design.atoms, digits
        self.computed, self.definitions = set(design.atoms.computed), list[str]()
        self._bases: dict[str, list[str]] = {}
        self._prefixes: dict[str, str] = {}
        self._counts: dict[str, int] = {}

    def options(self) -> list[str]:
        """List the lines that must set R's options first."""
        levels = (level for own in self.atoms.levels.values() for level in own)
        note = "so that R compares a code such as 100000 in full, and not as 1e+05"
        return [f"options(scipen = 99)  # {note}"] * any(map(SHORTENED.fullmatch, levels))

    def new_name(self, letter: str) -> str:
        """Make a numbered name that hides none of the data's columns."""
        if letter not in self._prefixes:
            stems, prefix = {name.rstrip("0123456789") for name in self.design.inputs}, letter
            while prefix in stems:
                prefix += letter
            self._prefixes[letter] = prefix
        self._counts[letter] = self._counts.get(letter, 0) + 1
        return f"{self._prefixes[letter]}{self._counts[letter]}"

    def line(self, feature: int, level: int) -> str:
        """Write a feature, or the indicator of one of its levels or of its being missing."""
        n_main = len(self.design.features) - len(self.design.products)
        parts = [(feature, level)] if feature < n_main else self.design.products[feature - n_main]
        texts = [self.atom(atom) if code < 0 else self._is(atom, code) for atom, code in parts]
        text = texts[0] if len(texts) == 1 else " * ".join(map(_operand, texts))
        return f"is.na({text})" if level == IS_MISSING else text

    def atom(self, position: int) -> str:
        """Write a column of the data, an expression, or one column of a spline."""
        text = self.atoms.names[position]
        if position not in self.computed:
            return r.name(text)
        if not is_basis(node := parse_expression(text)):
            return self._expression(node)
        if text not in self._bases:
            self._bases[text] = self._define_basis(node)
        return self._bases[text][self.atoms.part(position)]

    def _is(self, atom: int, code: int) -> str:
        level = self.atoms.levels[self.atoms.names[atom]][code]
        return f"{_operand(self.atom(atom))} == {r.quoted(level)}"

    def _expression(self, node: Node) -> str:
        if node.kind in ("name", "string"):
            return r.name(node.value) if node.kind == "name" else r.quoted(node.value)
        if node.kind == "number":
            return {"T": "TRUE", "F": "FALSE"}.get(node.text, node.text)
        if node.kind == "call":
            return self._call(node)
        if node.kind in ("group", "keyword"):
            inner = self._expression(node.args[0])
            return f"({inner})" if node.kind == "group" else f"{node.value} = {inner}"
        # Dropping I() must not change the order of operations.
        first, *rest = (
            _operand(self._expression(arg)) if arg.kind == "call" else self._expression(arg)
            for arg in node.args
        )
        if node.kind == "unary":
            return node.value + first
        return first + "".join(f" {sign} {arg}" for sign, arg in zip(node.value, rest, strict=True))

    def _call(self, node: Node) -> str:
        """Write a call so that a row's value does not depend on the other rows."""
        name, levels = node.value, self.atoms.numbered.get(node.text)
        if name in ("scale", "cut"):
            return self._learnt(node)
        args = [self._expression(arg) for arg in node.args]
        if name == "relevel":
            return self._expression(match_arguments(node, ("x", "ref"), 2)["x"])
        if name in ("I", "offset", "factor", "as.factor", "strata") and len(args) == 1:
            return args[0].removeprefix("x = ")
        if name == "strata":
            missing = " | ".join(f"is.na({arg})" for arg in args)
            return f'ifelse({missing}, NA, paste({", ".join(args)}, sep = ", "))'
        if levels is None:
            return f"{name}({', '.join(args)})"
        listed = r.vector(map(r.quoted, levels))
        if name == "factor":
            return f"factor({', '.join(args)}, levels = {listed})"
        return f"match({args[0]}, {listed})"

    def _learnt(self, node: Node) -> str:
        call, constants = Call(node, np.asarray), self.atoms.constants[node.text]
        x = self._expression(call.args["x"])
        if node.value == "scale":
            centre = r.number(constants[0], self.digits, abs(constants[1]))
            return f"({r.minus(_operand(x), centre)}) / {r.number(constants[1], self.digits)}"
        cut = learnt_columns(node, np.empty(0), constants)
        labels = r.vector(map(r.quoted, cut.levels)) if isinstance(cut, Factor) else "FALSE"
        right, lowest = (
            str(flag).upper() for flag in (call.flag("right", True), call.flag("include.lowest"))
        )
        breaks = r.vector(map(_exact, constants))
        return f"cut({x}, {breaks}, {labels}, include.lowest = {lowest}, right = {right})"

    def _define_basis(self, node: Node) -> list[str]:
        constants = np.array(self.atoms.constants[node.text])
        call, n_columns = Call(node, np.asarray), len(self.atoms.suffixes[node.text])
        x, title = _operand(self._expression(call.args["x"])), f"The columns of {node.text}"
        if not len(constants):
            return [x, *(f"{x}^{power}" for power in range(2, n_columns + 1))]
        if node.value != "poly":
            knots = ", ".join(r.number(knot, self.digits) for knot in constants)
            title += f", whose knots, with those at the ends, are {knots}"
        self.definitions.append(r.comment(f"{title}."))
        if node.value == "rcs":
            sums = _restricted_cubes(x, constants, self.digits)
        else:
            sums = _truncated_powers(call, x, constants, self.digits)
        names = [self.new_name("b") for _ in sums]
        self.definitions += map(r.assign_sum, names, sums)
        return [x, *names] if node.value == "rcs" else names


def _restricted_cubes(x: str, knots: np.ndarray, digits: int) -> list[list[tuple[str, str, str]]]:
    """Write Harrell's columns, with their weights as ratios so that the cubes cancel."""
    k = [r.number(knot, digits, np.diff(knots).min()) for knot in knots]
    cubes = [f"pmax({r.minus(x, knot)}, 0)^3" for knot in k]
    last = f"({r.minus(k[-1], k[-2])})"
    return [
        [
            (
                "",
                f"({cube} -\n  {cubes[-2]} * ({r.minus(k[-1], knot)}) / {last} +\n  "
                f"{cubes[-1]} * ({r.minus(k[-2], knot)}) / {last}) / ({r.minus(k[-1], k[0])})^2",
                "",
            )
        ]
        for knot, cube in zip(k[:-2], cubes, strict=False)
    ]


def _truncated_powers(
    call: Call, x: str, constants: np.ndarray, digits: int
) -> list[list[tuple[str, str, str]]]:
    """Write the columns of ns(), bs() or poly() as sums of powers, found by interpolation."""
    kind, knots = call.node.value, constants
    if kind == "poly":
        degree = len(constants) // 2
        knots = constants[0] + constants[degree + 1] * np.array([-2.0, 2.0])
    else:
        degree = call.whole("degree", CUBIC, 1, MOST_DEGREE)
    low, high = knots[0], knots[-1]
    origin = constants[0]
    inner, repeats = np.unique_counts(knots[1:-1])
    bends = [
        (knot, degree - lost)
        for knot, count in zip(inner, repeats, strict=True)
        for lost in range(min(count, degree + 1))
    ]
    edges = np.r_[low, inner, high]
    # A natural spline is straight beyond its ends, so the powers stop there.
    edges = np.r_[2 * low - high, edges, 2 * high - low] if kind == "ns" else edges
    grid = np.concatenate([np.linspace(*span, degree + 4)[1:-1] for span in pairwise(edges)])
    held = grid.clip(low, high)
    pieces = [(held - origin) ** power for power in range(degree + 1)]
    pieces += [(held >= knot) * (held - knot) ** power for knot, power in bends]
    pieces += [np.minimum(grid - low, 0), np.maximum(grid - high, 0)] if kind == "ns" else []
    size = np.abs(pieces).max(axis=1)
    columns = learnt_columns(call.node, grid, constants)
    coef = np.linalg.lstsq(np.transpose(pieces) / size, columns, rcond=0)[0]
    # Pieces far larger than their sum cancel, and need that many more digits.
    digits += int(np.ceil(np.log10(max(np.abs(coef).max() / np.abs(columns).max(), 1))))

    def at(knot: float) -> str:
        return r.number(knot, digits, high - low)

    u = f"pmin(pmax({x}, {at(low)}), {at(high)})" if kind == "ns" else x
    texts = ["", *(_power(f"({r.minus(u, at(origin))})", power) for power in range(1, degree + 1))]
    texts += [
        _power(f"pmax({r.minus(u, at(knot))}, 0)", power) if power else f"({u} >= {_exact(knot)})"
        for knot, power in bends
    ]
    texts += [f"pmin({r.minus(x, at(low))}, 0)", f"pmax({r.minus(x, at(high))}, 0)"]
    return [
        [
            (r.number(own[i] / size[i], digits), texts[i], "")
            for i in np.flatnonzero(np.abs(own) > NEGLIGIBLE * np.abs(own).max())
        ]
        for own in coef.T
    ]


def _power(base: str, power: int) -> str:
    return base if power == 1 else f"{base}^{power}"


def _exact(value: float) -> str:
    """Keep every digit of a threshold, as a value may lie on it."""
    return repr(float(value)).removesuffix(".0") if np.isfinite(value) else r.number(value, 1)


def _operand(text: str) -> str:
    """Put brackets round an expression, unless it is a name, a call or in brackets already."""
    depth, mark, escaped = 0, "", False
    for char in text:
        if mark:
            mark, escaped = (
                "" if char == mark and not escaped else mark,
                char == "\\" and not escaped,
            )
        elif char in '"`':
            mark = char
        elif char in "()":
            depth += 1 if char == "(" else -1
        elif not depth and char in " -+!^":
            return f"({text})"
    return text
