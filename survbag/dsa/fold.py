"""Searching the resamples of one set of training rows."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from survbag.dsa.basis import Basis
from survbag.dsa.grid import Grid
from survbag.dsa.losses.censored import CensoredResponse
from survbag.dsa.losses.families import Family
from survbag.dsa.losses.response import Loss, Response
from survbag.dsa.screening import screen
from survbag.dsa.search.walk import Limits, Menu, Path, polynomial_menu, search
from survbag.dsa.splines import spline_menu
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.inputs.weights import Weights
from survbag.resampling.bootstraps import Batch, Bootstrap, Resample, make_bootstrap

EMPTY = EMPTY_FOLD, EMPTY_RESAMPLE = (
    "no event in a fold's training rows, so they were fitted unweighted",
    "no event in a resample, so all its fold's training rows stood in",
)


# From the lines that a search may use, and its limits, to its path.
Searcher = Callable[[np.ndarray, Limits], Path]


class SeededSplit(NamedTuple):
    """Rows to learn from and rows to judge on. The final fit is number -1."""

    number: int
    train: np.ndarray
    validation: np.ndarray
    seed: np.random.SeedSequence


class Task(NamedTuple):
    """Some searches of a batch of one fold's resamples."""

    fold: int
    searches: list[int]
    batch: Batch


@dataclass(frozen=True)
class Problem(ABC):
    """What to fit."""

    sample: Sample
    grid: Grid

    @abstractmethod
    def learn(self, split: SeededSplit) -> "Fold":
        """Learn all that a split's resamples share from its training rows."""

    @abstractmethod
    def log_evidence(self, risk: np.ndarray) -> np.ndarray:
        """Turn risks by search and size into each model's log evidence, up to a constant."""

    def training_weights(self, split: SeededSplit) -> Weights:
        """Give weight to the training rows alone."""
        weights = self.sample.weights.only(split.train)
        if not weights.values.any():
            raise ValueError("A split of cv has no training row of positive sample_weight.")
        return weights


@dataclass(frozen=True)
class RegressionProblem(Problem):
    """The mean of a response that the `loss` makes for each row."""

    loss: Loss
    family: Family

    def learn(self, split: SeededSplit) -> "Fold":
        """Learn the response, the columns and the bootstrap."""
        sample, grid, weights = self.sample, self.grid, self.training_weights(split)
        own, response = weights.values, self.loss.learn(weights, split.number)
        weight, notes = own * response.weight, Counter(response.notes)
        if not weight.any():
            weight = own
            notes[EMPTY_FOLD] += 1
        columns, binary = screen(grid, sample, own, response.y, weight)
        bootstraps = bootstraps_for(grid, sample.take(split.train))
        X = columns.apply(sample.values)
        menu = polynomial_menu(np.where(binary, columns.feature[: len(binary)], -1), grid.forced)
        if grid.spline and columns.rotation is None:
            menu = spline_menu(
                grid, sample.design, columns, sample.values, X, own, response.y[:, -1], weight
            )
        return Fold(
            split,
            grid,
            self.family,
            sample.design,
            response,
            weight,
            columns,
            X,
            menu,
            bootstraps,
            notes,
        )

    @property
    def n_subjects(self) -> float:
        """How many independent subjects the sample is worth."""
        weight, groups = self.sample.weight, self.sample.groups
        return weight.sum() if groups is None else min(weight.sum(), len(set(groups[weight > 0])))

    def log_evidence(self, risk: np.ndarray) -> np.ndarray:
        """Count each subject once."""
        return self.n_subjects * self.family.log_likelihood(risk)


