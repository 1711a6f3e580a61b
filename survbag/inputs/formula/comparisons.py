"""Comparisons with text, such as vital == "Dead", checked against the values that a column holds.

R takes any value that is not the one written as FALSE, so a stray spelling or an "Unknown" would
silently become a censored time.
"""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from survbag.inputs import hints, text
from survbag.inputs.columns import Column, Factor, as_factor, as_numbers, is_missing
from survbag.inputs.formula.constants import read_levels
from survbag.inputs.formula.grammar import Node
from survbag.inputs.formula.operators import logic
from survbag.inputs.messages import shorten, show


class Comparer:
    """Compute the ==, != and %in% of one expression, `root`, checking those that involve text.

    The other parameters are as in `Memory` and `Evaluator`.
    """

    def __init__(
        self, root: Node, compared: dict[str, tuple[str, ...]], learning: bool, is_outcome: bool
    ) -> None:
        self.root, self.compared = root, compared
        self.learning, self.is_outcome = learning, is_outcome
        self._unknown: list[tuple[str, Factor]] = []

    def equal(self, node: Node, left: Column, right: Column) -> np.ndarray:
        """Compute ==, which is missing where either side is."""
        first, second = node.args
        if not first.names():
            first, second, left, right = second, first, right, left
        if Factor not in (type(left), type(right)):
            if self.learning:
                self.compared.setdefault(first.text, ())
            return logic("==", as_numbers(left, first.label), as_numbers(right, second.label))
        other = as_factor(right, second.label)
        if second.names():
            factor, unknown = as_factor(left, first.label), np.zeros(len(left), dtype=bool)
        else:
            factor, unknown = self._check(node, first, left, list(other.levels))
        same = factor.recode(other.levels).codes == other.codes
        return np.where(is_missing(factor) | is_missing(other) | unknown, np.nan, same)

    def is_in(self, node: Node, column: Column, values: Node, used: Any) -> np.ndarray:
        """Compute %in%, which R takes as FALSE for a missing value. Only `used` rows matter."""
        listed = read_levels(values)
        wanted = [level for level in listed if level is not None]
        factor, unknown = self._check(node, node.args[0], column, wanted)
        n_missing = np.count_nonzero(is_missing(factor) & used)
        if self.is_outcome and n_missing and None not in listed and "is.na(" not in self.root.text:
            name = node.args[0].text
            warnings.warn(
                f"As in R, {shorten(node.text)} is FALSE where {name} is missing, in {n_missing} "
                f"of the rows. If that is meant, add & !is.na({name}); if not, use == and |.",
                stacklevel=2,
            )
        found = factor.recode(tuple(wanted)).codes >= 0
        return np.where(unknown, np.nan, found | (is_missing(factor) & (None in listed)))

    def describe_unknowns(self, result: Column) -> list[str]:
        """Say where a mark for "unknown" has left the expression's `result` missing."""
        sentences = []
        for name, marks in self._unknown:
            missing = is_missing(result)
            lost = marks[missing if missing.ndim == 1 else missing[:, 0]]
            if n_rows := np.count_nonzero(lost.codes >= 0):
                sentences.append(
                    f"{name!r} holds {show(lost.used_levels())} in {n_rows} of the rows, where "
                    f"{shorten(self.root.text)} is read as missing."
                )
        return sentences

    def _check(
        self, node: Node, operand: Node, column: Column, wanted: list[str]
    ) -> tuple[Factor, np.ndarray]:
        """Check a column that is compared with constants; mark its rows that say "unknown"."""
        factor = as_factor(column, operand.label)
        is_text = isinstance(column, Factor) or bool(text.not_numbers(wanted))
        if self.learning:
            self.compared[operand.text] = _accepted_levels(factor) if is_text else ()
        # A model saved by an older version has no entry, and read every value as it stood.
        if not is_text or operand.text not in self.compared:
            return factor, np.zeros(len(factor), dtype=bool)
        accepted = self.compared[operand.text]
        written = written_values(self.root, operand.text).union(wanted)
        factor = factor.restore(written.union(accepted))
        check = _Check(shorten(node.text), operand.label, factor, wanted, written, self.is_outcome)
        if self.learning:
            check.training_rows()
        else:
            check.new_rows(accepted)
        marks = factor.recode(tuple(_without(check.marks, accepted)))
        self._unknown.append((operand.label, marks))
        return factor, marks.codes >= 0


