"""The order of deletions, substitutions and additions, however they are scored."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from survbag.compiled import inlined, integer

DELETE, SUBSTITUTE, ADD = range(3)

State = TypeVar("State")


class Limits(NamedTuple):
    """What a search may do."""

    size: int  # terms beyond the forced ones
    order: int
    degree: int
    deletion: bool
    substitution: bool


@inlined
def walk(
    state: State,
    best_move: Callable[[State, int, float], float],
    make_move: Callable[[State, float], tuple[float, int]],
    record: Callable[[State, int], None],
    loss: float,
    limits: Limits,
    tolerance: float,
    records: np.ndarray,
) -> int:
    """Delete if that sets a record, else substitute if that helps, else add.

    `best_move` finds the best move of a kind and gives its loss; `make_move` makes it and gives
    the new loss and size. Both are told the loss to beat. `records` gets the lowest loss of each
    size, and the result is the largest size reached.
    """
    size, largest = integer(0), -1
    while True:
        if size > largest or loss < records[size] - tolerance:
            largest, records[size] = max(size, largest), max(loss, 0.0)
            record(state, size)
        for kind in range(DELETE, ADD + 1):
            if kind == DELETE and limits.deletion and size > 1:
                to_beat = records[size - 1] - tolerance
            elif kind == SUBSTITUTE and limits.substitution:
                to_beat = loss - tolerance
            elif kind == ADD and size < limits.size:
                to_beat = np.inf
            else:
                continue
            if best_move(state, kind, to_beat) < to_beat:
                break
        else:
            return largest
        loss, size = make_move(state, to_beat)
