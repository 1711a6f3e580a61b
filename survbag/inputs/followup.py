"""Reading a time and a status for each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from survbag.inputs import hints, text
from survbag.inputs.columns import (
    Column,
    Factor,
    as_factor,
    as_numbers,
    is_duration,
    read_column,
)
from survbag.inputs.formula.constants import read_levels
from survbag.inputs.formula.expressions import Evaluator
from survbag.inputs.formula.grammar import Node, match_arguments
from survbag.inputs.messages import shorten, show, show_rows
from survbag.inputs.outcome import CAUSE_FIELD, CENSORED, Outcome
from survbag.inputs.precision import as_typed
from survbag.inputs.r_objects import ONLY_RIGHT_CENSORING, SurvRow, from_r
from survbag.inputs.rows import check_same_rows, index_of, label_rows
from survbag.inputs.status import Coding, Declared
from survbag.inputs.table import Table, read_table

TIE_TOLERANCE = np.sqrt(np.finfo(float).eps)
STATUS_NAMES = ("event", "status")
ENTRY_NAMES = ("entry", "start", "tstart")
TYPES = ("right", "counting", "mstate")
FACTORS = ("factor", "as.factor", "relevel")


def Surv(
    time: Any, status: Any = None, entry: Any = None, censored: Any = None, *, event: Any = None
) -> np.ndarray:
    """Join follow-up times and statuses into an outcome.

    Parameters
    ----------
    time : array-like of shape (n_rows,)
        When follow-up ended: finite and not negative. Timedeltas are read in days.
    status : array-like of shape (n_rows,), optional
        True/False, 1/0 or R's 2/1, for event/censored; or, with `censored`, the cause of each
        event. By default every time is an event.
    entry : array-like of shape (n_rows,), optional
        When follow-up began, on the clock of `time`. A row is at risk on (entry, time].
    censored : label or list of labels, optional
        The values of `status` that mean no event. Its other values are competing risks.
    event : array-like of shape (n_rows,), optional
        Another name for `status`.

    Returns
    -------
    ndarray of shape (n_rows,)
        Structured as in scikit-survival, with the fields "event" and "time", and where needed
        "entry" and one for each cause. It remembers a pandas index, so that covariates or
        predictions in another order can be refused.
    """
    if status is not None and event is not None:
        raise TypeError("Give the status once: either as status or as event=.")
    parts = {"time": time, "status": event if status is None else status, "entry": entry}
    given = {role: part for role, part in parts.items() if part is not None or role == "time"}
    labelled = [role for role, part in given.items() if index_of(part) is not None]
    for role in labelled[1:]:
        check_same_rows(given[labelled[0]], given[role], (labelled[0], role))
    index = index_of(given[labelled[0]]) if labelled else None
    names = [_name(part, role) for role, part in parts.items()]
    times, statuses, entries = (
        read_column(given[role], name) if role in given else None
        for role, name in zip(parts, names, strict=True)
    )
    assert times is not None
    _refuse_order_of_r(times, statuses, entries)
    statuses = np.ones(len(times)) if statuses is None else statuses
    labels = [] if censored is None else censored if is_list_like(censored) else [censored]
    labels = [str(text.label(label)) for label in labels]
    followup = Followup.of(times, statuses, names, entries, censored=labels)
    return label_rows(followup.complete(index).as_surv(), index)


def _refuse_order_of_r(*columns: Column | None) -> None:
    first, second, third = (
        c if isinstance(c, np.ndarray) and c.dtype.kind == "f" else np.empty(0) for c in columns
    )
    is_interval = 0 < len(first) == len(second) and (first < second).all()
    all_events = (second == 1).all()
    if (
        is_interval
        and not all_events
        and columns[2] is not None
        and np.isin(third, (0, 1, 2)).all()
    ):
        raise ValueError(
            "These look like R's Surv(entry, exit, status), which is the order in a formula. In "
            "this function, write delayed entry as Surv(exit, status, entry=entry)."
        )


def read_outcome(y: Any) -> Outcome:
    """Read any accepted outcome."""
    return without_zero_entry(read_followup(y).complete(index_of(y)))


def without_zero_entry(outcome: Outcome) -> Outcome:
    """Forget the entry times if nobody enters late."""
    return outcome if outcome.entry is None or outcome.entry.any() else replace(outcome, entry=None)


@dataclass(frozen=True)
class Followup:
    """Times and causes, with NaN where missing.

    Attributes
    ----------
    time, cause : ndarray of shape (n_rows,)
    entry : ndarray of shape (n_rows,) or None
    names : tuple of str
        What messages call the time, the status and any entry.
    coding : Coding
    time_unit : str or None
    """

    time: np.ndarray
    cause: np.ndarray
    entry: np.ndarray | None
    names: tuple[str, ...]
    coding: Coding
    time_unit: str | None

    @classmethod
    def of(
        cls,
        time: Column,
        status: Column,
        names: Sequence[str],
        entry: Column | None,
        coding: Coding | None = None,
        **declarations: Any,
    ) -> Self:
        """Read the columns, the status by its `coding` or else by one that is learnt."""
        for name, column in zip(names[1:], (status, entry), strict=False):
            if column is not None and len(column) != len(time):
                raise ValueError(
                    f"{names[0]!r} has {len(time)} values, but {name!r} has {len(column)}."
                )
        times, entries = as_numbers(as_typed(time), names[0]), None
        if entry is not None:
            entries = as_numbers(as_typed(entry), names[2])
            if is_duration(entry) != is_duration(time) and entries.any():
                raise ValueError(
                    f"Only one of {names[2]!r} and {names[0]!r} holds durations. Give both as "
                    "durations, or both as numbers in one unit."
                )
        coding = coding or Coding.learn(status, names[1], **declarations)
        unit = "days" if is_duration(time) else None
        return cls(times, coding.read(status, names[1]), entries, tuple(names), coding, unit)

    def as_fitted(self, fitted: Coding) -> Self:
        """Give each labelled event the code that it had in fitting."""
        own, causes = self.coding.events, fitted.causes
        is_plain = not causes and len(own) <= 1 and not set(own) <= set(fitted.labels)
        if self.coding == fitted or is_plain or not (own or causes):
            return self
        if not own or not fitted.labels:
            before = f"the competing risks {show(causes)}" if causes else "one kind of event"
            found = f"the causes {show(own)}" if own else "one kind of event"
            raise ValueError(
                f"The model was fitted to {before}, but the status {self.names[1]!r} has {found}. "
                "Declare the outcome as in fitting, with every cause as a level of its status."
            )
        codes = fitted.read(Factor(np.nan_to_num(self.cause).astype(int) - 1, own), self.names[1])
        return replace(self, cause=np.where(self.cause > 0, codes, self.cause), coding=fitted)

    def missing(self) -> dict[str, np.ndarray]:
        """Mark the missing rows of each column, by what messages call it."""
        parts = zip(
            ("time", "status", "entry"),
            self.names,
            (self.time, self.cause, self.entry),
            strict=False,
        )
        return {
            f"The {role} {name!r}": np.isnan(part) for role, name, part in parts if part is not None
        }

    def complete(
        self,
        index: pd.Index | None,
        rows: Any = slice(None),
        name: Callable[[np.ndarray], str] | None = None,
    ) -> Outcome:
        """Check `rows`, whose labels are `index`, and whose subjects `name` can name."""
        for subject, missing in self.missing().items():
            if missing[rows].any():
                raise ValueError(
                    f"{subject} is missing in {show_rows(missing[rows], index)}. Drop those rows, "
                    "or, in fitting, use a formula and na_action='omit'."
                )
        time, causes = self.time[rows], self.coding.causes
        if len(time) == 0:
            raise ValueError("The outcome has no rows.")
        _check_times(time, "time", self.names[0], index)
        cause = self.cause[rows].astype(np.intp if causes else bool)
        if self.entry is None:
            return Outcome(tie(time), cause, None, causes)
        _check_times(self.entry[rows], "entry", self.names[2], index)
        entry, time = tie(np.concatenate([self.entry[rows], time])).reshape(2, -1)
        if (wrong := entry >= time).any():
            whose = "" if name is None else f", of {name(np.flatnonzero(wrong))}"
            raise ValueError(
                f"The entry {self.names[2]!r} is at or after the exit {self.names[0]!r} in "
                f"{show_rows(wrong, index)}{whose}. A row is at risk on (entry, exit]: correct "
                "or drop those rows, or add half a unit to an exit on the day of entry."
            )
        return Outcome(time, cause, entry, causes)


def _check_times(time: np.ndarray, role: str, name: str, index: pd.Index | None) -> None:
    hints.warn_of_codes(time[:, None], [name])
    for fault, wrong in (("infinite", np.isinf(time)), ("negative", time < 0)):
        if wrong.any():
            raise ValueError(
                f"The {role} {name!r} is {fault} in {show_rows(wrong, index)}. "
                "Correct or drop those rows."
            )


def tie(time: np.ndarray) -> np.ndarray:
    """Give times that differ only by rounding error the smallest of their values."""
    distinct = np.unique(time)
    apart = np.diff(distinct) > TIE_TOLERANCE * distinct.mean()
    if apart.all():
        return np.array(time)
    begins = np.append(True, apart)
    return distinct[begins][begins.cumsum() - 1][np.unique_inverse(time)[1]]


def _name(values: Any, default: str) -> str:
    return str(values.name) if isinstance(values, pd.Series) and values.name else default


def read_followup(y: Any, coding: Coding | None = None) -> Followup:
    """Read a Surv array, an R Surv object, or columns holding time and status, and any entry."""
    y = from_r(y)
    if y is None:
        raise ValueError(
            "This requires y to be passed, but the target y is None. "
            "Give Surv(time, status), or a formula and its data."
        )
    if isinstance(y, np.ndarray) and y.dtype.names:
        names, columns = _fields(y)
    else:
        table = _outcome_table(y)
        default = ["time", "status"] if len(table.names) == 2 else table.names
        names = list(table.names if table.is_frame else default)
        columns = [table.raw(name) for name in table.names]
    entry, entry_name = None, "entry"
    late = [i for i, name in enumerate(names) if name.lower() in ENTRY_NAMES]
    if len(columns) == 3 and len(late) == 1:
        entry_name = names.pop(late[0])
        entry = read_column(columns.pop(late[0]), entry_name)
    if len(columns) != 2:
        raise ValueError(
            f"The outcome has {len(columns)} columns. Make it with Surv(time, status, entry=...); "
            f"in a data frame, keep its columns apart and name them in the formula. "
            f"{ONLY_RIGHT_CENSORING}"
        )
    if columns[1].dtype.kind != "b" and (
        columns[0].dtype.kind == "b" or names[0].lower() in STATUS_NAMES
    ):
        names, columns = names[::-1], columns[::-1]
    time, status = map(read_column, columns, names)
    return Followup.of(time, status, [*names, entry_name], entry, coding)


def _fields(y: np.ndarray) -> tuple[list[str], list[Any]]:
    """Split a structured array, and make the fields of its causes one status again."""
    fields: dict[str, Any] = {name: y[name] for name in y.dtype.names or ()}
    marks = [name for name in fields if name.startswith(CAUSE_FIELD)]
    if marks and "event" in fields:
        codes = sum(code * fields.pop(name) for code, name in enumerate(marks, 1))
        labels = [CENSORED, *(name.removeprefix(CAUSE_FIELD) for name in marks)]
        fields["event"] = pd.Categorical.from_codes(codes * fields["event"], labels)
    return list(fields), list(fields.values())


def _outcome_table(y: Any) -> Table:
    if isinstance(y, pd.Series) and len(y) and isinstance(first := y.iloc[0], SurvRow):
        return read_table(first.surv.take([cell.row for cell in y]))
    # A Surv inside a data frame is a column of pairs.
    if isinstance(y, pd.Series | list) and len(y) and is_list_like(next(iter(y))):
        y = pd.DataFrame([tuple(pair) for pair in y]).rename(columns={0: "y[0]", 1: "y[1]"})
    if isinstance(y, tuple | str) or (not isinstance(y, dict) and np.ndim(y) < 2):
        raise ValueError(
            "The outcome must hold a time and a status for each row: use Surv(time, status)."
        )
    return read_table(y, "y")


def evaluate_followup(left: Node, evaluator: Evaluator, coding: Coding | None = None) -> Followup:
    """Read a formula's left side: a call to Surv, or the name of a Surv column."""
    table = evaluator.table
    if left.kind == "name":
        return read_followup(pd.Series(table.raw(left.value)), coding)
    args = surv_arguments(left)
    time, status, entry = args["time"], args.get("event"), args.get("entry")
    declared = _declared(args)
    # The messages of a factor are about the column inside it.
    inner = status.names() if status is not None and declared else []
    names = [time.label, inner[0] if len(inner) == 1 else status.label if status else "status"]
    names += [entry.label] if entry else []
    times, entries = evaluator.column(time), evaluator.column(entry) if entry else None
    statuses = np.ones(len(table)) if status is None else evaluator.column(status)
    statuses = as_factor(statuses, names[1]) if declared else statuses
    labels = [*map(str, read_levels(args["censored"]))] if "censored" in args else []
    return Followup.of(times, statuses, names, entries, coding, censored=labels, declared=declared)


