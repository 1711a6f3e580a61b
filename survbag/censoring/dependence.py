"""Whether leaving, or entering, depends on the covariates, and if so how."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from survbag.censoring.covariates import read_features
from survbag.censoring.cox import CERTAIN
from survbag.inputs.design import Design
from survbag.inputs.lines import Lines, offered_lines
from survbag.inputs.messages import show
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling, tail_limits
from survbag.inputs.weights import Weights
from survbag.survival.cox.ridge import fit_cox
from survbag.survival.cox.sweep import make_sweep
from survbag.survival.risk_sets import RiskSets

# The chance of leaving Kaplan-Meier when censoring is independent.
LEVEL = 0.01
# Among thousands of columns, one penalty would shrink the few that matter to nothing.
MOST_COLUMNS = 20
# Where follow-up depends on the date of entry, some rows have no chance of reaching a time, and
# their neighbours' weights would explode. None may exceed Kaplan-Meier's by more than this times
# the root of the number of rows, which lets the bias fade as the variance does.
RATIO_RATE = 0.25


def most_ratio(weights: np.ndarray) -> float:
    """Bound the ratio of a row's weight to Kaplan-Meier's."""
    return 1 + RATIO_RATE * np.sqrt(weights.sum())


class Dependence(NamedTuple):
    """What the columns' tests found about the hazard of an outcome."""

    names: str  # of the significant columns; empty if there are none
    columns: np.ndarray  # (n_rows, n_columns)
    strongest: np.ndarray  # their positions
    outcome: Outcome
    weights: Weights

    def risk(self) -> np.ndarray:
        """Give each row's relative risk, by a shrunken Cox model of the strongest columns."""
        X = self.columns.take(self.strongest, axis=1)
        coef = fit_cox(X, make_sweep(self.outcome, self.weights)).coef
        return np.exp((X @ coef).clip(-CERTAIN, CERTAIN))


@dataclass(frozen=True)
class Suspects:
    """The columns that are tested."""

    sample: Sample
    design: Design
    values: np.ndarray
    lines: Lines

    @classmethod
    def read(cls, formula: str | None, sample: Sample) -> Self:
        """Encode the covariates of `formula`, or else the sample's."""
        design, values = read_features(formula, sample)
        lines = offered_lines(replace(sample, design=design, values=values), missingness=True)
        return cls(sample, design, values, lines)

    def test(self, outcome: Outcome, sets: RiskSets, weights: np.ndarray) -> Dependence:
        """Test each column's effect on the hazard of `outcome`."""
        X = self._columns(weights)
        residuals = weights * (sets.event - sets.met(sets.hazard(weights)))
        # Sums by subject allow for weights and repeats; the 1 keeps rounding from counting.
        if self.sample.groups is None:
            squares = np.einsum("i,ij,ij->j", residuals**2, X, X)
        else:
            scores = sparse.csr_array((residuals, (self.sample.groups, np.arange(len(X))))) @ X
            squares = np.einsum("ij,ij->j", scores, scores)
        statistic = (residuals @ X) ** 2 / (squares + 1)
        n_found = np.count_nonzero(statistic > chdtri(1, LEVEL / max(len(statistic), 1)))
        strongest = np.argsort(-statistic.round(9), kind="stable")[:MOST_COLUMNS]
        names = show(self.lines.take(strongest[:n_found]).names(self.design)) if n_found else ""
        return Dependence(names, X, strongest, outcome, replace(self.sample.weights, given=weights))

    def _columns(self, weights: np.ndarray) -> np.ndarray:
        matrix = self.lines.read(self.values)
        matrix.clip(*tail_limits(matrix.compress(weights > 0, axis=0)), out=matrix)
        scaling = Scaling.learn(matrix, weights).for_ridge()
        return scaling.standardise(matrix.clip(scaling.low, scaling.high, out=matrix))
