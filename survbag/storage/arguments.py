"""An estimator's arguments as JSON, and back. Those that may hold code or data are left out.

None, booleans, integers, finite floats, strings and lists are themselves. Anything else is an
object with one key, which says what it is.
"""

import math
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from survbag.censoring.base import CensoringModel


@dataclass(frozen=True)
class NotSaved:
    """Stands for an argument that held code or data. Set it again before refitting."""

    kind: str

    def __repr__(self) -> str:
        return f"<{self.kind}, not saved>"


def public_class(name: str) -> type | None:
    """Find one of survbag's public classes, which are the only ones that a file can name."""
    package = import_module("survbag")
    found = getattr(package, name) if name in package.__all__ else None
    return found if isinstance(found, type) else None


def write_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Describe each argument, or else only its type."""
    written = {}
    for name, value in arguments.items():
        try:
            written[name] = _write(value)
        except TypeError:
            written[name] = {"not saved": type(value).__name__}
    return written


def read_object(name: str, arguments: dict[str, Any]) -> Any:
    """Make an unfitted instance of a public class."""
    if (kind := public_class(name)) is None:
        raise ValueError(f"it names the unknown class {name!r}")
    made = kind(**{key: _read(node) for key, node in arguments.items()})
    # Even R code that was edited into a file must not be there to run at the next fit.
    return made.for_storage() if isinstance(made, CensoringModel) else made


def _write(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [_write(item) for item in value]
    if kind in (tuple, dict):
        return {kind.__name__: _write([*map(list, value.items())] if kind is dict else [*value])}
    if kind is NotSaved:
        return {"not saved": value.kind}
    # A prior's cohort is patients' rows, even if it comes as lists of numbers.
    if public_class(kind.__name__) is not kind or getattr(value, "cohort", None) is not None:
        raise TypeError
    if not isinstance(value, BaseEstimator):
        return {"object": [kind.__name__, {key: _write(part) for key, part in vars(value).items()}]}
    value = value.for_storage() if isinstance(value, CensoringModel) else value
    return {"object": [kind.__name__, write_arguments(value.get_params(deep=False))]}


def _read(node: Any) -> Any:
    match node:
        case list():
            return [_read(item) for item in node]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(_read(items))
        case {"dict": list(pairs)}:
            return dict(_read(pairs))
        case {"not saved": str(kind)}:
            return NotSaved(kind)
        case {"object": [str(name), dict(arguments)]}:
            return read_object(name, arguments)
        case dict():
            raise ValueError("it holds an unreadable argument")
    return node
