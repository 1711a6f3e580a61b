"""The function of time that a regression predicts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

LABELS = {"time": "{}", "log": "log({})", "log1p": "log({} + 1)"}


@dataclass(frozen=True)
class Target:
    """A transform of min(T, horizon)."""

    kind: str
    horizon: float  # infinite if there is none
    zero: float  # what a time of 0 counts as under the log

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

    def describe(self, time: np.ndarray) -> str:
        """Say what is predicted, and what became of any zeros among the training `time`s."""
        restricted = np.isfinite(self.horizon)
        label = LABELS[self.kind].format(f"min(T, {self.horizon:.4g})" if restricted else "T")
        mean = "mean" if self.kind == "time" else "geometric mean"
        text = f"{label}; a predicted time is a {mean}"
        text += f" restricted to the horizon {self.horizon:.4g}" if restricted else ", no horizon"
        if self.kind == "log" and (n_zeros := np.count_nonzero(time == 0)):
            text += f"; {n_zeros} zero times count as {self.zero:.4g}"
        return text
