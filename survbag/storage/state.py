"""Fitted state as JSON and named arrays, and back.

The file holds only names and values. What each must be is read from our annotations, so a class
can move, be renamed, or gain a field with a default, and old files still open.
"""

import math
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Annotated, Any, ClassVar, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from survbag.consistency import require
from survbag.inputs.design import Design
from survbag.storage.arguments import public_class, read_object, write_arguments
from survbag.survival.predictor import Predictor

Value = TypeVar("Value")
Sometimes = Annotated[Value, "only some fits have it"]

LABEL: Any = str | int | float | bool


@cache
def _hints(kind: Any) -> dict[str, Any]:
    """List what is saved: a record's fields, or an estimator's fitted attributes."""
    hints = get_type_hints(kind, include_extras=True)
    if issubclass(kind, BaseEstimator):
        return {name: hint for name, hint in hints.items() if name[-1] == "_" and name[0] != "_"}
    return {name: hint for name, hint in hints.items() if get_origin(hint) is not ClassVar}


class Dumper:
    """Turns a model into JSON, and collects its `arrays` by name."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._names: dict[int, str] = {}

    def model(self, model: Any, path: str = "") -> dict[str, Any]:
        """Describe a fitted estimator, but not its design."""
        kind, estimator = model.__class__, type(model).__name__
        if public_class(estimator) is not kind:
            raise _foreign(model)
        saved = [name for name in _hints(kind) if name in vars(model)]
        report = {name[:-1]: getattr(model, name) for name in saved if name != "design_"}
        return {
            "estimator": estimator,
            "arguments": write_arguments(model.get_params(deep=False)),
            "predictor": self.write(report.pop("predictor"), f"{path}predictor"),
            "report": self.write(report, f"{path}report"),
        }

    def write(self, value: Any, path: str) -> Any:
        """Describe `value`, whose arrays get names that start with `path`."""
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not math.isfinite(value):
            return repr(value)
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            # A stack's predictor shares its members' arrays.
            name = self._names.setdefault(id(value), f"{path}.npy")
            self.arrays[name] = value
            return name
        if type(value) in (list, tuple, np.ndarray):
            return [
                v if type(v) is str else self.write(v, f"{path}/{i}") for i, v in enumerate(value)
            ]
        if isinstance(value, BaseEstimator):
            return self.model(value, f"{path}/")
        return {
            str(key): self.write(part, f"{path}/{key if str(key).isidentifier() else i}")
            for i, (key, part) in enumerate(_parts(value).items())
        }


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, pd.Index):
        return {"name": value.name, "labels": value.to_numpy()}
    if isinstance(value, pd.Series):
        return {"name": value.name, "index": value.index, "values": value.to_numpy()}
    if isinstance(value, pd.DataFrame):
        columns = [column.to_numpy() for _, column in value.items()]
        return {"index": value.index, "columns": value.columns, "values": columns}
    parts = {
        name: getattr(value, name)
        for name, hint in _hints(value.__class__).items()
        if hint is not Design
    }
    if isinstance(value, Predictor) and not hasattr(value, "kind"):
        raise _foreign(parts["estimator"])
    return {"kind": value.kind, **parts} if isinstance(value, Predictor) else parts


def _foreign(model: Any) -> TypeError:
    return TypeError(
        f"The model holds a {type(model).__name__}, which cannot be saved without its code. "
        "Use joblib.dump for such a model, and open that file only where you trust it."
    )


class Loader:
    """Rebuilds what `Dumper` described, and checks it. `array` finds an array by its name."""

    def __init__(self, design: Any, array: Callable[[str], np.ndarray]) -> None:
        self.array, self.design = cache(array), None
        self.design = self.read(design, Design)

    def model(self, node: dict[str, Any], kind: type) -> Any:
        """Rebuild a fitted estimator."""
        model = read_object(node["estimator"], node["arguments"])
        require(isinstance(model, kind), "the kind of estimator")
        state = {f"{name}_": part for name, part in node["report"].items()}
        owner = model._owner(state)
        hints = _hints(owner)
        vars(model).update(self._named(state | {"predictor_": node["predictor"]}, hints))
        for name, hint in hints.items():
            require(name in vars(model) or get_origin(hint) is Annotated, f"the lack of {name}")
        owner._check_state(model)
        return model

    def read(self, node: Any, hint: Any) -> Any:
        """Make the value that `node` describes, or raise an error if it is no `hint`."""
        origin, args = get_origin(hint) or hint, get_args(hint)
        if origin is Annotated:
            return self.read(node, args[0])
        if origin is UnionType:
            return node if type(node) in args else self.read(node, args[0])
        if hint is float and (type(node) is int or node in ("inf", "-inf", "nan")):
            return float(node)
        if hint is np.ndarray:
            return (
                self.array(node)
                if type(node) is str
                else np.array(self.read(node, list[LABEL]), object)
            )
        if origin in (list, tuple) and type(node) is list:
            hints = args if origin is tuple and args[-1] is not ... else args[:1] * len(node)
            pairs = zip(node, hints, strict=True)
            return origin(
                item if type(item) is each else self.read(item, each) for item, each in pairs
            )
        if origin in (bool, int, float, str, list, tuple) or type(node) is not dict:
            require(
                type(node) is origin, f"a {type(node).__name__} in place of a {origin.__name__}"
            )
            return node
        if origin is dict:
            return {args[0](key): self.read(part, args[1]) for key, part in node.items()}
        if hint in (pd.Index, pd.Series, pd.DataFrame):
            return self._table(node, hint)
        return (
            self.model(node, hint)
            if issubclass(hint, BaseEstimator)
            else self._record(dict(node), hint)
        )

    def _record(self, node: dict[str, Any], kind: Any) -> Any:
        if issubclass(kind, Predictor):
            kinds = {getattr(each, "kind", None): each for each in Predictor.__subclasses__()}
            wanted, kind = kind, kinds[self.read(node.pop("kind"), str)]
            require(issubclass(kind, wanted), "the kind of predictor")
        record = kind(**self._named(node, _hints(kind)))
        if hasattr(record, "check"):
            record.check(self.design)
        return record

    def _named(self, nodes: dict[str, Any], hints: dict[str, Any]) -> dict[str, Any]:
        shared = {name: self.design for name, hint in hints.items() if hint is Design}
        require(nodes.keys() <= hints.keys() - shared.keys(), "the name of a field")
        return shared | {name: self.read(node, hints[name]) for name, node in nodes.items()}

    def _table(self, node: dict[str, Any], kind: type) -> Any:
        name = self.read(node.get("name"), str | None)
        if kind is pd.Index:
            return pd.Index(self.read(node["labels"], np.ndarray), name=name).infer_objects()
        index = self.read(node["index"], pd.Index)
        if kind is pd.Series:
            return pd.Series(self.read(node["values"], np.ndarray), index, float, name)
        frame = pd.DataFrame(dict(enumerate(self.read(node["values"], list[np.ndarray]))), index)
        return frame.set_axis(self.read(node["columns"], pd.Index), axis="columns")
