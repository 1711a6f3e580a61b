"""The one way in which kernels are compiled."""

import gc
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit
from numba.core import event

from survbag.kernel_cache import compile_cached, is_cached

Function = TypeVar("Function", bound=Callable[..., Any])

# numba compiles a callee anew for each constant that it is passed, but not for this.
integer = cast(Callable[[int], int], np.int64)

_config: Any = config
_REORDERING = {"reassoc", "contract"}


def kernel(function: Function) -> Function:
    """Compile a function once per machine, to run without the GIL."""
    return _compile(function, cache=True, nogil=True, _nrt=True)


def vector_kernel(function: Function) -> Function:
    """Compile like `kernel`, and let sums be reordered for SIMD. Tests for NaN still work."""
    return _compile(function, cache=True, nogil=True, fastmath=_REORDERING)


def inner_kernel(function: Function) -> Function:
    """Compile like `vector_kernel` a function that only kernels call and that allocates nothing.

    It is inlined and counts no references: a call would cost more than a short loop's arithmetic.
    """
    return _compile(
        function, fastmath=_REORDERING, no_cpython_wrapper=True, _nrt=False, forceinline=True
    )


def read_only(array: np.ndarray) -> np.ndarray:
    """View any numbers in one form, as a kernel is compiled anew for each that it meets."""
    view = np.ascontiguousarray(array, float).view()
    view.flags.writeable = False
    return view


def inlined(function: Function) -> Function:
    """Copy a function into each kernel that calls it, which may then pass it other kernels."""
    return _compile(function, inline="always")


def _compile(function: Function, cache: bool = False, **options: Any) -> Function:
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, compile_cached(function, options) if cache else njit(**options)(function))


class _Compilation(event.Listener):
    """Explains the pause when one of our kernels is first compiled, and shortens it.

    numba compiles one kernel at a time, and a callee in the middle of its caller.
    """

    def __init__(self) -> None:
        self.announced = False
        self.before: list[tuple[Any, bool]] = []

    def on_start(self, compilation: event.Event) -> None:
        compiled = compilation.data["dispatcher"]
        module = compiled.py_func.__module__ or ""
        self.before.append((_config.OPT, gc.isenabled()))
        if module.startswith("survbag."):
            self._announce(module)
            gc.disable()
            # Level 3 copies loops, and each caller up the chain would compile the copies again.
            usual, is_inner = self.before[0][0], compiled.targetoptions.get("no_cpython_wrapper")
            _config.OPT = type(usual)(2) if is_inner and usual > 2 else usual

    def on_end(self, compilation: event.Event) -> None:
        _config.OPT, was_collecting = self.before.pop()
        if was_collecting:
            gc.enable()

    def _announce(self, module: str) -> None:
        if not self.announced:
            self.announced, later = True, "later runs skip this"
            if not is_cached(module):
                later = "to skip this in later runs, set NUMBA_CACHE_DIR to a writable folder"
            print(f"survbag: compiling for this machine; {later}.", file=sys.stderr)


event.register("numba:compile", _Compilation())
