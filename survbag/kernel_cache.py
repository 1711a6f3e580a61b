"""Where compiled kernels are kept.

numba notices a change only in a kernel's own file, though it compiles callees and constants from
other files into it. So each module's kernels get a folder of their own, inside numba's usual one,
named after the sources of that module and of all that it imports from this package.
"""

import hashlib
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

PACKAGE = Path(__file__).parent
IMPORT = re.compile(r"(?:from|import) survbag([.\w]*)(?: import (\([^)]*|.*))?")
KEY_LENGTH = 12

_config: Any = numba.config
_folders: dict[str, Path | None] = {}


def compile_cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Make a kernel with a cache, or without one where none can be kept or trusted."""
    if function.__module__ not in _folders:
        _folders[function.__module__] = _prepare_folder(function)
    if (folder := _folders[function.__module__]) is not None:
        # numba reads this setting as it makes the kernel, so other people's are not moved.
        usual, _config.CACHE_DIR = _config.CACHE_DIR, str(folder)
        try:
            with suppress(RuntimeError):
                compiled = numba.njit(cache=True, **options)(function)
                if _cache_path(compiled).is_relative_to(folder):
                    return compiled
        finally:
            _config.CACHE_DIR = usual
    return numba.njit(**options)(function)


def is_cached(module: str) -> bool:
    """Tell whether a module's kernels have a folder."""
    return _folders.get(module) is not None


def sources(path: Path) -> set[Path]:
    """List a file of this package, and all those that it imports, however indirectly."""
    found, waiting = set(), [path]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += _read(each)[1]
    return found


def _prepare_folder(function: Callable[..., Any]) -> Path | None:
    """Name the folder for the kernels of a function's module, and delete its forerunners."""
    if _config.DISABLE_JIT:
        return None
    path = PACKAGE.joinpath(*function.__module__.split(".")[1:]).with_suffix(".py")
    try:
        # numba has a place for each folder of sources, and raises an error if none is writable.
        home = _cache_path(numba.njit(cache=True)(function))
        digests = (_read(each)[0] for each in sorted(sources(path), key=str))
        folder = home / f"{path.stem}-{hashlib.sha256(b''.join(digests)).hexdigest()[:KEY_LENGTH]}"
    except (RuntimeError, OSError):
        return None
    if not folder.exists():
        for old in home.glob(f"{path.stem}-{'?' * KEY_LENGTH}"):
            if old != folder:
                shutil.rmtree(old, ignore_errors=True)
    return folder


def _cache_path(compiled: Any) -> Path:
    return Path(compiled.stats.cache_path)


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """Hash a file, and find those that it imports."""
    source = path.read_bytes()
    imported = [each for line in IMPORT.findall(source.decode()) for each in _files(*line)]
    return hashlib.sha256(source).digest(), imported


@cache
def _files(module: str, names: str) -> list[Path]:
    """Find what one line imports: a module, or a package and those of its members that are."""
    place = PACKAGE.joinpath(*module.split("."))
    if not place.is_dir():
        return [place.with_suffix(".py")] if place.with_suffix(".py").is_file() else []
    members = [place / name for name in re.findall(r"\w+", names)]
    files = [each / "__init__.py" for each in (place, *members)]
    return [each for each in files + [m.with_suffix(".py") for m in members] if each.is_file()]
