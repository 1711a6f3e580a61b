import importlib.util
import os
import signal

import pytest

os.environ["MPLBACKEND"] = "Agg"
# A shell starts background jobs deaf to Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--require-r", action="store_true", help="run the R tests; never skip them")


def pytest_runtest_setup(item):
    wanted = item.config.getoption("--require-r") or importlib.util.find_spec("rpy2")
    if item.get_closest_marker("r") and not wanted:
        pytest.skip("needs R and rpy2")
