"""Fitted state as JSON and arrays, and back.

None, booleans, integers, finite floats, strings and lists are themselves. Anything else is an
object with one key, which says what it is.
"""

import dataclasses
import math
import re
from collections import Counter
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from survbag.censoring.base import CensoringModel
from survbag.storage.classes import is_known, known_class
from survbag.storage.consistency import check_state

_COLLECTIONS = {"tuple": tuple, "frozenset": frozenset}
_MAPPINGS = {"dict": dict, "Counter": Counter}
_DTYPES = re.compile(r"[<|][biufU][1-9]\d*")


@dataclasses.dataclass(frozen=True)
class NotSaved:
    """Stands for an argument that held code or data. Set it again before refitting."""

    kind: str

    def __repr__(self) -> str:
        return f"<{self.kind}, not saved>"


class Encoder:
    """Turns a model into JSON, and collects the bytes of its arrays in `arrays`."""

    def __init__(self) -> None:
        self.arrays: dict[str, bytes] = {}

    def encode(self, value: Any) -> Any:
        """Describe `value` in JSON."""
        kind = type(value)
        if isinstance(value, np.generic):
            return self.encode(value.item())
        if kind is float and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [self.encode(item) for item in value]
        if kind in _COLLECTIONS.values():
            return {kind.__name__: self.encode(list(value))}
        if kind in _MAPPINGS.values():
            return {kind.__name__: self.encode([list(pair) for pair in value.items()])}
        if kind is np.ndarray:
            return self._array(value)
        if isinstance(value, pd.Index | pd.Series | pd.DataFrame):
            return self._table(value)
        if not is_known(kind):
            raise TypeError(
                f"The model holds a {kind.__name__}, which cannot be saved without its code. "
                "Use joblib.dump for such a model, and open that file only where you trust it."
            )
        if isinstance(value, BaseEstimator):
            return {"estimator": self._estimator(value)}
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"record": [kind.__name__, self._named(fields)]}

    def _estimator(self, model: BaseEstimator) -> list[Any]:
        arguments = model.get_params(deep=False)
        state = {name: value for name, value in vars(model).items() if name not in arguments}
        settings = {name: _setting(value) for name, value in arguments.items()}
        return [type(model).__name__, self._named(settings), self._named(state)]

    def _named(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self.encode(value) for name, value in values.items()}

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if array.dtype == object:
            return {"objects": [array.shape, self.encode(array.ravel().tolist())]}
        if not _DTYPES.fullmatch(array.dtype.str):
            raise TypeError(f"The model holds an array of {array.dtype}, which cannot be saved.")
        # The order of sums in BLAS, and so the last digit of a prediction, follows the layout.
        order: Literal["C", "F"] = "F" if np.isfortran(array) else "C"
        name = f"arrays/{len(self.arrays)}"
        self.arrays[name] = array.tobytes(order)
        return {"array": [name, array.dtype.str, array.shape, order]}

    def _table(self, table: pd.Index | pd.Series | pd.DataFrame) -> dict[str, Any]:
        if isinstance(table, pd.MultiIndex):
            return {
                "MultiIndex": self.encode([table.get_level_values(i) for i in range(table.nlevels)])
            }
        if isinstance(table, pd.RangeIndex):
            return {"RangeIndex": self.encode([table.start, table.stop, table.step, table.name])}
        if isinstance(table, pd.Index):
            return {"Index": self.encode([table.to_numpy(), table.name])}
        if isinstance(table, pd.Series):
            return {"Series": self.encode([table.to_numpy(), table.index, table.name])}
        columns = [column.to_numpy() for _, column in table.items()]
        return {"DataFrame": self.encode([columns, table.index, table.columns])}


def _setting(value: Any) -> Any:
    """Keep a constructor's argument unless it may hold code or patients' rows."""
    if not _is_setting(value):
        return NotSaved(type(value).__name__)
    return value.for_storage() if isinstance(value, CensoringModel) else value


def _is_setting(value: Any) -> bool:
    kind = type(value)
    if value is None or kind in (bool, int, float, str) or isinstance(value, np.generic):
        return True
    if kind in (list, tuple):
        return all(map(_is_setting, value))
    if kind is dict:
        return all(map(_is_setting, value.items()))
    if isinstance(value, BaseEstimator):
        return is_known(kind)
    # A prior's cohort is patients' rows, even if it comes as lists of numbers.
    has_cohort = getattr(value, "cohort", None) is not None
    return is_known(kind) and not has_cohort and all(map(_is_setting, vars(value).values()))


class Decoder:
    """Rebuilds what `Encoder` described, from the closed set of classes alone."""

    def __init__(self, arrays: dict[str, bytes]) -> None:
        self.arrays = arrays
        self.parts: list[Any] = []  # the records and estimators in the state being decoded

    def decode(self, node: Any) -> Any:
        """Make the value that `node` describes."""
        if isinstance(node, list):
            return [self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((tag, body),) = node.items()
        if tag == "estimator":
            return self._estimator(*body)
        if tag == "record":
            return self._record(*body)
        return self._build(tag, self.decode(body))

    def _build(self, tag: str, body: Any) -> Any:
        match tag, body:
            case "float", str():
                return float(body)
            case _, list() if tag in _COLLECTIONS:
                return _COLLECTIONS[tag](body)
            case _, list() if tag in _MAPPINGS:
                return _MAPPINGS[tag](dict(body))
            case "array", [name, dtype, shape, order] if _DTYPES.fullmatch(dtype):
                flat = np.frombuffer(self.arrays.pop(name), dtype)
                return flat.reshape(shape, order=order).copy(order)
            case "objects", [shape, list(items)]:
                return np.fromiter(items, object).reshape(shape)
            case "RangeIndex", [start, stop, step, name]:
                return pd.RangeIndex(start, stop, step, name=name)
            case "Index", [np.ndarray() as labels, name]:
                return pd.Index(labels, name=name, tupleize_cols=False)
            case "MultiIndex", list():
                return pd.MultiIndex.from_arrays(body)
            case "Series", [np.ndarray() as values, index, name]:
                return pd.Series(values, index, name=name)
            case "DataFrame", [columns, index, names]:
                frame = pd.DataFrame(dict(enumerate(columns)), index)
                return frame.set_axis(names, axis="columns")
        raise ValueError(f"it holds an unreadable {tag!r}")

    def _estimator(self, name: str, arguments: dict[str, Any], state: dict[str, Any]) -> Any:
        kind = known_class(name)
        if not issubclass(kind, BaseEstimator) or any(hasattr(kind, key) for key in state):
            raise ValueError(f"its {name} is not an estimator's state")
        outer, self.parts = self.parts, []
        model = kind(**self._named(arguments))
        self.parts = []
        vars(model).update(self._named(state))
        if self.parts:
            check_state(model, self.parts)
        self.parts = outer
        outer.append(model)
        # Even R code that was edited into a file must not be there to run at the next fit.
        return _setting(model)

    def _record(self, name: str, fields: dict[str, Any]) -> Any:
        kind = known_class({"Columns": "Basis", "Terms": "Regressors"}.get(name, name))
        if set(fields) != {field.name for field in dataclasses.fields(kind)}:
            raise ValueError(f"its {name} has the wrong fields")
        record: Any = object.__new__(kind)
        for field, value in self._named(fields).items():
            object.__setattr__(record, field, value)
        self.parts.append(record)
        return record

    def _named(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(node) for name, node in nodes.items()}
