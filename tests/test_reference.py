"""Predictions stay as they were frozen by tests/fixtures/make_reference.py."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.fixtures.make_reference import DATA_SETS, FILE, MODELS, predict


@pytest.mark.parametrize("data", DATA_SETS)
@pytest.mark.parametrize("model", MODELS)
def test_predictions_are_unchanged(model, data):
    with np.load(FILE) as frozen:
        assert_allclose(predict(model, data), frozen[f"{model} {data}"], rtol=1e-6, atol=1e-7)
