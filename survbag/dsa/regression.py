"""The mean of a response, or the chances of classes."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from survbag.dsa.fold import Fold, Problem
from survbag.dsa.losses.families import Family
from survbag.dsa.losses.response import Loss, Response
from survbag.dsa.screening import screen
from survbag.dsa.searches import EMPTY_FOLD, Rows, RowSearches, Searches, SeededSplit
from survbag.dsa.splines.dictionary import Dictionary, price_for
from survbag.dsa.splines.growth import grow
from survbag.dsa.splines.searches import ClassSearches, SplineSearches
from survbag.dsa.splines.table import Table
from survbag.inputs.sample import Sample


@dataclass(frozen=True)
class RegressionFold(Fold):
    """A fold with a response for each of the sample's rows."""

    family: Family
    response: Response
    weight: np.ndarray  # of the loss, and 0 outside the training rows

    def risks(self, values: np.ndarray, sample: Sample) -> np.ndarray:
        """Average the family's loss."""
        rows, response = self.split.validation, self.response
        own = sample.weight[rows]
        return (
            self.family.loss(values, response.y[rows]) @ (own * response.weight[rows]) / own.sum()
        )

    def moments(self) -> tuple[float, float]:
        """Give the training response's mean and standard deviation."""
        y, share = self.response.y[:, -1], self.weight / self.weight.sum()
        mean = share @ y
        deviation = np.sqrt(share @ (y - mean) ** 2)
        return float(mean), float(deviation) if deviation > 1e-12 * abs(mean) else 1.0


@dataclass(frozen=True)
class RegressionProblem(Problem):
    """The mean of a response that the `loss` makes for each row."""

    loss: Loss
    family: Family

    def learn(self, split: SeededSplit) -> RegressionFold:
        """Learn the response, the columns and the bootstraps."""
        sample, grid, weights = self.sample, self.grid, self.training_weights(split)
        own, response = weights.values, self.loss.learn(weights, split.number)
        weight, notes = own * response.weight, Counter(response.notes)
        if not weight.any():
            weight = own
            notes[EMPTY_FOLD] += 1
        columns, binary = screen(grid, sample, own, response.y, weight)
        rows = Rows(columns, columns.apply(sample.values), response, weight, split.train)
        if grid.spline and columns.rotation is None:
            shapes = columns.hinges(sample, own, grid.center)
            searches = self._spline_searches(split, rows, shapes, price_for(len(columns), own))
            columns = columns.with_hinges(shapes)
        else:
            indicates = np.where(binary, columns.feature[: len(binary)], -1)
            searches = RowSearches(
                split, grid, self.bootstraps(split), rows, self.family, indicates
            )
        return RegressionFold(columns, searches, notes, self.family, response, weight)

    def n_subjects(self, rows: np.ndarray) -> float:
        """Tell how many independent subjects some rows are worth."""
        weight, groups = self.sample.weight * rows, self.sample.groups
        return weight.sum() if groups is None else min(weight.sum(), len(set(groups[weight > 0])))

    def log_evidence(self, risk: np.ndarray, validated: np.ndarray) -> np.ndarray:
        """Count each subject once."""
        return self.n_subjects(validated) * self.family.log_likelihood(risk)

    def _spline_searches(
        self, split: SeededSplit, rows: Rows, shapes: np.ndarray, price: float
    ) -> Searches:
        grid, responses = self.grid, rows.response.y.T
        dictionary = Dictionary.of_lines(rows.columns.feature, shapes.shape[1], grid.forced, price)
        # Of two classes, either tells all.
        for y in responses[int(len(responses) == 2) :]:
            table = Table.weighted(rows.X, y, rows.weight, shapes)
            dictionary = grow(dictionary, table, grid.n_searched_lines, grid.widest_limits)
        own = split, grid, self.bootstraps(split), dictionary
        if len(responses) == 1:
            return SplineSearches.of(*own, table, rows)
        return ClassSearches.of(*own, shapes, rows, self.family)
