"""The columns and expressions that a design reads, with the levels of its factors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.inputs.columns import Column, Factor, as_covariate, as_numbers, level_codes
from survbag.inputs.formula.algebra import Atom
from survbag.inputs.formula.expressions import Evaluator
from survbag.inputs.formula.grammar import Node, parse_expression
from survbag.inputs.messages import shorten, show_rows
from survbag.inputs.table import Table

FACTOR_CALLS = ("factor", "as.factor", "relevel", "strata")


@dataclass(frozen=True)
class Atoms:
    """What to read from a table, one matrix column each.

    Attributes
    ----------
    names : tuple of str
        A column's name, or an expression's text.
    computed : tuple of int
        The positions of the expressions.
    levels : dict
        The levels of each factor, by name.
    numbered : dict
        The levels that calls such as as.numeric() count through, by the call's text.
    """

    names: tuple[str, ...]
    computed: tuple[int, ...]
    levels: dict[str, tuple[str, ...]]
    numbered: dict[str, tuple[str, ...]]

    @classmethod
    def learn(cls, atoms: Sequence[Atom], table: Table) -> tuple[Self, np.ndarray]:
        """Decide which atoms are factors, and read the training rows."""
        names = tuple(atom if isinstance(atom, str) else atom.text for atom in atoms)
        nodes = {position: atom for position, atom in enumerate(atoms) if isinstance(atom, Node)}
        self = cls(names, tuple(nodes), {}, {})

        def decide(position: int, column: Column) -> np.ndarray:
            name = names[position]
            if position not in nodes or nodes[position].value not in FACTOR_CALLS:
                column = as_covariate(column, name)
            if isinstance(column, Factor) and (levels := column.used_levels()):
                self.levels[name] = levels
            return self._code(position, column)

        return self, self._read(Evaluator(table, self.numbered, learning=True), decide)

    def read(self, table: Table) -> np.ndarray:
        """Read new rows, with factors as level codes."""
        return self._read(Evaluator(table, self.numbered, learning=False), self._code)

    def _code(self, position: int, column: Column) -> np.ndarray:
        name = self.names[position]
        if name in self.levels:
            return level_codes(column, self.levels[name], name)
        return as_numbers(column, name)

    def _read(self, evaluator: Evaluator, code: Callable[[int, Column], np.ndarray]) -> np.ndarray:
        table, names = evaluator.table, self.names
        at_once = np.ones(len(names), dtype=bool)
        at_once[list(self.computed)] = False
        if self.levels:
            at_once &= [name not in self.levels for name in names]
        plain = names if at_once.all() else [names[i] for i in np.flatnonzero(at_once)]
        at_once[np.flatnonzero(at_once)], matrix = table.numbers(plain)
        if not at_once.all():
            numbers, matrix = matrix, np.empty((len(table), len(names)))
            matrix[:, at_once] = numbers
            computed = set(self.computed)
            for position in np.flatnonzero(~at_once).tolist():
                if position in computed:
                    column = evaluator.column(parse_expression(names[position]))
                else:
                    column = table.column(names[position])
                matrix[:, position] = code(position, column)
        if (infinite := np.isinf(matrix)).any():
            first = infinite.any(axis=0).argmax()
            raise ValueError(
                f"{shorten(names[first])!r} is infinite in "
                f"{show_rows(infinite[:, first], table.index)}. Make it finite or missing there."
            )
        return matrix
