"""R's algebra of terms: what `+`, `-`, `:`, `*`, `^` and `.` make of a formula's right side."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

from survbag.inputs.formula.grammar import Node
from survbag.inputs.messages import shorten

MOST_PRODUCTS = 100_000
MOST_STEPS = 2_000_000

Atom = str | Node  # a column's name, or an expression
Term = tuple[int, ...]  # the atoms that it multiplies


def expand_terms(right: Node, dot: Sequence[str]) -> tuple[list[Atom], list[Term]]:
    """List the atoms as first mentioned, and the terms in R's order, main effects first."""
    algebra = _Algebra(dot)
    terms = sorted(algebra.expand(right), key=len)
    return list(algebra.atoms.values()), terms


class _Algebra:
    """Sets of terms are dicts, which keep their order."""

    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.atoms: dict[int, Atom] = {}
        self.numbers: dict[str | tuple[str], int] = {}
        self.products = self.steps = 0

    def expand(self, node: Node) -> dict[Term, None]:
        terms = self._expand(node)
        self.steps += len(terms)
        if self.steps > MOST_STEPS:
            raise ValueError(f"The formula lists too many terms; the limit is {MOST_STEPS}.")
        return terms

    def _expand(self, node: Node) -> dict[Term, None]:
        if node.kind == "dot":
            return dict.fromkeys(map(self._term, self.dot))
        if node.kind == "name":
            return {self._term(node.value): None}
        if node.kind == "group":
            return self.expand(node.args[0])
        if node.kind == "number" and node.value == 1:
            return {}
        if node.text in ("0", "-1"):
            raise _no_intercept()
        if node.kind == "unary" and node.value != "!":
            terms = self.expand(node.args[0])
            return terms if node.value == "+" else {}
        if node.kind in ("number", "string"):
            raise ValueError(
                f"{shorten(node.text)} is not a term. Write arithmetic inside I(), "
                "and a column's name between backticks."
            )
        if node.kind == "chain" and node.value[0] == "^":
            return self._power(node)
        if node.kind == "chain" and node.value[0] in ("+", "-", "*", "/", ":", "|"):
            return self._chain(node)
        return {self._term(node): None}

    def _term(self, atom: Atom) -> Term:
        key = atom if isinstance(atom, str) else (atom.text,)
        number = self.numbers.setdefault(key, len(self.numbers))
        self.atoms[number] = atom
        return (number,)

    def _chain(self, node: Node) -> dict[Term, None]:
        terms = self.expand(node.args[0])
        for operator, arg in zip(node.value, node.args[1:], strict=True):
            if operator in "/|":
                raise ValueError(
                    f"Nested and random effects are not supported ({shorten(node.text)}). "
                    f"For the value of a {operator} b, write I(a {operator} b)."
                )
            if operator == "-" and arg.text == "1":
                raise _no_intercept()
            other = self.expand(arg)
            if operator == "+":
                terms |= other
            elif operator == "-":
                for term in other:
                    terms.pop(term, None)
            elif operator == ":":
                terms = self._cross(terms, other)
            else:
                terms |= other | self._cross(terms, other)
        return terms

    def _power(self, node: Node) -> dict[Term, None]:
        base, power = node.args
        if power.kind != "number" or power.value < 1 or not power.value.is_integer():
            raise ValueError(
                f"In {shorten(node.text)}, ^ crosses terms and needs a whole number from 1. "
                "Write a power inside I()."
            )
        terms = first = self.expand(base)
        if len(first) == 1 and base.kind != "dot":
            warnings.warn(
                f"As in R, {node.text} is just {base.text}. For the power, write I({node.text}).",
                stacklevel=2,
            )
        for _ in range(min(int(power.value), len(first)) - 1):
            terms = self._cross(first, terms)
        return terms

    def _cross(self, left: dict[Term, None], right: dict[Term, None]) -> dict[Term, None]:
        self.products += len(left) * len(right) * max(1, max(map(len, left), default=0) // 4)
        if self.products > MOST_PRODUCTS:
            raise ValueError(
                f"The formula has too many interactions; the limit is {MOST_PRODUCTS} products of "
                "terms. List main effects: D/S/A and the trees find interactions themselves."
            )
        return {tuple(sorted({*a, *b})): None for a in left for b in right}


def _no_intercept() -> ValueError:
    return ValueError("Models without an intercept are not supported: remove the 0 or -1.")


def first_levels(terms: Sequence[Term], factors: set[int]) -> list[tuple[int, ...]]:
    """Give the first level that has a column, for each atom of each term.

    As in R, a factor loses its reference level only if an earlier term holds the rest of the term.
    """
    holders: defaultdict[int, set[int]] = defaultdict(set)

    def is_spanned(rest: list[int]) -> bool:
        return not rest or bool(set.intersection(*(holders[atom] for atom in rest)))

    firsts = []
    for position, term in enumerate(terms):
        firsts.append(
            tuple(int(a in factors and is_spanned([b for b in term if b != a])) for a in term)
        )
        for atom in term:
            holders[atom].add(position)
    return firsts
