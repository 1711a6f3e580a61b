"""A score together with each row's influence on it, from which intervals follow."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """A score, with arithmetic that carries its influence along by the delta method."""

    value: float  # NaN where the rows do not define the score
    # The derivative of `value` with respect to the logarithm of each row's weight.
    influence: np.ndarray  # (n_rows,)

    @classmethod
    def total(cls, terms: np.ndarray) -> "Estimate":
        """Add up one weighted term a row."""
        return cls(float(terms.sum()), terms)

    def undefined(self) -> "Estimate":
        """Make the missing score of the same rows."""
        return self * np.nan

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value + other.value, self.influence + other.influence)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other * -1.0

    def __mul__(self, factor: float) -> "Estimate":
        return Estimate(float(self.value * factor), self.influence * factor)

    def __truediv__(self, other: "Estimate") -> "Estimate":
        if not other.value > 0:
            return self.undefined()
        ratio = self.value / other.value
        return Estimate(ratio, (self.influence - ratio * other.influence) / other.value)
