import hashlib
import importlib.util
import os
import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# numba's cache does not notice a changed callee in another file, so key it on all the kernels.
sources = (path.read_bytes() for path in sorted((ROOT / "survbag").rglob("*.py")))
digest = hashlib.sha256(b"".join(text for text in sources if b"kernel" in text)).hexdigest()
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".numba_cache" / digest[:16]))
os.environ["MPLBACKEND"] = "Agg"
# A shell starts background jobs deaf to Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--require-r", action="store_true", help="run the R tests; never skip them")


def pytest_runtest_setup(item):
    wanted = item.config.getoption("--require-r") or importlib.util.find_spec("rpy2")
    if item.get_closest_marker("r") and not wanted:
        pytest.skip("needs R and rpy2")
