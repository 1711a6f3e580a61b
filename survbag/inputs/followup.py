"""Reading a time and a status for each row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from survbag.inputs import hints, text
from survbag.inputs.columns import (
    Column,
    Factor,
    as_numbers,
    is_duration,
    read_column,
)
from survbag.inputs.formula.expressions import Evaluator
from survbag.inputs.formula.grammar import Node, match_arguments
from survbag.inputs.messages import shorten, show, show_rows
from survbag.inputs.outcome import Outcome
from survbag.inputs.precision import as_typed
from survbag.inputs.r_objects import ONLY_RIGHT_CENSORING, from_r
from survbag.inputs.rows import check_same_rows, index_of, label_rows
from survbag.inputs.table import Table, read_table

TIE_TOLERANCE = np.sqrt(np.finfo(float).eps)
STATUS_NAMES = ("event", "status")


def Surv(time: Any, event: Any = None, *more: Any) -> np.ndarray:
    """Join follow-up times and statuses into an outcome.

    Parameters
    ----------
    time : array-like of shape (n_rows,)
        Finite and not negative. Timedeltas are read in days.
    event : array-like of shape (n_rows,), optional
        True/False, 1/0 or R's 2/1, for event/censored. By default every time is an event.

    Returns
    -------
    ndarray of shape (n_rows,)
        Structured as in scikit-survival, with the fields "event" and "time". It remembers a pandas
        index, so that covariates or predictions in another order can be refused.
    """
    if more:
        raise ValueError(ONLY_RIGHT_CENSORING)
    check_same_rows(time, event, ("time", "event"))
    names = _name(time, "time"), _name(event, "event")
    times = read_column(time, names[0])
    status = np.ones(len(times)) if event is None else read_column(event, names[1])
    index = index_of(event) if index_of(time) is None else index_of(time)
    return label_rows(Followup.of(times, status, names).complete(index).as_surv(), index)


def read_outcome(y: Any) -> Outcome:
    """Read any accepted outcome."""
    return read_followup(y).complete(index_of(y))


@dataclass(frozen=True)
class Followup:
    """Times and statuses as given, with NaN where missing.

    Attributes
    ----------
    time, status : ndarray of shape (n_rows,)
    names : tuple of str
        What messages call the two.
    event_code : int
        The status of an event.
    time_unit : str or None
    """

    time: np.ndarray
    status: np.ndarray
    names: tuple[str, str]
    event_code: int
    time_unit: str | None

    @classmethod
    def of(
        cls, time: Column, status: Column, names: tuple[str, str], event_code: int | None = None
    ) -> Self:
        """Check the status, and decide its coding unless `event_code` gives it."""
        if len(time) != len(status):
            raise ValueError(
                f"{names[0]!r} has {len(time)} values, but {names[1]!r} has {len(status)}."
            )
        times = as_numbers(as_typed(time), names[0])
        levels = status.used_levels() if isinstance(status, Factor) else ()
        if 2 * len(text.not_numbers(levels)) > len(levels):
            raise ValueError(
                f"The status {names[1]!r} holds text: {show(levels)}. Say which value is the "
                f'event, as in Surv(time, {names[1]} == "{shorten(levels[-1])}").'
            )
        codes = as_numbers(status, names[1])
        code = event_code or (2 if (codes == 2).any() else 1)
        wrong = (codes != code) & (codes != code - 1) & ~np.isnan(codes)
        if wrong.any():
            fitted = f"{code - 1}/{code}, as in fitting" if event_code else "0/1, 1/2 or False/True"
            remedy = (
                "Is the last row a total?"
                if codes[-1] > 2 and codes[-1] == np.nansum(codes[:-1])
                else "For competing risks, choose one event, as in Surv(time, status == 2)."
            )
            raise ValueError(
                f"The status {names[1]!r} has the values {show(np.unique(codes))}, but must be "
                f"{fitted} (censored/event). {remedy}"
            )
        unit = "days" if is_duration(time) else None
        return cls(times, codes, names, code, unit)

    def missing(self) -> dict[str, np.ndarray]:
        """Mark the missing rows of each column, by what messages call it."""
        return {
            f"The time {self.names[0]!r}": np.isnan(self.time),
            f"The status {self.names[1]!r}": np.isnan(self.status),
        }

    def complete(self, index: pd.Index | None, rows: Any = slice(None)) -> Outcome:
        """Check `rows`, whose labels are `index`."""
        for subject, missing in self.missing().items():
            if missing[rows].any():
                raise ValueError(
                    f"{subject} is missing in {show_rows(missing[rows], index)}. Drop those rows, "
                    "or, in fitting, use a formula and na_action='omit'."
                )
        time = self.time[rows]
        if len(time) == 0:
            raise ValueError("The outcome has no rows.")
        hints.warn_of_codes(time[:, None], self.names)
        for fault, wrong in (("infinite", np.isinf(time)), ("negative", time < 0)):
            if wrong.any():
                raise ValueError(
                    f"The time {self.names[0]!r} is {fault} in {show_rows(wrong, index)}. "
                    "Correct or drop those rows."
                )
        return Outcome(tie(time), self.status[rows] == self.event_code)


def tie(time: np.ndarray) -> np.ndarray:
    """Give times that differ only by rounding error the smallest of their values."""
    distinct = np.unique(time)
    apart = np.diff(distinct) > TIE_TOLERANCE * distinct.mean()
    if apart.all():
        return np.array(time)
    kept = distinct[np.append(True, apart)]
    return kept[np.searchsorted(kept, time, side="right") - 1]


def _name(values: Any, default: str) -> str:
    return str(values.name) if isinstance(values, pd.Series) and values.name else default


def read_followup(y: Any, event_code: int | None = None) -> Followup:
    """Read a Surv array, an R Surv object, or two columns holding time and status."""
    y = from_r(y)
    if y is None:
        raise ValueError(
            "This requires y to be passed, but the target y is None. "
            "Give Surv(time, status), or a formula and its data."
        )
    if isinstance(y, np.ndarray) and y.dtype.names:
        names, columns = list(y.dtype.names), [y[name] for name in y.dtype.names]
    else:
        table = _outcome_table(y)
        names = table.names if table.is_frame else ["time", "status"]
        columns = [table.raw(name) for name in table.names]
    if len(columns) != 2:
        raise ValueError(f"The outcome has {len(columns)} columns. {ONLY_RIGHT_CENSORING}")
    if columns[1].dtype.kind != "b" and (
        columns[0].dtype.kind == "b" or names[0].lower() in STATUS_NAMES
    ):
        names, columns = names[::-1], columns[::-1]
    time, status = map(read_column, columns, names)
    return Followup.of(time, status, (names[0], names[1]), event_code)


def _outcome_table(y: Any) -> Table:
    # A Surv inside a data frame is a column of pairs.
    if isinstance(y, pd.Series | list) and len(y) and is_list_like(next(iter(y))):
        y = pd.DataFrame([tuple(pair) for pair in y]).rename(columns={0: "y[0]", 1: "y[1]"})
    if isinstance(y, tuple | str) or (not isinstance(y, dict) and np.ndim(y) < 2):
        raise ValueError(
            "The outcome must hold a time and a status for each row: use Surv(time, status)."
        )
    return read_table(y, "y")


def evaluate_followup(left: Node, evaluator: Evaluator, event_code: int | None = None) -> Followup:
    """Read a formula's left side: a call to Surv, or the name of a Surv column."""
    table = evaluator.table
    if left.kind == "name":
        return read_followup(pd.Series(table.raw(left.value)), event_code)
    if left.kind != "call" or left.value != "Surv":
        raise ValueError(f"The left side must be Surv(time, status); got {shorten(left.text)}.")
    args = match_arguments(left, ("time", "time2", "event", "type"), 1)
    if ("time2" in args and "event" in args) or ("type" in args and args["type"].value != "right"):
        raise ValueError(f"Cannot fit {shorten(left.text)}. {ONLY_RIGHT_CENSORING}")
    time, status = args["time"], args.get("event") or args.get("time2")
    if status is None:
        return Followup.of(evaluator.column(time), np.ones(len(table)), (time.label, "status"))
    names = time.label, status.label
    return Followup.of(evaluator.column(time), evaluator.column(status), names, event_code)