@dataclass(frozen=True)
class Fold:
    """All that is learnt once from a split's training rows. Arrays span the whole sample."""

    split: SeededSplit
    grid: Grid
    family: Family
    design: Design
    response: Response
    weight: np.ndarray
    columns: Basis
    X: np.ndarray
    menu: Menu
    bootstraps: dict[str | None, Bootstrap]
    notes: Counter[str]

    @property
    def n_outputs(self) -> int:
        """The number of polynomials in each model of a path."""
        return self.family.n_outputs

    @property
    def shapes(self) -> np.ndarray:
        """The shapes of the lines in a path's terms."""
        return self.menu.shapes

    @property
    def n_given(self) -> int:
        """How many terms come first in each model of a path, without having been searched for."""
        return 0

    @property
    def period_shares(self) -> np.ndarray | None:
        """If the outputs are periods of follow-up, the weight of each in an average over time."""
        return None

    def tasks(self, number: int, searches: list[int]) -> list[Task]:
        """Divide the searches of this fold, the `number`-th of its list, into tasks."""
        tasks = []
        for kind, bootstrap in self.bootstraps.items():
            if wanted := [i for i in searches if self.grid.searches[i].bootstrap == kind]:
                batches = bootstrap.batches(self.grid.n_estimators, self.split.seed)
                tasks += [Task(number, wanted, batch) for batch in batches]
        return tasks

    def paths(self, task: Task, notes: Counter[str]) -> Iterator[tuple[int, Path]]:
        """Yield each search's number and path, one resample after another."""
        grid, n_forced = self.grid, self.grid.n_forced_lines
        kind = grid.searches[task.searches[0]].bootstrap
        limits = [grid.limits(plan) for plan in grid.searches]
        entropy = task.batch.seed.generate_state(2).tolist()
        for number, resample in enumerate(self.bootstraps[kind].draw(task.batch)):
            searcher = self._searcher(resample, kind is not None, notes, [*entropy, number])
            for i in task.searches:
                plan = grid.searches[i]
                columns = np.arange(n_forced + plan.n_tried)
                if not plan.is_full:
                    # A seed of its own makes the draw the same whichever searches are run.
                    seed = [*entropy, number, i]
                    drawn = np.random.default_rng(seed).choice(plan.n_screened, plan.n_tried, False)
                    columns[n_forced:] = n_forced + np.sort(drawn)
                yield i, searcher(columns, limits[i])

    def risks(self, values: np.ndarray, sample: Sample) -> np.ndarray:
        """Judge predictions of shape (..., n_outputs, n_validation_rows)."""
        rows, response = self.split.validation, self.response
        own = sample.weight[rows]
        return (
            self.family.loss(values, response.y[rows]) @ (own * response.weight[rows]) / own.sum()
        )

    def standard(self, values: np.ndarray) -> np.ndarray:
        """Express predictions in standard deviations from the mean of the training response."""
        mean, deviation = self.moments()
        return (values - mean) / deviation

    def moments(self) -> tuple[float, float]:
        """Give the training response's mean and standard deviation."""
        y = self.response.y[:, -1]
        mean = np.average(y, weights=self.weight)
        deviation = np.sqrt(np.average((y - mean) ** 2, weights=self.weight))
        return float(mean), float(deviation) if deviation > 1e-12 * abs(mean) else 1.0

    def _searcher(
        self, resample: Resample, refit: bool, notes: Counter[str], seed: list[int]
    ) -> Searcher:
        data, n_refits = self._data(resample, refit, notes), self.family.n_refits
        return lambda columns, limits: search(*data, columns, self.menu, limits, n_refits)

    def _data(
        self, resample: Resample, refit: bool, notes: Counter[str]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weight = np.bincount(self.split.train, resample.weights, len(self.X))
        response = self.response
        if refit:
            response = response.resampled(weight)
            notes.update(response.notes)
        weight *= response.weight
        if (extra := resample.synthetic) is not None:
            # Rows from the prior are complete data, so they need no censoring weights.
            z = cast(CensoredResponse, self.response).target.of(extra.outcome.time)
            X = np.vstack([self.X, self.columns.apply(extra.values)])
            return X, np.vstack([response.y, z[:, None]]), np.append(weight, extra.weights)
        if not weight.any():
            notes[EMPTY_RESAMPLE] += refit
            return self.X, self.response.y, self.weight
        return self.X, response.y, weight


def bootstraps_for(grid: Grid, training: Sample) -> dict[str | None, Bootstrap]:
    """Prepare each bootstrap that the searches use."""
    kinds = dict.fromkeys(plan.bootstrap for plan in grid.searches)
    return {kind: make_bootstrap(kind, training, grid.proper) for kind in kinds}


def learn_fold(problem: Problem, split: SeededSplit) -> Fold:
    """Learn a fold, as a task for any worker."""
    return problem.learn(split)
