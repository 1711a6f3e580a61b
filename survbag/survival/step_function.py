"""Curves in the form that scikit-survival's tools expect."""

from typing import Any

import numpy as np

from survbag.survival.curves import Curve


class StepFunction(Curve):
    """A curve that can be called with a time or with several."""

    def __call__(self, times: Any) -> np.ndarray:
        """Read the curve at `times`."""
        return self.at(times)

    @property
    def x(self) -> np.ndarray:
        """Where the steps are."""
        return self.times

    @property
    def y(self) -> np.ndarray:
        """The value from each step onwards."""
        return self.values
