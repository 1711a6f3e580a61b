"""The one way in which kernels are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event

from survbag.kernel_cache import compile_cached, is_cached

Function = TypeVar("Function", bound=Callable[..., Any])

# numba compiles a callee anew for each constant that it is passed, but not for this.
integer = cast(Callable[[int], int], np.int64)

_REORDERING = {"reassoc", "contract"}


def kernel(function: Function) -> Function:
    """Compile a function once per machine, to run without the GIL."""
    return _compile(function, cache=True, nogil=True, _nrt=True)


def vector_kernel(function: Function) -> Function:
    """Compile like `kernel`, and let sums be reordered for SIMD. Tests for NaN still work."""
    return _compile(function, cache=True, nogil=True, fastmath=_REORDERING)


def inner_kernel(function: Function) -> Function:
    """Compile like `vector_kernel` a function that only kernels call and that allocates nothing.

    It counts no references, which would cost more than the arithmetic in short loops.
    """
    return _compile(function, fastmath=_REORDERING, no_cpython_wrapper=True, _nrt=False)


def read_only(array: np.ndarray) -> np.ndarray:
    """View any numbers in one form, as a kernel is compiled anew for each that it meets."""
    view = np.ascontiguousarray(array, float).view()
    view.flags.writeable = False
    return view


def _compile(function: Function, cache: bool = False, **options: Any) -> Function:
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, compile_cached(function, options) if cache else njit(**options)(function))


class _CompilationNotice(event.Listener):
    """Explains the pause the first time that one of our kernels is not in the cache."""

    shown = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("survbag.") and not self.shown:
            self.shown = True
            later = "later runs skip this"
            if not is_cached(module):
                later = "to skip this in later runs, set NUMBA_CACHE_DIR to a writable folder"
            print(f"survbag: compiling for this machine; {later}.", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