def surv_arguments(left: Node) -> dict[str, Node]:
    """Match a call to Surv as R does, and name its parts entry, time and event."""
    if left.kind != "call" or left.value != "Surv":
        raise ValueError(f"The left side must be Surv(time, status); got {shorten(left.text)}.")
    names = ("time", "time2", "event", "type", "censored", "entry", "status")
    args = match_arguments(left, names, 1)
    given = [
        args.pop(name) for name in ("entry", "time", "time2", "event", "status") if name in args
    ]
    if "type" in args and args["type"].value not in TYPES:
        raise ValueError(f"Cannot fit {shorten(left.text)}. {ONLY_RIGHT_CENSORING}")
    is_late = len(given) == 3
    wants_entry = "type" in args and args["type"].value == "counting"
    wants_entry |= any(arg.kind == "keyword" and arg.value == "entry" for arg in left.args)
    if len(given) > 3 or (wants_entry and not is_late):
        raise ValueError(
            f"Cannot read {shorten(left.text)}: write Surv(time, status) or "
            "Surv(entry, exit, status)."
        )
    return args | dict(zip(("entry", "time", "event")[not is_late :], given, strict=False))


def _declared(args: dict[str, Node]) -> Declared:
    status = args.get("event")
    if status is not None and status.kind == "call" and status.value in FACTORS:
        parts = match_arguments(status, ("x", "levels", "labels", "ref"), 1)
        return "levels" if parts.keys() & {"levels", "ref"} else "factor"
    return "factor" if "type" in args and args["type"].value == "mstate" else ""
