"""What the values of a status mean: censored, an event, or one of several causes."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Literal, Self

import numpy as np

from survbag.inputs import text
from survbag.inputs.columns import Column, Factor, as_factor, as_numbers, level_codes
from survbag.inputs.hints import UNKNOWN
from survbag.inputs.messages import shorten, show

# Each cause has a model of its own. More values than this are times or identifiers.
MOST_CAUSES = 20
MEANS_CENSORED = re.compile(
    r"(?i)\(?(?:0|false|no|none|no[ _-]?event|event[ _-]?free|alive|living"
    r"|(?:right[ _-]?)?cens(?:or(?:ed|ing)?)?)\)?"
)
# How a formula made a factor of the status: by factor(x), or by naming its first level.
Declared = Literal["", "factor", "levels"]


@dataclass(frozen=True)
class Coding:
    """How a status is read: as two numbers, or by its labels."""

    # The number of an event, where one less is censored; None if there are `labels`.
    event_code: int | None = None
    # 0 for a label that means censored, and otherwise its cause's code, from 1.
    labels: dict[str, int] = field(default_factory=dict)

    @property
    def events(self) -> tuple[str, ...]:
        """The labels of the events, by their codes."""
        return tuple(sorted(filter(self.labels.get, self.labels), key=self.labels.__getitem__))

    @property
    def causes(self) -> tuple[str, ...]:
        """The labels of the events, if they compete."""
        return self.events if len(self.events) > 1 else ()

    @classmethod
    def learn(
        cls, status: Column, name: str, censored: Sequence[str] = (), declared: Declared = ""
    ) -> Self:
        """Decide the coding from all of a status's values."""
        if censored:
            return cls._of_labels(as_factor(status, name), name, censored)
        if isinstance(status, Factor):
            levels = status.levels
            if declared and len(levels) > 1:
                _check_first_level(levels, name, declared)
                return cls._of_labels(status, name, levels[:1])
            is_labelled = len(status.used_levels()) > 2 or text.not_numbers(levels)
            if status.declared and is_labelled and MEANS_CENSORED.fullmatch(levels[0]):
                return cls._of_labels(status, name, levels[:1])
            _refuse_text(status.used_levels(), name)
        self = cls(2 if (as_numbers(status, name) == 2).any() else 1)
        self._check_numbers(as_numbers(status, name), name, "0/1, 1/2 or False/True")
        return self

    def read(self, status: Column, name: str) -> np.ndarray:
        """Give each row 0 if it is censored, its cause's code if not, and NaN if it is missing."""
        if self.event_code is None:
            position = level_codes(status, list(self.labels), name)
            codes = np.array([*self.labels.values(), np.nan])
            return codes[np.nan_to_num(position, nan=-1).astype(int)]
        if isinstance(status, Factor):
            _refuse_text(status.used_levels(), name)
        numbers, code = as_numbers(status, name), self.event_code
        self._check_numbers(numbers, name, f"{code - 1}/{code}, as in fitting")
        return numbers - (code - 1)

    @classmethod
    def _of_labels(cls, status: Factor, name: str, censored: Sequence[str]) -> Self:
        status = status.restore(censored)
        spelt = {text.canonical(level): level for level in status.levels}
        labels = {spelt.get(text.canonical(label), label): 0 for label in censored}
        # Data in which nobody is censored may still say that 0 would be.
        if absent := [label for label in labels if label not in (*status.levels, "0")]:
            raise ValueError(
                f"censored names {show(absent)}, but {name!r} has only {show(status.levels)}. If "
                "nobody is censored, write censored = 0."
            )
        events = [level for level in status.levels if level not in labels]
        if len(events) > MOST_CAUSES:
            raise ValueError(
                f"The status {name!r} has {len(events)} causes ({show(events)}); the limit is "
                f"{MOST_CAUSES}. Pool the rare ones."
            )
        if doubtful := [v for v in events if MEANS_CENSORED.fullmatch(v) or UNKNOWN.fullmatch(v)]:
            warnings.warn(
                f"In {name!r}, {show(doubtful)} is taken as an event. If it is none, list it in "
                "censored, or make it missing.",
                stacklevel=2,
            )
        return cls(None, labels | {label: code for code, label in enumerate(events, 1)})

    def _check_numbers(self, numbers: np.ndarray, name: str, wanted: str) -> None:
        code = self.event_code or 1
        if ((numbers != code) & (numbers != code - 1) & ~np.isnan(numbers)).any():
            remedy = (
                "Is the last row a total?"
                if numbers[-1] > 2 and numbers[-1] == np.nansum(numbers[:-1])
                else "For competing risks, say which value means censored, as in "
                f"Surv(time, {name}, censored = 0); in a formula, Surv(time, factor({name})) "
                "takes the first."
            )
            raise ValueError(
                f"The status {name!r} has the values {show(np.unique(numbers))}, but must be "
                f"{wanted} (censored/event). {remedy}"
            )


def _refuse_text(levels: Sequence[str], name: str) -> None:
    if 2 * len(text.not_numbers(levels)) > len(levels):
        event = f'Say which value is the event, as in Surv(time, {name} == "{shorten(levels[-1])}")'
        remedy = event if len(levels) <= 2 else _ask_for_censored(levels, name)
        raise ValueError(f"The status {name!r} holds text: {show(levels)}. {remedy}.")


def _ask_for_censored(levels: Sequence[str], name: str) -> str:
    likeliest = next(filter(MEANS_CENSORED.fullmatch, levels), "...")
    return (
        f'Say which value means censored, as in Surv(time, {name}, censored = "{likeliest}"); '
        "the others are then competing risks"
    )


def _check_first_level(levels: Sequence[str], name: str, declared: Declared) -> None:
    """Do not let the alphabet decide who was censored."""
    if declared == "levels" or MEANS_CENSORED.fullmatch(levels[0]):
        return
    is_text = bool(text.not_numbers(levels))
    doubt = f"The first level of {name!r}, {show(levels[:1])}, would be taken as censoring"
    if any(map(MEANS_CENSORED.fullmatch, levels)) or (is_text and list(levels) == sorted(levels)):
        raise ValueError(f"{doubt}, of {show(levels)}. {_ask_for_censored(levels, name)}.")
    if not is_text and len(levels) > 2:
        warnings.warn(
            f"The first level of {name!r}, {levels[0]}, is taken as censoring, as in R. To confirm "
            f"it, write censored = {levels[0]}; if nobody is censored, censored = 0.",
            stacklevel=2,
        )


def find_cause(causes: Sequence[str], cause: object) -> int:
    """Turn a user's `cause` into its code, from 1.

    It is a label or, where the labels are not numbers themselves, a position from 1.
    """
    if not causes:
        if cause is None or (isinstance(cause, int | np.integer) and cause == 1):
            return 1
        raise ValueError(
            f"cause={show([cause])} needs competing risks, but the outcome has one kind of event. "
            "Leave it out, or declare the causes, as in Surv(time, factor(status))."
        )
    if cause is None:
        raise ValueError(f"These are competing risks: give cause=, one of {show(causes)}.")
    label, spelt = text.label(cause) or "", [text.canonical(each) for each in causes]
    if label in causes:
        return causes.index(label) + 1
    if text.canonical(label) in spelt:
        return spelt.index(text.canonical(label)) + 1
    are_words = len(text.not_numbers(causes)) == len(causes)
    if are_words and isinstance(cause, Real) and label in map(str, range(1, len(causes) + 1)):
        return int(label)
    raise ValueError(f"cause must be one of {show(causes)}; got {show([cause])}.")
