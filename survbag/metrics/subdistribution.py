"""Fine and Gray's risk sets, which without a competing event are Cox's."""

import numpy as np

from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.outcome import Outcome
from survbag.survival.risk_sets import RiskSets, ratio

# Predicted risks are held this far from 0 and 1, where the log hazard is infinite.
SMALLEST_RISK = 1e-4


def log_hazard(survival: np.ndarray) -> np.ndarray:
    """Give the log cumulative hazard that predictions imply."""
    return np.log(-np.log(np.clip(survival, SMALLEST_RISK, 1 - SMALLEST_RISK)))


class Subdistribution:
    """Each fold's sets, in which a row stays after another event for as long as it might be seen.

    Attributes
    ----------
    cases : ndarray of shape (n_rows,)
        The weights of the rows that have the cause by `at`.
    deaths : ndarray of shape (n_sets,)
        Their sum in each set.
    """

    def __init__(
        self, outcome: Outcome, cause: int, at: float, weight: np.ndarray, fold: np.ndarray
    ) -> None:
        sets = self.sets = RiskSets(outcome, fold)
        self.cases = weight * ((outcome.cause == cause) & (outcome.time <= at))
        self.deaths = sets.leaving(self.cases)
        self.other = outcome.event & (outcome.cause != cause)
        self.G = np.ones(len(sets.times))
        if self.other.any():
            G = BoundKaplanMeier(outcome).fit(weight).before(fold, sets.times[None])[0]
            self.G = np.where(np.isfinite(G), G, 0.0)
        self.start, self.end = sets.edges[:-1].repeat(np.diff(sets.edges)), sets.edges[fold + 1]

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Add up the rows' values, which must not be negative, over each set."""
        if not self.other.any():
            return self.sets.at_risk(values)
        gone = np.append(0.0, ratio(self.sets.leaving(values * self.other), self.G).cumsum())
        return self.sets.at_risk(values) + self.G * (gone[:-1] - gone[self.start])

    def met(self, values: np.ndarray) -> np.ndarray:
        """Add up the sets' values over each row's time in them."""
        first, last = self.sets.first, self.sets.last
        plain, fading = (np.append(0.0, each.cumsum()) for each in (values, values * self.G))
        after = ratio(fading[self.end] - fading[last + 1], self.G[last])
        return plain[last + 1] - plain[first] + self.other * after

    def means(self, columns: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each set's total of `risk`, and its means of `columns`, which has one a row."""
        total = self.sum(risk)
        return total, np.array([ratio(self.sum(risk * x), total) for x in columns])

    def derivatives(self, columns: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each row's part of the score, in the shape of `columns`, and the information."""
        total, means = self.means(columns, risk)
        hazard = ratio(self.deaths, total)
        expected = risk * self.met(hazard)
        residuals = self.cases * (columns - means[:, self.sets.last]) - expected * columns
        residuals += risk * np.array([self.met(hazard * mean) for mean in means])
        return residuals, (expected * columns) @ columns.T - (self.deaths * means) @ means.T
