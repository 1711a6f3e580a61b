"""The only place where R is called. Arrays go in and come out; no R object is kept."""

import ctypes
import os
import signal
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from survbag.parallel import on_calling_thread

INSTALL = (
    "Install them with `conda install -c conda-forge rpy2 r-base r-survival r-polspline` and "
    "activate that environment; or, beside an R of your own, with `pip install rpy2` and "
    '`install.packages(c("survival", "polspline"))`. With R 4.2, whose library lacks R_getVar, '
    'also run `pip install "rpy2-rinterface<3.6.6"`. Or use censoring="km", which needs no R.'
)

NO_PACKAGE = "This censoring model needs R's {} package."

Extra = np.ndarray | bytes | list[str]


class Reply(NamedTuple):
    """What an R function gave: its numbers, its warnings, and its error if it stopped."""

    numbers: np.ndarray
    notes: Counter[str]
    error: str | None


def call(name: str, table: np.ndarray, settings: ArrayLike, *extras: Extra) -> Reply:
    """Run a function of bridge.R, from any worker.

    `table` has one row for each of R's columns, which is R's own order in memory.
    """
    # Each object that crosses costs a tenth of a small Cox fit, so the numbers cross as one.
    numbers = np.concatenate((table.shape[::-1], table.ravel(), settings), dtype=float)
    return on_calling_thread(lambda: _session().run(name, numbers, extras))


def require(package: str) -> None:
    """Start R and load `package`, or raise an ImportError that says how to install them."""
    on_calling_thread(lambda: _session().load(package))


def source() -> str:
    """Give the code of bridge.R."""
    return files(__package__).joinpath("bridge.R").read_text()


def host(run: Callable[..., Any]) -> None:
    """Use the R session that this Python runs in, and not rpy2.

    `run` takes the name of a function of bridge.R, and a list of its arguments.
    """
    global _host
    _host = _Host(run)


class Packed(bytes):
    """An R function, as bridge.R's `pack` gives it."""


def is_r_object(value: Any) -> bool:
    """Tell whether `value` comes from rpy2, without starting R."""
    return hasattr(type(value), "__sexp__")


def serialise(value: Any) -> bytes:
    """Turn an R function into bytes, which threads and other processes can safely hold."""
    return on_calling_thread(lambda: _session().serialise(value))


_lock = threading.RLock()
_host: "_Host | None" = None


def _session() -> "_Session | _Host":
    with _lock:
        return _host or _start()


@cache
def _start() -> "_Session":
    try:
        return _Session()
    # A missing or mismatched R surfaces from rpy2 as any of half a dozen types.
    except Exception as error:
        raise ImportError(f"This censoring model needs R and rpy2 ({error}). {INSTALL}") from error


class _Host:
    """The R session that started this Python."""

    def __init__(self, run: Callable[..., Any]) -> None:
        self.function = run

    def load(self, package: str) -> None:
        if not self._call("load", package):
            remedy = f'Install it with install.packages("{package}").'
            raise ImportError(f"{NO_PACKAGE.format(package)} {remedy}")

    def serialise(self, value: Any) -> bytes:
        return _start().serialise(value)

    def run(self, name: str, numbers: np.ndarray, extras: tuple[Extra, ...]) -> Reply:
        raw = (bytearray(each) if isinstance(each, bytes) else each for each in extras)
        numbers, notes, error, interrupted = self._call(name, numbers, *raw)
        if interrupted:
            raise KeyboardInterrupt
        return _reply(np.array(numbers), notes, error)

    def _call(self, name: str, *arguments: Any) -> Any:
        _require_main_thread()
        return self.function(name, list(arguments))