def written_values(node: Node, operand: str) -> set[str]:
    """Collect all that an expression compares `operand` with. The user has thought of those."""
    written: set[str | None] = set()
    if node.kind == "chain" and node.value[0] in ("==", "!=", "%in%"):
        for side, other in (node.args[:2], node.args[1::-1]):
            is_constant = "%in%" in node.value or other.kind in ("string", "number")
            if side.text == operand and is_constant:
                written.update(read_levels(other))
    inner = (written_values(arg, operand) for arg in node.args)
    return {value for value in written if value is not None}.union(*inner)


def _accepted_levels(factor: Factor) -> tuple[str, ...]:
    """List the levels of training rows that stand for themselves, there and in new rows."""
    if len(factor.levels) > hints.MOST_TEXT_LEVELS:
        # These are identifiers, which a saved model must not carry.
        return tuple(hints.unknown_marks(factor.levels)) if factor.declared else ()
    if factor.declared:
        return factor.levels
    marks = set(hints.unknown_marks(factor.levels))
    return tuple(level for level in factor.used_levels() if level not in marks)


@dataclass(frozen=True)
class _Check:
    """One comparison of a column with constants.

    Attributes
    ----------
    subject, name : str
        What messages call the comparison and the column.
    factor : Factor
        The column.
    wanted : list of str
        The constants.
    written : set of str
        All that the whole expression compares the column with.
    is_outcome : bool
        A comparison that finds nothing is an error in an outcome, and elsewhere a warning.
    """

    subject: str
    name: str
    factor: Factor
    wanted: list[str]
    written: set[str]
    is_outcome: bool

    @cached_property
    def found(self) -> tuple[str, ...]:
        """The column's values."""
        return self.factor.used_levels()

    @cached_property
    def others(self) -> list[str]:
        """The column's values that the expression does not mention."""
        return _without(self.found, self.written)

    @cached_property
    def marks(self) -> list[str]:
        """Those of them that mean "unknown"."""
        marks = set(hints.unknown_marks([*self.others, *self.written]))
        return [level for level in self.others if level in marks]

    def training_rows(self) -> None:
        """Check the rows that a model is fitted on."""
        declared = self.factor.declared
        if self.is_outcome or not declared:
            self._refuse_near_matches(self.others)
        self._report_absent(self.factor.levels if declared else self.found)
        if self.is_outcome and declared and self.marks:
            warnings.warn(
                f"{self.subject} takes the declared level {show(self.marks)} for a known outcome. "
                f"If it is not, make it missing in {self.name!r}; if it is, recode it.",
                stacklevel=2,
            )

    def new_rows(self, accepted: Sequence[str]) -> None:
        """Check new rows. They may lack the value, so long as they are coded as in fitting."""
        unseen = _without(self.others, accepted)
        self._refuse_near_matches(unseen)
        if len(self.others) == len(self.found) and (unseen := _without(unseen, self.marks)):
            self._report_absent(self.factor.levels, f", and fitting did not see {show(unseen)}")

    def _refuse_near_matches(self, levels: Sequence[str]) -> None:
        if near := hints.near_matches(levels, self.wanted):
            raise ValueError(
                f"{self.subject} nearly matches {show(near)}: {self.name!r} holds "
                f"{show(self.found)}. Spell them as the formula does, or list each with %in%."
            )

    def _report_absent(self, offered: Sequence[str], detail: str = "") -> None:
        absent = _without(self.wanted, offered)
        if not absent or not self.found:
            return
        message = (
            f"{self.subject} finds no {show(absent)}: {self.name!r} holds {show(self.found)}"
            f"{detail}. Compare with one of those, or declare the absent one as a category."
        )
        if self.is_outcome and len(_without(offered, self.written)) == len(offered):
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)


def _without(levels: Sequence[str], removed: Collection[str]) -> list[str]:
    spellings = set(map(text.canonical, removed))
    return [level for level in levels if text.canonical(level) not in spellings]
