"""Each row's status at a time, weighted to make up for the rows whose status is unknown."""

from typing import NamedTuple

import numpy as np


class Status(NamedTuple):
    """Whether each row is alive, and the weight of that fact: 0 where it is unknown."""

    alive: np.ndarray
    weight: np.ndarray

    def residuals(self, survival: np.ndarray) -> np.ndarray:
        """Give the errors of predictions, whose squares add up to the Brier score."""
        return (self.alive - survival) * np.sqrt(self.weight)

    @property
    def cases(self) -> np.ndarray:
        """The weights of the dead."""
        return self.weight * ~self.alive

    @property
    def controls(self) -> np.ndarray:
        """The weights of the living."""
        return self.weight * self.alive


def step_shares(times: np.ndarray) -> np.ndarray:
    """Weigh ascending `times` to average a step function from the first to the last."""
    return np.append(np.diff(times), 0.0) / (times[-1] - times[0]) if len(times) > 1 else np.ones(1)
