"""Comparisons with text, such as vital == "Dead", checked against the values that a column holds.

R takes any value that is not the one written as FALSE, so a stray spelling or an "Unknown" would
silently become a censored time.
"""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survbag.inputs import hints, text
from survbag.inputs.columns import Factor
from survbag.inputs.formula.constants import read_levels
from survbag.inputs.formula.grammar import Node
from survbag.inputs.messages import show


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


def accepted_levels(factor: Factor) -> tuple[str, ...]:
    """List the levels of training rows that stand for themselves, there and in new rows."""
    if factor.declared:
        return factor.levels
    marks = hints.unknown_marks(factor.levels)
    return tuple(level for level in factor.used_levels() if level not in marks)


@dataclass(frozen=True)
class Comparison:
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

    def check_training(self) -> None:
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

    def check_new(self, accepted: Sequence[str]) -> None:
        """Check new rows. They may lack the value, so long as they are coded as in fitting."""
        unseen = _without(self.others, accepted)
        self._refuse_near_matches(unseen)
        if len(self.others) == len(self.found) and (unseen := _without(unseen, self.marks)):
            self._report_absent(self.factor.levels, f", and fitting did not see {show(unseen)}")

    def unknown(self, accepted: Sequence[str]) -> Factor:
        """Keep only the values that are to be read as missing."""
        return self.factor.recode(tuple(_without(self.marks, accepted)))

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


def same_level(left: Factor, right: Factor) -> np.ndarray:
    """Compute R's ==, which is missing where either side is."""
    same = left.recode(right.levels).codes == right.codes
    return np.where((left.codes < 0) | (right.codes < 0), np.nan, same)


def is_listed(factor: Factor, listed: Sequence[str | None]) -> np.ndarray:
    """Compute R's %in%, which is never missing."""
    found = factor.recode(tuple(level for level in listed if level is not None)).codes >= 0
    return (found | ((factor.codes < 0) & (None in listed))).astype(float)
