"""How an estimator of one kind of event comes to hold a model for each competing cause.

Such a fit has none of the estimator's own attributes, so its own methods cannot run. They are
rerouted here, and the estimator's code need not know of causes.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from survbag.inputs.messages import show
from survbag.inputs.status import find_cause

MODELS = "cause_models_"
# What stands in for a method without `cause`. The others need one.
COMBINED = {"importance": "_rank_for_causes", "summary": "_summarise_causes"}


def reroute(kind: type, shared: type) -> None:
    """Wrap the public methods that `kind` adds to those that all causes have `shared`."""
    for name in dir(kind):
        method = inspect.getattr_static(kind, name)
        if name[0] == "_" or not inspect.isfunction(method) or hasattr(method, "rerouted"):
            continue
        if name in COMBINED or not hasattr(shared, name):
            setattr(kind, name, _by_cause(method, COMBINED.get(name)))


def belongs_to_a_cause(model: Any, name: str) -> str:
    """Say where to find what only one cause's model has."""
    causes = list(model.cause_models_)
    return (
        f"This {type(model).__name__} has a model for each of the causes {show(causes)}, and "
        f"{name} belongs to one of them: write fit.{MODELS}[{causes[0]!r}].{name}."
    )


def _by_cause(method: Callable, combined: str | None) -> Callable:
    @wraps(method)
    def rerouted(self: Any, *args: Any, cause: Any = None, **options: Any) -> Any:
        if MODELS not in vars(self):
            find_cause((), cause)
            return method(self, *args, **options)
        # A cause's own survival curve overstates its risk, so is not handed out unasked.
        if "survival" in method.__name__:
            raise ValueError(belongs_to_a_cause(self, f"{method.__name__}(...)"))
        if cause is not None or combined is None:
            label = self.design_.causes[find_cause(self.design_.causes, cause) - 1]
            return method(self.cause_models_[label], *args, **options)
        return getattr(self, combined)(*args, **options)

    rerouted.rerouted = True  # type: ignore[attr-defined]
    signature = inspect.signature(method)
    keyword = inspect.Parameter("cause", inspect.Parameter.KEYWORD_ONLY, default=None)
    rerouted.__signature__ = signature.replace(  # type: ignore[attr-defined]
        parameters=sorted([*signature.parameters.values(), keyword], key=lambda each: each.kind)
    )
    return rerouted
