"""From (start, stop] rows to a table for dynamic prediction."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from survbag.inputs.arguments import check_number, read_times
from survbag.inputs.episodes import SUBJECT, order_episodes
from survbag.inputs.followup import evaluate_followup, tie
from survbag.inputs.messages import show
from survbag.inputs.outcome import CENSORED, Outcome
from survbag.inputs.reader import MOST_COUNTED_ROWS, Reader
from survbag.inputs.status import MEANS_CENSORED

ADDED = ("landmark", "time", "status")
# Among fewer subjects, a column may match their final statuses by chance.
LEAST_SUBJECTS = 30


def landmarks(
    history: Any, outcome: str, times: Any, *, groups: str, horizon: float | None = None
) -> pd.DataFrame:
    """Make a row for each subject at each landmark time, with what was known then.

    A model that is fitted to the table, as ``fit("Surv(time, status) ~ .", table, groups=...)``,
    predicts from any landmark onwards, and can be scored without looking into the future.

    Parameters
    ----------
    history : DataFrame
        (start, stop] rows, whose covariates were known at their start.
    outcome : str
        Such as ``"Surv(start, stop, status)"``, or ``"Surv(start, stop, factor(cause))"``.
    times : number or sequence
        The landmarks, on the clock of the rows.
    groups : str
        The column of subjects.
    horizon : float, optional
        Censor follow-up this long after each landmark, so that a model learns the near future.

    Returns
    -------
    DataFrame
        A row for each subject who is at risk just after a landmark, by subject and landmark:
        the subject, ``landmark``, the ``time`` from then to the end of follow-up, ``status``,
        and the other columns of the row that was current. With competing risks ``status`` is a
        category whose first level is censoring. Durations are given in days.
    """
    if not isinstance(outcome, str) or not isinstance(groups, str):
        raise TypeError(
            "outcome and groups must be text, as in "
            'landmarks(history, "Surv(start, stop, status)", [0, 1, 2], groups="id").'
        )
    reader, groups = (
        Reader(outcome if "~" in outcome else f"{outcome} ~ 1", history),
        groups.strip(),
    )
    assert reader.left is not None
    followup = evaluate_followup(reader.left, reader.evaluator)
    if followup.entry is None:
        raise ValueError(f"outcome must be Surv(start, stop, status); got {reader.left.label}.")
    marks = np.unique(read_times(times, followup.time_unit))
    limit = np.inf if horizon is None else check_number("horizon", horizon, low=0)
    name, subject = partial(reader.name_subjects, groups), reader.groups(groups)
    assert subject is not None
    episodes = followup.complete(reader.table.index, name=name)
    order = order_episodes(episodes, subject, name)
    final = episodes[order[np.append(np.diff(subject[order]) > 0, True)]][subject]
    rows, mark = _current(episodes[order], marks)
    rows = order[rows]

    frame = reader.table.frame()
    known = [column for column in frame if column not in (groups, *reader.left.names())]
    known = _without_future(frame[known], final, subject.max() + 1)
    if clashing := [column for column in (groups, *known) if column in ADDED]:
        raise ValueError(f"The table makes its own column {show(clashing)}: rename yours.")
    time = final.time[rows] - marks[mark]
    tied = tie(np.append(time, min(limit, time.max())))
    cause = final.cause[rows] * (tied[:-1] <= tied[-1])
    status: Any = cause.astype(int)
    if episodes.causes:
        labels = followup.coding.labels
        none = next((v for v in labels if not labels[v] and MEANS_CENSORED.fullmatch(v)), CENSORED)
        status = pd.Categorical.from_codes(cause, [none, *episodes.causes])
    table = frame[[groups, *known]].take(rows).reset_index(drop=True)
    for position, values in enumerate((marks[mark], np.minimum(time, limit), status)):
        table.insert(position + 1, ADDED[position], values)
    table.attrs = {SUBJECT: groups}
    return table


def _current(episodes: Outcome, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each row with the landmarks from its start to before its stop."""
    n_rows = len(episodes)
    start, stop, tied = np.split(
        tie(np.concatenate([episodes.start, episodes.time, marks])), [n_rows, 2 * n_rows]
    )
    first = tied.searchsorted(start)
    counts = tied.searchsorted(stop) - first
    if not counts.any():
        raise ValueError(
            f"Nobody is at risk at the landmarks {show(marks)}: the rows run from "
            f"{start.min():g} to {stop.max():g}. Check the unit of times."
        )
    if counts.sum() > MOST_COUNTED_ROWS:
        raise ValueError(
            f"The table would have {counts.sum():,} rows, and the limit is {MOST_COUNTED_ROWS:,}. "
            "Give fewer times."
        )
    rows = np.arange(n_rows).repeat(counts)
    return rows, first[rows] + np.arange(len(rows)) - (counts.cumsum() - counts)[rows]


def _without_future(frame: pd.DataFrame, final: Outcome, n_subjects: int) -> list[str]:
    """List the columns, less any that tells how or when each row's subject's follow-up ends."""
    status = pd.factorize(final.cause)[0]

    def tells(column: pd.Series) -> bool:
        if column.dtype.kind in "iuf" and np.allclose(column.astype(float), final.time, atol=0):
            return True
        is_judged = n_subjects >= LEAST_SUBJECTS and status.any() and is_hashable(column.iloc[0])
        return bool(is_judged and np.array_equal(pd.factorize(column)[0], status))

    future = [str(name) for name, column in frame.items() if tells(column)]
    if future:
        warnings.warn(
            f"Left out {show(future)}, which tells how or when each subject's follow-up ended.",
            stacklevel=3,
        )
    return [name for name in frame if name not in future]
