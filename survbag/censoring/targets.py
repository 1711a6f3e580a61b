"""The function of time that a regression predicts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

LABELS = {"time": "{}", "log": "log({})", "log1p": "log({} + 1)"}


@dataclass(frozen=True)
class Target:
    """A transform of min(T, horizon).

    Attributes
    ----------
    kind : {"time", "log", "log1p"}
    horizon : float
        Infinite if there is none.
    zero : float
        What a time of 0 counts as under the log.
    """

    kind: str
    horizon: float
    zero: float

    @classmethod
    def learn(cls, kind: str, horizon: float, time: np.ndarray) -> Self:
        """Let a time of 0 stand for half the smallest positive training time."""
        positive = time[time > 0]
        return cls(kind, horizon, min(positive.min(), horizon) / 2 if len(positive) else 1.0)

    def of(self, time: np.ndarray) -> np.ndarray:
        """Transform times."""
        time = np.minimum(time, self.horizon)
        if self.kind == "log":
            return np.log(np.where(time > 0, time, self.zero))
        return np.log1p(time) if self.kind == "log1p" else time

    def time(self, z: np.ndarray) -> np.ndarray:
        """Transform predictions back to times, from 0 to the horizon."""
        if self.kind != "time":
            z = np.minimum(z, np.log(np.finfo(float).max))
            z = np.exp(z) if self.kind == "log" else np.expm1(z)
        return np.clip(z, 0, self.horizon)

    def __str__(self) -> str:
        time = "T" if np.isinf(self.horizon) else f"min(T, {self.horizon:.4g})"
        return LABELS[self.kind].format(time)
