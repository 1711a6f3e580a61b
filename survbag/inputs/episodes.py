"""A subject's (start, stop] rows: checking that they follow one another, and joining them."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from survbag.inputs.outcome import Outcome
from survbag.inputs.table import Table

# So many rows that begin where the row above was censored are no chance, if they are most.
LEAST_CONTINUED = 5
# Where a table of landmarks keeps the name of its column of subjects.
SUBJECT = "survbag.subject"


def order_episodes(
    outcome: Outcome, subject: np.ndarray, name: Callable[[np.ndarray], str]
) -> np.ndarray:
    """Sort rows by subject and time; `name` names the subjects of rows that are at fault."""
    entry = outcome.start
    order = np.lexsort((outcome.time, entry, subject))
    continues = subject[order[1:]] == subject[order[:-1]]
    earlier, later = order[:-1][continues], order[1:][continues]
    faults = {
        "overlap. Each row must start where the last one stopped. With entry times a group is one "
        "subject: if these are families or centres, leave them out": (
            entry[later] < outcome.time[earlier]
        ),
        "leave a gap. Each row must start where the last one stopped: fill the gap, or end the "
        "subject's follow-up there": entry[later] > outcome.time[earlier],
        "go on after an event. Only a subject's last row can hold its event; for events that "
        "recur, drop the rows after the first": outcome.event[earlier],
    }
    for fault, wrong in faults.items():
        if wrong.any():
            raise ValueError(f"The (start, stop] rows of {name(later[wrong])} {fault}.")
    return order


def join_episodes(
    outcome: Outcome, order: np.ndarray, *unchanged: np.ndarray
) -> tuple[np.ndarray, Outcome]:
    """Join the rows that are neighbours in `order` and equal in each of the `unchanged` arrays.

    Returns the first row of each run and the runs' outcomes, in the order of the data.
    """
    same = np.arange(len(order) - 1)
    for values in unchanged:
        a, b = values[order[same]], values[order[same + 1]]
        same = same[((a == b) | ((a != a) & (b != b))).all(axis=tuple(range(1, a.ndim)))]
    starts = np.delete(np.arange(len(order)), same + 1)
    as_given = np.minimum.reduceat(order, starts).argsort()
    first, last = order[starts][as_given], order[np.append(starts[1:], 0) - 1][as_given]
    return first, replace(outcome[last], entry=outcome.start[first])


def warn_of_episodes(outcome: Outcome) -> None:
    """Point out rows that continue one another, though no groups say whose they are."""
    late = outcome.start > 0
    continued = late[1:] & (outcome.start[1:] == outcome.time[:-1]) & ~outcome.event[:-1]
    if continued.sum() >= max(LEAST_CONTINUED, 0.9 * late.sum()):
        warnings.warn(
            f"{continued.sum()} rows start where the row above stopped, like a subject's (start, "
            "stop] rows, but each is taken for a patient. Give groups= to name the subjects.",
            stacklevel=2,
        )


def warn_of_landmarks(table: Table) -> None:
    """Point out a table of landmarks that is fitted without its groups."""
    name = getattr(table.source, "attrs", {}).get(SUBJECT)
    if isinstance(name, str) and name in table and pd.Index(table.raw(name)).has_duplicates:
        warnings.warn(
            f"This table has a row for each landmark of a subject. Give groups={name!r}, or folds "
            "and resamples will divide subjects, and flatter the fit.",
            stacklevel=2,
        )
