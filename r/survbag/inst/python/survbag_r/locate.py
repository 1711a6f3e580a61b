"""Import the survbag that this R package was built with, whatever else is installed."""

import re
import sys
from importlib import metadata, util
from pathlib import Path

BUNDLED = Path(__file__).parents[1] / "bundled" / "survbag"


def unmet(requirements: list[str]) -> list[str]:
    """List the requirements, such as "numpy>=2.0", that this Python lacks."""
    return [each for each in requirements if not _is_met(*each.split(">="))]


def _is_met(name: str, least: str) -> bool:
    try:
        return _numbers(metadata.version(name)) >= _numbers(least)
    except metadata.PackageNotFoundError:
        return False


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def choose() -> str | None:
    """Put the bundled source first on the path; if that is too late, tell what was imported.

    An installed copy with the very same source is kept, as its kernels may be compiled already.
    """
    found = util.find_spec("survbag")
    folder = Path(found.origin).parent if found and found.origin else None
    if folder and _sources(folder) == _sources(BUNDLED):
        return None
    if "survbag" in sys.modules:
        return str(folder)
    sys.path.insert(0, str(BUNDLED.parent))
    return None


def _sources(folder: Path) -> dict[Path, bytes]:
    paths = (*folder.rglob("*.py"), *folder.rglob("*.R"))
    return {path.relative_to(folder): path.read_bytes() for path in paths}
