"""The Python half of R/python.R: plain vectors in, plain arrays out."""

import inspect
import tempfile
import warnings
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import survbag
from survbag.inputs.formula.comparisons import written_values
from survbag.inputs.formula.grammar import parse_expression
from survbag.inputs.hints import UNKNOWN
from survbag.inputs.lines import IS_MISSING


def invoke(target: Any, name: str, arguments: list, options: dict | list) -> dict[str, Any]:
    """Read or call a member of `target`, or of survbag; give its value, warnings and error."""
    value, error = None, None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        try:
            member = attrgetter(name)(survbag if target is None else target)
            if options:
                _check_options(name, member, options)
            value = _plain(member(*arguments, **(options or {})) if callable(member) else member)
        except (ValueError, TypeError, ImportError, OSError) as refusal:
            error = str(refusal)
    return {"value": value, "warnings": [str(each.message) for each in caught], "error": error}


def _check_options(name: str, function: Callable, options: dict | list) -> None:
    """List the options when one is unknown, since R's help pages leave them to Python's."""
    parameters = inspect.signature(function).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return
    if unknown := [option for option in options if option not in parameters]:
        known = ", ".join(option for option in parameters if option not in ("X", "y")) or "none"
        raise TypeError(f"{name} has no option {unknown[0]!r}. It has: {known}.")


def _plain(value: Any) -> Any:
    if isinstance(value, pd.Series | pd.DataFrame):
        labels = [[_label(label) for label in axis] for axis in value.axes]
        return {"values": np.array(value, dtype=float), "labels": labels}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        return [_label(cell) for cell in value]
    if isinstance(value, np.generic):
        return value.item()
    return str(value) if isinstance(value, str) else value


def _label(label: Any) -> str:
    if isinstance(label, bool | np.bool_):
        return str(label).upper()
    if isinstance(label, tuple):
        return ", ".join(map(_label, label))
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def frame(names: list[str], columns: list, n_rows: int, row_names: list | None) -> pd.DataFrame:
    """Rebuild an R data frame."""
    index = pd.RangeIndex(1, n_rows + 1) if row_names is None else pd.Index(row_names)
    restored = {position: _column(*column) for position, column in enumerate(columns)}
    return pd.DataFrame(restored, index).set_axis(names, axis=1)


def _column(kind: str, values: np.ndarray, levels: list[str] | None) -> Any:
    missing = np.isnan(values)
    # R's NA is a signalling NaN, on which arithmetic would warn.
    values = np.where(missing, np.nan, values)
    if kind in ("factor", "text"):
        factor = pd.Categorical.from_codes(np.where(missing, 0, values).astype(int) - 1, levels)
        return factor if kind == "factor" else factor.astype(object)
    if kind == "logical":
        return pd.arrays.BooleanArray(values == 1, missing)
    if kind == "duration":
        return pd.to_timedelta(values, unit="s")
    return pd.to_datetime(values, unit="s") if kind == "date" else values


def censoring_function(r_function: Callable) -> Callable:
    """Let survbag call an R function with arrays, where it would pass data frames."""

    def model(time: Any, censored: Any, x: Any, weights: Any, newx: Any, times: Any) -> Any:
        return r_function(time, censored, x.to_numpy(), weights, newx.to_numpy(), times, list(x))

    return model


def polynomial(model: Any) -> dict[str, Any]:
    """Lay out a D/S/A model's polynomial, and how each column that it reads is computed."""
    design, fitted = model.design_, model.polynomial_.pruned()
    atoms, columns = design.atoms, fitted.columns
    n_main = len(design.features) - len(design.products)

    def parts(feature: int, code: int) -> list[dict[str, Any]]:
        # A factor is missing where the indicator of any of its levels is.
        main = [(feature, max(code, 0) if design.n_levels[feature] else -1)]
        return [
            {
                "name": atoms.names[atom],
                "computed": bool(atom in atoms.computed),
                "levels": list(atoms.levels.get(atoms.names[atom], ())),
                "level": int(level) + 1,
                "learnt": _learnt(atoms, atom) if atom in atoms.computed else None,
            }
            for atom, level in (main if feature < n_main else design.products[feature - n_main])
        ]

    arrays = ("fill", "low", "high", "shift", "scale")
    return {
        "parts": [*map(parts, columns.feature, columns.level)],
        "is_missing": (columns.level == IS_MISSING).tolist(),
        "numbered": {text: list(levels) for text, levels in atoms.numbered.items()},
        "columns": {name: getattr(columns, name) for name in arrays},
        "rotation": columns.rotation,
        "terms": fitted.terms + 1.0,
        "coef": fitted.coef.T,
    }


def _learnt(atoms: Any, atom: int) -> dict[str, Any]:
    """Give what the calls and comparisons in an expression learnt from the training rows."""
    node = parse_expression(atoms.names[atom])
    return {
        "column": atoms.part(atom) + 1,
        "constants": {text: list(kept) for text, kept in atoms.constants.items()},
        "trusted": {
            text: [*levels, *written_values(node, text)]
            for text, levels in atoms.compared.items()
            if levels and written_values(node, text)
        },
        "unknown": f"^(?:{UNKNOWN.pattern})$",
    }


def class_name(model: Any) -> str:
    """Name the estimator."""
    return type(model).__name__


def to_bytes(model: Any) -> bytearray:
    """Give the contents of the model's saved file."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.survbag"))
        return bytearray(path.read_bytes())


def from_bytes(saved: bytearray) -> Any:
    """Load what `to_bytes` gave."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.survbag")).write_bytes(bytes(saved))
        return survbag.load(path)
