import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.reference import from_r

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def censoring_reference():
    return from_r("censoring")


@pytest.fixture(params=["untied", "tied", "zero"])
def case(request, censoring_reference):
    found = censoring_reference[request.param]
    return {**found, "data": pd.DataFrame(found["data"])}


@pytest.fixture
def cohort(censoring_reference):
    return pd.DataFrame(censoring_reference["untied"]["data"])


@pytest.fixture
def counts(cohort):
    return np.random.default_rng(0).poisson(1.0, len(cohort)).astype(float)


@pytest.fixture
def run_python():
    """Run code in a process of its own, which may crash or be interrupted."""

    def run(code):
        command = [sys.executable, "-c", textwrap.dedent(code)]
        environment = {**os.environ, "PYTHONPATH": str(ROOT)}
        result = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
