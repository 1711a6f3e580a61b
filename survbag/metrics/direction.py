"""Telling survival probabilities from risks, which rank the rows the opposite way.

pandas hands a table's labels and `attrs` on to ``1 - table``, so neither can say which it holds.
A few of the table's own values, kept in its `attrs`, can.
"""

from typing import Any

import numpy as np
import pandas as pd

KEY = "survbag.survival"
# Enough that most selections of rows hold one. Each column has one in any case.
N_MARKS = 100


def mark_survival(table: pd.DataFrame) -> pd.DataFrame:
    """Note some of the values in a table of survival probabilities."""
    if table.size:
        (n_rows, n_times), mark = table.shape, np.arange(max(N_MARKS, table.shape[1]))
        # As text, since attrs are copied at every step, and written to files as JSON.
        cells = table.to_numpy()[mark * n_rows // len(mark), mark % n_times]
        table.attrs[KEY] = cells.tobytes().hex()
    return table


def refuse_survival(risk: Any, times: np.ndarray | None, cause: Any = None) -> None:
    """Refuse risks that are `predict_survival`'s own values, or chances that fall with time."""
    try:
        values = np.asarray(risk, dtype=float)
    except (TypeError, ValueError):
        return
    marks = np.frombuffer(bytes.fromhex(getattr(risk, "attrs", {}).get(KEY, "")))
    marks = marks[(marks > 0) & (marks < 1)]
    is_marked = np.isin(marks, values).sum() > np.isin(1 - marks, values).sum()
    if is_marked or (times is not None and _falls(values, times)):
        if cause is not None:
            raise ValueError(
                "These are probabilities of survival, which say nothing of one cause. With "
                "cause=, pass the result of predict_incidence for that cause."
            )
        raise ValueError(
            "risk holds probabilities of survival, in which higher means later, so the score "
            "would be reversed. Pass 1 - survival, or the risk scores of predict."
        )


def _falls(values: np.ndarray, times: np.ndarray) -> bool:
    if values.shape[1:] != times.shape or not ((values >= 0) & (values <= 1)).all():
        return False
    steps = np.diff(values[:, times.argsort()])
    return bool((steps <= 0).all() and steps.any())