class _Session:
    """The process's one R. It uses rpy2.rinterface, which ignores users' global converters."""

    def __init__(self) -> None:
        from rpy2 import rinterface
        from rpy2.rinterface_lib import embedded, openrlib

        self.r, self.library, self.lock = rinterface, openrlib.rlib, openrlib.rlock
        self.inside_r = embedded.is_r_externally_initialized()
        self._check_thread()
        with warnings.catch_warnings(), _keeping_interrupt_handlers():
            # Dask's workers start R off their main thread, which rpy2 remarks on.
            warnings.filterwarnings("ignore", "R is not initialized by the main thread")
            rinterface.initr()
        with self.lock:
            scope = rinterface.baseenv["new.env"](parent=rinterface.baseenv)
            functions = rinterface.evalr(source(), envir=scope)
            self.functions = dict(zip(functions.names, functions, strict=True))
        self.loaded: set[str] = set()
        self.interrupted = False

    def load(self, package: str) -> None:
        if package in self.loaded:
            return
        self._check_thread()
        with self.lock:
            if not self.functions["load"](package)[0]:
                raise ImportError(f"{NO_PACKAGE.format(package)} {INSTALL}")
        self.loaded.add(package)

    def serialise(self, value: Any) -> bytes:
        self._check_thread()
        with self.lock:
            return np.asarray(self.functions["pack"](value)).tobytes()

    def run(self, name: str, numbers: np.ndarray, extras: tuple[Extra, ...]) -> Reply:
        self._check_thread()
        # rpy2 swallows a KeyboardInterrupt raised while R runs, so hold it until R returns.
        hold = not self.inside_r and _on_main_thread()
        with self.lock:
            previous = signal.signal(signal.SIGINT, self._hold_interrupt) if hold else None
            try:
                return self._read(self.functions[name](*map(self._vector, (numbers, *extras))))
            finally:
                if hold:
                    signal.signal(signal.SIGINT, previous)
                    self._release_interrupt()

    def _check_thread(self) -> None:
        if self.inside_r:
            _require_main_thread()

    def _hold_interrupt(self, *_: Any) -> None:
        self.interrupted = True
        setattr(self.library, interrupt_flag(os.name), 1)

    def _release_interrupt(self) -> None:
        if self.interrupted:
            self.interrupted = False
            setattr(self.library, interrupt_flag(os.name), 0)
            signal.raise_signal(signal.SIGINT)

    def _vector(self, value: Any) -> Any:
        if isinstance(value, list):
            return self.r.StrSexpVector(value)
        kind = self.r.ByteSexpVector if isinstance(value, bytes) else self.r.FloatSexpVector
        return kind.from_memoryview(memoryview(value))

    def _read(self, result: Any) -> Reply:
        if isinstance(result, self.r.FloatSexpVector):
            return Reply(_array(result), Counter(), None)
        numbers, notes, error, interrupted = result
        if interrupted[0] and not self.interrupted:
            raise KeyboardInterrupt
        return _reply(_array(numbers), notes, error)


def interrupt_flag(system: str) -> str:
    """Name the variable by which R's library learns of Ctrl-C."""
    return "UserBreak" if system == "nt" else "R_interrupts_pending"


def _reply(numbers: np.ndarray, notes: Any, error: Any) -> Reply:
    messages = Counter({" ".join(note.split()): 1 for note in notes})
    return Reply(numbers, messages, error[0] if len(error) else None)


def _require_main_thread() -> None:
    if not _on_main_thread():
        raise RuntimeError(
            "Inside an R session, R censoring models must be fitted from the main thread. "
            "Use survbag's own n_jobs, or worker processes, in place of your own threads."
        )


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _keeping_interrupt_handlers() -> Iterator[None]:
    """Undo rpy2's reset of Ctrl-C, which would leave a surrounding R session deaf to it.

    That session's handler is written in C, where the signal module cannot see it.
    """
    pointer, number = ctypes.c_void_p, ctypes.c_int
    get_in_c = ctypes.PYFUNCTYPE(pointer, number)(("PyOS_getsig", ctypes.pythonapi))
    set_in_c = ctypes.PYFUNCTYPE(pointer, number, pointer)(("PyOS_setsig", ctypes.pythonapi))
    in_python, in_c = signal.getsignal(signal.SIGINT), get_in_c(signal.SIGINT)
    yield
    if _on_main_thread():
        if in_python is not None:
            signal.signal(signal.SIGINT, in_python)
        set_in_c(signal.SIGINT, in_c)


def _array(vector: Any) -> np.ndarray:
    return np.array(vector.memoryview()) if len(vector) else np.empty(0)
