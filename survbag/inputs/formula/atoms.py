"""The columns and expressions that a design reads, with the levels of its factors."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np

from survbag.inputs import hints
from survbag.inputs.columns import Column, Factor, as_covariate, as_numbers, level_codes
from survbag.inputs.formula.algebra import Atom
from survbag.inputs.formula.expressions import Evaluator
from survbag.inputs.formula.grammar import Node, parse_expression
from survbag.inputs.formula.memory import Memory
from survbag.inputs.formula.transforms import column_suffixes, is_basis
from survbag.inputs.messages import shorten, show_rows
from survbag.inputs.table import Table

FACTOR_CALLS = ("factor", "as.factor", "relevel", "strata", "cut")


@dataclass(frozen=True)
class Atoms:
    """What to read from a table, one matrix column each.

    Attributes
    ----------
    names : tuple of str
        A column's name, or an expression's text. A basis such as ns(age, 3) stands once for each
        of its columns, in a run.
    computed : tuple of int
        The positions of the expressions.
    levels : dict
        The levels of each factor, by name.
    numbered : dict
        The levels that calls such as as.numeric() count through, by the call's text.
    constants : dict
        What a call learnt, by its text: knots with the boundaries at the ends, breaks, scale()'s
        centre and divisor, or poly()'s recurrence.
    compared : dict
        The training levels of what is compared with text, by its own text; none for numbers.
    suffixes : dict
        What names each column of a basis, by its text.
    """

    names: tuple[str, ...]
    computed: tuple[int, ...]
    levels: dict[str, tuple[str, ...]]
    numbered: dict[str, tuple[str, ...]]
    constants: dict[str, tuple[float, ...]] = field(default_factory=dict)
    compared: dict[str, tuple[str, ...]] = field(default_factory=dict)
    suffixes: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def learn(cls, atoms: Sequence[Atom], table: Table) -> tuple[Self, np.ndarray, list[int]]:
        """Decide which atoms are factors and read the training rows; count each atom's columns."""
        names = tuple(atom if isinstance(atom, str) else atom.text for atom in atoms)
        nodes = {position: atom for position, atom in enumerate(atoms) if isinstance(atom, Node)}
        self, widths = cls(names, tuple(nodes), {}, {}), [1] * len(names)
        evaluator = Evaluator(table, self._own_memory(), learning=True)
        bases = {i: node for i, node in nodes.items() if is_basis(node)}
        for position, node in bases.items():
            widths[position] = as_numbers(evaluator.column(node), node.text).shape[1]
            self.suffixes[node.text] = column_suffixes(node, widths[position])
        evaluator.unknowns.clear()  # the bases are read again below
        if bases:
            owner = np.repeat(np.arange(len(names)), widths).tolist()
            computed = tuple(position for position, atom in enumerate(owner) if atom in nodes)
            self = replace(self, names=tuple(names[atom] for atom in owner), computed=computed)
        return self, self._read(evaluator, np.ones(len(self.names), dtype=bool)), widths

    def read(self, table: Table, wanted: np.ndarray | None = None) -> np.ndarray:
        """Read new rows, with factors as level codes. Atoms outside the mask `wanted` are NaN."""
        wanted = np.ones(len(self.names), dtype=bool) if wanted is None else wanted
        return self._read(Evaluator(table, self._own_memory(), learning=False), wanted)

    def memory(self) -> Memory:
        """Copy what the expressions have learnt."""
        return Memory(dict(self.numbered), dict(self.constants), dict(self.compared))

    def remember(self, memory: Memory) -> Self:
        """Add what other expressions, such as the outcome's, have learnt."""
        merged = {name: kept | getattr(self, name) for name, kept in vars(memory).items()}
        return replace(self, **merged)

    def inputs(self, positions: Collection[int]) -> list[str]:
        """List the columns of the data that these atoms read."""
        computed = set(self.computed)
        mentioned = (
            parse_expression(self.names[i]).names() if i in computed else [self.names[i]]
            for i in positions
        )
        return list(dict.fromkeys(name for names in mentioned for name in names))

    def part(self, position: int) -> int:
        """Tell which column of its basis an atom is, from 0; -1 if it belongs to none."""
        name = self.names[position]
        if name not in self.suffixes or position not in self.computed:
            return -1
        return position - self.names.index(name)

    def label(self, position: int) -> str:
        """Name an atom as R names its column."""
        name, part = self.names[position], self.part(position)
        return name if part < 0 else name + self.suffixes[name][part]

    def _own_memory(self) -> Memory:
        return Memory(self.numbered, self.constants, self.compared)

    def _is_plain(self) -> np.ndarray:
        """Mark the atoms that are columns of the data and not known to be factors."""
        plain = np.ones(len(self.names), dtype=bool)
        plain[list(self.computed)] = False
        if self.levels:
            plain &= [name not in self.levels for name in self.names]
        return plain

    def _code(self, name: str, column: Column, node: Node | None, learning: bool) -> np.ndarray:
        if learning and (node is None or node.value not in FACTOR_CALLS):
            column = as_covariate(column, name)
        if learning and isinstance(column, Factor) and (levels := column.used_levels()):
            self.levels[name] = levels
        if name in self.levels:
            return level_codes(column, self.levels[name], name)
        return as_numbers(column, name)

    def _read(self, evaluator: Evaluator, wanted: np.ndarray) -> np.ndarray:
        table, names = evaluator.table, self.names
        at_once = wanted & self._is_plain()
        plain = names if at_once.all() else list(compress(names, at_once))
        at_once[np.flatnonzero(at_once)], matrix = table.numbers(plain)
        if not at_once.all():
            numbers, matrix = matrix, np.full((len(table), len(names)), np.nan)
            matrix[:, at_once] = numbers
            self._read_singly(evaluator, np.flatnonzero(wanted & ~at_once).tolist(), matrix)
        if (infinite := np.isinf(matrix)).any():
            first = infinite.any(axis=0).argmax()
            raise ValueError(
                f"{shorten(names[first])!r} is infinite in "
                f"{show_rows(infinite[:, first], table.index)}. Make it finite or missing there."
            )
        evaluator.warn_of_unknowns()
        self._warn_of_codes(table, matrix, wanted)
        return matrix

    def _read_singly(self, evaluator: Evaluator, positions: list[int], out: np.ndarray) -> None:
        computed, results = set(self.computed), {}
        for position in positions:
            name = self.names[position]
            if position not in computed:
                column = evaluator.table.column(name)
                out[:, position] = self._code(name, column, None, evaluator.learning)
                continue
            if name not in results:
                node = parse_expression(name)
                results[name] = self._code(name, evaluator.column(node), node, evaluator.learning)
            part = self.part(position)
            out[:, position] = results[name] if part < 0 else results[name][:, part]

    def _warn_of_codes(self, table: Table, matrix: np.ndarray, wanted: np.ndarray) -> None:
        """Look for codes such as 999 in the data's own numbers, whatever is computed from them."""
        plain = self._is_plain()
        hints.warn_of_codes(matrix, self.names, plain)
        nodes = (parse_expression(self.names[i]) for i in self.computed if wanted[i])
        if inner := {name for node in nodes for name in _measured(node)}:
            names = sorted(inner.difference(compress(self.names, plain & wanted)))
            numeric, numbers = table.numbers(names)
            hints.warn_of_codes(numbers, list(compress(names, numeric)))


def _measured(node: Node) -> list[str]:
    """List the columns that an expression takes as amounts, not as labels to sort or look for."""
    if node.kind == "name":
        return [node.value]
    if node.kind == "call" and node.value in ("factor", "as.factor", "strata", "ifelse", "is.na"):
        return []
    if node.kind == "chain" and node.value[0] in ("==", "!=", "%in%"):
        return []
    return [name for arg in node.args for name in _measured(arg)]
