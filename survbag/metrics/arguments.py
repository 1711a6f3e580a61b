"""Checks on predictions, and the way from a metric's arguments to a scorer."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survbag.censoring.entry import warn_of_thin_start
from survbag.censoring.kaplan_meier import KaplanMeierCensoring
from survbag.censoring.models import censoring_model, warn_once
from survbag.inputs.arguments import read_counts, read_weights
from survbag.inputs.followup import read_outcome, tie
from survbag.inputs.formula.coding import learn_design
from survbag.inputs.messages import show
from survbag.inputs.outcome import Outcome
from survbag.inputs.r_objects import from_r
from survbag.inputs.rows import check_same_rows
from survbag.inputs.sample import Sample
from survbag.inputs.status import find_cause
from survbag.inputs.table import Table, read_table
from survbag.inputs.weights import Weights
from survbag.metrics.scorer import Scorer, check_followed, check_in_view

ROUNDING = 1e-9


def check_labels(y: Any, name: str, predictions: Any, times: np.ndarray | None = None) -> None:
    """Refuse predictions whose own labels say that they are for other rows or times."""
    check_same_rows(y, predictions, ("y", name))
    if times is None or not isinstance(predictions, pd.DataFrame):
        return
    labels = predictions.columns
    if labels.dtype.kind == "f" and len(labels) == len(times) and not np.allclose(labels, times):
        raise ValueError(
            f"The columns of {name} are for the times {show(labels)}, but times is "
            f"{show(times)}. Give the times at which you predicted, in the same order."
        )


def read_risk(risk: Any, n_rows: int, n_times: int = 1) -> np.ndarray:
    """Check risk scores, and give them a column for each time."""
    table = _read_table("risk", risk, [(n_rows,), (n_rows, 1), (n_rows, n_times)])
    return np.broadcast_to(table, (n_rows, n_times))


def read_survival_table(survival: Any, n_rows: int, n_times: int) -> np.ndarray:
    """Check predicted probabilities: a row for each outcome and a column for each time."""
    shapes = [(n_rows,), (n_rows, 1)] if n_times == 1 else [(n_rows, n_times)]
    table = _read_table("survival", survival, shapes)
    if table.min() < -ROUNDING or table.max() > 1 + ROUNDING:
        raise ValueError(
            f"survival must hold probabilities, but runs from {table.min():g} to "
            f"{table.max():g}. Pass the result of predict_survival or, with cause=, of "
            "predict_incidence, not risk scores."
        )
    return table


def read_case_weights(sample_weight: Any, counts: Any, n_rows: int) -> Weights:
    """Read the scored rows' weights. A score is a sum over rows, so none need be repeated."""
    given = read_weights("sample_weight", sample_weight, n_rows)
    return Weights(given, trials=read_counts(counts, n_rows))


def read_scorer(
    y: Any,
    times: np.ndarray | None,
    *,
    cause: Any = None,
    train: Any = None,
    censoring: Any = "km",
    covariates: Any = None,
    sample_weight: Any = None,
    counts: Any = None,
) -> Scorer:
    """Learn G, from the `train` rows if there are any, and pair it with the scored rows."""
    model = censoring_model(censoring)
    for name, rows in (("covariates", covariates), ("sample_weight", sample_weight)):
        check_same_rows(y, rows, ("y", name))
    outcome = scored = read_outcome(y)
    n_rows, code = len(outcome), find_cause(outcome.causes, cause)
    weights = learning = read_case_weights(sample_weight, counts, n_rows)
    tables = [_read_covariates(model, "covariates", covariates, n_rows)]
    if train is not None:
        train_covariates, train_y = train if isinstance(train, tuple) else (None, train)
        check_same_rows(train_covariates, train_y, ("train's covariates", "its outcome"))
        earlier = read_outcome(train_y)
        if scored.entry is not None or earlier.entry is not None:
            raise ValueError(
                "With delayed entry, the weights depend on when the scored rows themselves "
                "entered, and cannot be learnt from other rows. Leave out train."
            )
        tables.append(_read_covariates(model, "train", train_covariates, len(earlier)))
        outcome = Outcome(
            tie(np.append(outcome.time, earlier.time)), np.append(outcome.event, earlier.event)
        )
        scored = replace(scored, time=outcome.time[:n_rows])
        learning = Weights(np.append(np.zeros(n_rows), np.ones(len(earlier))))
        if set(tables[0].columns) != set(tables[1].columns):
            raise ValueError("covariates and train's covariates must have the same columns.")
    if not outcome.event.any():
        raise ValueError("There are no events in y. Check how the status is coded.")
    if times is not None:
        check_followed(times, outcome[learning.values > 0])
        check_in_view(times, scored[weights.values > 0])
    table, rows = Table(pd.concat(tables, ignore_index=True)), np.arange(len(outcome))
    design, values = learn_design(table, None, table.candidates([]))
    sample = Sample(design, values, outcome, learning, None, table, rows)
    G = model.bind(sample).fit(sample.weight)
    warn_once(G.notes)
    warn_of_thin_start(scored[weights.values > 0], stacklevel=3)
    return replace(Scorer.of(scored, weights.values, G), cause=code, influences=False)


def _read_covariates(model: Any, name: str, covariates: Any, n_rows: int) -> pd.DataFrame:
    if isinstance(model, KaplanMeierCensoring):
        return pd.DataFrame({"constant": np.zeros(n_rows)})
    if covariates is None:
        raise ValueError(
            "This censoring model needs covariates: pass covariates=X, and, to learn it from "
            "other rows, train=(X_train, y_train)."
        )
    frame = read_table(covariates, name).frame()
    if len(frame) != n_rows:
        raise ValueError(f"{name} has {len(frame)} rows, but its outcome has {n_rows}.")
    return frame


def _read_table(name: str, values: Any, shapes: list[Any]) -> np.ndarray:
    try:
        table = np.asarray(from_r(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be an array of numbers: {error}") from None
    if table.shape not in shapes:
        raise ValueError(
            f"{name} has shape {table.shape}, but needs one row for each outcome and one "
            f"column for each time: {shapes[-1]}."
        )
    if np.isnan(table).any():
        raise ValueError(
            f"{name} has {np.isnan(table).sum()} missing values; it must have none. Predictions "
            "are missing at times past the end of the training data's follow-up."
        )
    return table.reshape(len(table), -1)
