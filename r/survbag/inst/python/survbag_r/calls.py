"""Calls from R, whose warnings and errors are handed back as text."""

import inspect
import io
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from operator import attrgetter
from typing import Any

import survbag
from survbag_r.tables import plain, records

FORMS = {"plain": plain, "table": records, "text": str}


def invoke(target: Any, name: str, arguments: list, options: dict | list, form: str) -> dict:
    """Read or call a member of `target`, or of survbag; give its value, warnings and error."""
    value, error = None, None
    with (
        warnings.catch_warnings(record=True) as caught,
        redirect_stdout(_Stream(sys.stdout, sys.__stdout__)),
        redirect_stderr(_Stream(sys.stderr, sys.__stderr__)),
    ):
        warnings.simplefilter("default", UserWarning)
        try:
            value = attrgetter(name)(survbag if target is None else target)
            if callable(value):
                _check_options(name, value, options)
                value = value(*arguments, **(options or {}))
            value = _Held(value) if form == "python" else FORMS[form](value)
        except (ValueError, TypeError, ImportError, OSError, RuntimeError) as refusal:
            value, error = None, "\n".join([str(refusal), *getattr(refusal, "__notes__", ())])
    return {"value": value, "warnings": [str(each.message) for each in caught], "error": error}


class _Stream:
    """Sends workers' output past R.

    Under RStudio and knitr, a write waits for R's thread, which is itself waiting for the worker.
    """

    def __init__(self, through_r: Any, direct: Any) -> None:
        self.through_r, self.direct = through_r, direct or io.StringIO()

    def __getattr__(self, name: str) -> Any:
        on_main = threading.current_thread() is threading.main_thread()
        return getattr(self.through_r if on_main else self.direct, name)


class _Held:
    """A value that reticulate must not convert."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _check_options(name: str, function: Callable, options: dict | list) -> None:
    """List the options when one is unknown."""
    if not options:
        return
    parameters = inspect.signature(function).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return
    if unknown := [option for option in options if option not in parameters]:
        known = ", ".join(option for option in parameters if option not in ("X", "y")) or "none"
        raise TypeError(f"{name} has no option {unknown[0]!r}. It has: {known}.")
