"""Follow-up as (start, stop] episodes, over each of which a row's covariates are constant."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from survbag.inputs.outcome import Outcome
from survbag.inputs.precision import as_typed
from survbag.inputs.sample import Sample
from survbag.survival.curves import steps_taken

TOLERANCE = 1.5e-8


@dataclass(frozen=True)
class Episodes:
    """Episodes in order of row and time, on a clock of whole ticks that settles ties.

    With ``times[k]`` the k-th distinct time, a death falls on tick 2k + 1, and a censoring or
    a change of covariates on tick 2k + 2. Each row enters at tick 0, before any time.
    """

    times: np.ndarray  # (n_times,)
    row: np.ndarray  # (n_episodes,) the sample's row
    # In ticks, with censoring as the event. If no row has two episodes, it has no entry times.
    outcome: Outcome

    @classmethod
    def of(cls, outcome: Outcome, row: np.ndarray, stop: np.ndarray) -> Self:
        """Put episodes on the clock, given in order by their rows and the times they end."""
        last = np.append(row[1:] != row[:-1], True)
        times, rank = np.unique(stop, return_inverse=True)
        ticks = 2 * rank + 2 - (last & outcome.event[row])
        start = None if last.all() else np.roll(np.where(last, 0, ticks), 1)
        return cls(times, row, Outcome(ticks, last & ~outcome.event[row], start))

    @property
    def span(self) -> int:
        """One more than the last tick."""
        return 2 * len(self.times) + 1

    def ticks_before(self, times: np.ndarray) -> np.ndarray:
        """Find the last tick before each of `times`."""
        return 2 * steps_taken(self.times, times, before=True)


def read_history(
    history: pd.DataFrame, sample: Sample, id: str, start: str, stop: str
) -> tuple[Episodes, pd.DataFrame]:
    """Match (start, stop] rows to the sample's; return the episodes and their covariates.

    Columns that only the sample's data have are repeated over each row's episodes.
    """
    data = sample.data.reset_index(id) if _only_in_index(id, sample.data) else sample.data
    if id not in data:
        raise ValueError(
            f"The data have no column or index {id!r} to match with the history's rows; "
            "name the subjects' identifier with id=."
        )
    for name in (id, start, stop):
        if name not in history:
            raise ValueError(f"history has no column {name!r}; name yours with id=, start=, stop=.")
        if history[name].isna().any():
            raise ValueError(f"history's column {name!r} has missing values.")
    spells = pd.DataFrame(
        {
            "id": history[id].to_numpy(object),
            "start": _read_times(history, start),
            "stop": _read_times(history, stop),
            "source": np.arange(len(history)),
        }
    )
    subjects = pd.DataFrame({"id": data[id].to_numpy(object), "row": np.arange(len(data))})
    spells = subjects.merge(spells, "left", "id").sort_values(["row", "start", "stop"])
    _check_cover(spells, sample.outcome.time)
    row = spells["row"].to_numpy()
    episodes = Episodes.of(
        sample.outcome, row, _snap(spells["stop"].to_numpy(), sample.outcome.time)
    )
    varying = history.iloc[spells["source"].to_numpy(int)].reset_index(drop=True)
    fixed = data.loc[:, ~data.columns.isin(history.columns)].iloc[row]
    return episodes, pd.concat([varying, fixed.reset_index(drop=True)], axis=1)


def _only_in_index(name: str, data: pd.DataFrame) -> bool:
    return name in data.index.names and name not in data


def _read_times(history: pd.DataFrame, name: str) -> np.ndarray:
    if history[name].dtype.kind not in "iuf":
        raise TypeError(f"history's column {name!r} must hold numbers, in the outcome's time unit.")
    return as_typed(history[name].to_numpy(float))


def _check_cover(spells: pd.DataFrame, time: np.ndarray) -> None:
    row, start, stop = (spells[name].to_numpy() for name in ("row", "start", "stop"))
    last = np.append(row[1:] != row[:-1], True)
    first = np.roll(last, 1)
    faults = {
        "has no rows": np.isnan(start),
        "does not start at 0": first & (start != 0),
        "has a row that does not stop after it starts": (stop < start)
        | (~first & _close(stop, start)),
        "has a gap or an overlap": ~first & ~_close(start, np.roll(stop, 1)),
        "does not stop at the outcome's time": last & ~_close(stop, time[row]),
    }
    for fault, found in faults.items():
        if found.any():
            ids = spells["id"][found].unique()
            raise ValueError(
                f"history {fault} for {len(ids)} subject(s), such as {ids[:5].tolist()}. Each "
                "subject needs (start, stop] rows that run unbroken from 0 to its observed time."
            )


def _close(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.isclose(one, other, rtol=TOLERANCE, atol=0)


def _snap(stop: np.ndarray, time: np.ndarray) -> np.ndarray:
    """Make stops that differ from an observed time by rounding alone equal to it."""
    distinct = np.unique(time)
    nearest = distinct[((distinct[1:] + distinct[:-1]) / 2).searchsorted(stop)]
    return np.where(_close(stop, nearest), nearest, stop)
