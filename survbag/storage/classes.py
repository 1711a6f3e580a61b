"""The closed set of classes that a file can hold."""

import dataclasses
import pkgutil
from functools import cache
from importlib import import_module

from sklearn.base import BaseEstimator

import survbag


@cache
def _classes() -> dict[str, type]:
    found = {}
    for module in pkgutil.walk_packages(survbag.__path__, "survbag."):
        for name, value in vars(import_module(module.name)).items():
            ours = isinstance(value, type) and value.__module__ == module.name
            if ours and (dataclasses.is_dataclass(value) or issubclass(value, BaseEstimator)):
                found[name] = value
    del found["Sample"]
    return found


def is_known(kind: type) -> bool:
    """Tell whether a file can hold instances of exactly this class."""
    return _classes().get(kind.__name__) is kind


def known_class(name: str) -> type:
    """Find the class that a file's name for it stands for."""
    if name not in _classes():
        raise ValueError(f"it names the unknown class {name!r}")
    return _classes()[name]
