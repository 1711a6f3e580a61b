"""Tables of predicted risks, as a published equation or another program gives them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.messages import show, show_rows
from survbag.inputs.r_objects import from_r
from survbag.inputs.rows import check_same_rows, index_of
from survbag.inputs.status import find_cause
from survbag.metrics.arguments import ROUNDING
from survbag.metrics.direction import refuse_survival
from survbag.validation.predictions import ByCause, Predictions, Trial


def labelled_times(name: str, table: Any) -> np.ndarray:
    """Find the times that a table is for."""
    first = next(iter(table.values()), None) if isinstance(table, Mapping) else table
    if (labels := _labels(first)) is None:
        raise ValueError(
            f"Give times=: the table {name!r} does not say by when its risks are, as it would "
            "with times for column labels."
        )
    return labels


def read_risk_tables(tables: Any, trial: Trial, asked: np.ndarray) -> ByCause:
    """Read one table, or one for each cause. Unlabelled columns are for the times `asked`."""
    labels = trial.outcome.causes
    if isinstance(tables, Mapping):
        by_code = {find_cause(labels, cause): table for cause, table in tables.items()}
    else:
        by_code = {trial.causes[0]: tables} if len(trial.causes) == 1 else {}
    if not set(trial.causes) <= set(by_code):
        raise ValueError(
            "A table holds the incidence of one of the competing risks. Say which with cause=, or "
            f"give a dict with a table for each of {show(labels)}."
        )
    return {code: _read(by_code[code], trial, asked) for code in trial.causes}


def _labels(table: Any) -> np.ndarray | None:
    """Give column labels that are times, as pandas' own 0, 1, 2, ... are not."""
    if not isinstance(table, pd.DataFrame) or table.columns.dtype.kind not in "fiu":
        return None
    is_default = table.columns.dtype.kind != "f" and list(table) == list(range(table.shape[1]))
    return None if is_default else table.columns.to_numpy(float)


def _read(table: Any, trial: Trial, asked: np.ndarray) -> Predictions:
    cohort, table = trial.testing, from_r(table)
    check_same_rows(cohort.table.source, table, ("The data", "the table of risks"))
    try:
        risks = np.asarray(table, dtype=float)
    except (TypeError, ValueError):
        raise TypeError(
            f"Expected a fitted model, a file's path or a table of risks; got {show([table])}."
        ) from None
    labels = _labels(table)
    columns = asked if labels is None else labels
    risks = risks[:, None] if risks.ndim == 1 else risks
    if risks.shape != (shape := (len(cohort.table), len(columns))):
        raise ValueError(
            f"The table of risks has shape {np.shape(table)}, but needs a row for each row of the "
            f"data and a column for each of times: {shape}."
        )
    labelled = [index_of(each) for each in (table, cohort.table.source)]
    own, data = (None if i is None or i.equals(pd.RangeIndex(len(i))) else i for i in labelled)
    if own is not None and data is not None and not own.equals(data):
        raise ValueError(
            "The table of risks has other row labels than the data, so seems to be for other "
            "patients. If the positions are right, drop its labels with np.asarray()."
        )
    matches = np.isclose(trial.times[:, None], columns, rtol=1e-7, atol=0)
    if not matches.any(axis=1).all():
        raise ValueError(
            f"The table's columns are for the times {show(columns)}, but times is "
            f"{show(trial.times)}."
        )
    refuse_survival(table, columns, True if cohort.outcome.causes else None)
    rows = cohort.rows[trial.rows]
    risks = risks[rows][:, matches.argmax(axis=1)]
    if (missing := np.isnan(risks).any(axis=1)).any():
        where = show_rows(np.bincount(rows[missing], minlength=shape[0]) > 0, cohort.table.index)
        raise ValueError(f"The table of risks is missing in {where}. Drop those rows from both.")
    if risks.min() < -ROUNDING or risks.max() > 1 + ROUNDING:
        raise ValueError(
            f"The table of risks runs from {risks.min():g} to {risks.max():g}, but must hold "
            "probabilities: not percentages, nor a linear predictor."
        )
    return Predictions(risks[:, -1], 1 - risks.T.clip(0, 1))
