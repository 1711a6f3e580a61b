"""Each row's status at a time, weighted to make up for the rows whose status is unknown."""

from typing import NamedTuple

import numpy as np


class Status(NamedTuple):
    """Whether each row is free of the scored cause, and the weight of that fact: 0 if unknown."""

    alive: np.ndarray
    weight: np.ndarray

    def residuals(self, survival: np.ndarray) -> np.ndarray:
        """Give the errors of predictions, whose squares add up to the Brier score."""
        return (self.alive - survival) * np.sqrt(self.weight)

    @property
    def cases(self) -> np.ndarray:
        """The weights of those who have had the cause."""
        return self.weight * ~self.alive

    @property
    def controls(self) -> np.ndarray:
        """The weights of the rest."""
        return self.weight * self.alive


def step_shares(times: np.ndarray) -> np.ndarray:
    """Weigh ascending `times` to average a step function from the first to the last."""
    return np.append(np.diff(times), 0.0) / (times[-1] - times[0]) if len(times) > 1 else np.ones(1)
