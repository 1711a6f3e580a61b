"""What R asks of a fitted model besides its public methods."""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import survbag
from survbag.inputs.status import find_cause
from survbag.parallel import on_calling_thread
from survbag.storage.archive import write


def describe(model: Any) -> dict[str, Any]:
    """Give what R needs at every call, so that it asks only once."""
    design, features = model.design_, model._features()
    variables = set(design.variables)
    return {
        "estimator": type(model).__name__,
        "dot": [name for name in design.inputs if name in variables],
        "read": list(design.inputs) if features is None else design.inputs_of(features),
        "causes": list(design.causes),
        "facts": model.facts_,
    }


def of_cause(model: Any, cause: Any) -> Any:
    """Give the model of one cause's hazard."""
    causes = model.design_.causes
    code = find_cause(causes, cause)
    if causes and not hasattr(model, "cause_models_"):
        raise ValueError(f"{type(model).__name__} has no model for each cause.")
    return model.cause_models_[causes[code - 1]] if causes else model


def outcome(model: Any, data: pd.DataFrame, cause: Any = None) -> pd.DataFrame:
    """Read new rows' outcome as the model's `score` does."""
    y = model._labelled(data, None, cause).outcome
    entry = {} if y.entry is None else {"entry": y.entry}
    # R refuses the infinite time that follows another cause; any later than the rest will do.
    time = np.minimum(y.time, 2 * y.time[np.isfinite(y.time)].max(initial=0) + 1)
    return pd.DataFrame(entry | {"time": time, "event": np.asarray(y.event, float)})


def linear_predictor(model: Any, data: pd.DataFrame) -> np.ndarray:
    """Give a Cox model's log hazard ratio within a stratum."""
    return model.predictor_.log_ratio(model._encode(data))


def prior_function(draw: Callable) -> Callable:
    """Let workers call an R function of a number of rows and a seed."""
    return lambda n_rows, rng: on_calling_thread(lambda: draw(n_rows, int(rng.integers(2**31))))


def to_bytes(model: Any) -> bytearray:
    """Give the contents of the model's saved file."""
    write(model, file := io.BytesIO(), "The fit")
    return bytearray(file.getbuffer())


def from_bytes(saved: bytearray) -> Any:
    """Load what `to_bytes` gave."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.survbag")).write_bytes(bytes(saved))
        return survbag.load(path)


def prediction_error(result: Any, cause: Any = None) -> pd.DataFrame:
    """Give one cause's Brier score over time."""
    return result._of(cause).prediction_error
