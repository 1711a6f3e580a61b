"""The one way in which kernels are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function once per machine, to run without the GIL."""
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy", _nrt=True)(function))


def vector_kernel(function: Function) -> Function:
    """Compile like `kernel`, and let sums be reordered for SIMD. Tests for NaN still work."""
    compiler = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(Function, compiler(function))


def inner_kernel(function: Function) -> Function:
    """Compile like `vector_kernel` a function that only kernels call and that allocates nothing.

    It counts no references, which would cost more than the arithmetic in short loops.
    """
    compiler = njit(
        error_model="numpy",
        fastmath={"reassoc", "contract"},
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    return cast(Function, compiler(function))


class _CompilationNotice(event.Listener):
    """Explains the pause the first time that one of our kernels is not in the cache."""

    shown = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("survbag.") and not self.shown:
            self.shown = True
            print("survbag: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
