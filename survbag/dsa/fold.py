"""Searching the resamples of one set of training rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from survbag.dsa.basis import Basis
from survbag.dsa.grid import Grid
from survbag.dsa.losses.censored import CensoredResponse
from survbag.dsa.losses.families import Family
from survbag.dsa.losses.response import Loss, Response
from survbag.dsa.screening import screen
from survbag.dsa.search.walk import Menu, Path, polynomial_menu, search
from survbag.dsa.splines import spline_menu
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.resampling.bootstraps import Batch, Bootstrap, Resample, make_bootstrap

EMPTY = EMPTY_FOLD, EMPTY_RESAMPLE = (
    "no event in a fold's training rows, so they were fitted unweighted",
    "no event in a resample, so all its fold's training rows stood in",
)


@dataclass(frozen=True)
class Problem:
    """What to fit."""

    sample: Sample
    loss: Loss
    family: Family
    grid: Grid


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
            X, y, weight = self._data(resample, kind is not None, notes)
            for i in task.searches:
                plan = grid.searches[i]
                columns = np.arange(n_forced + plan.n_tried)
                if not plan.is_full:
                    # A seed of its own makes the draw the same whichever searches are run.
                    seed = [*entropy, number, i]
                    drawn = np.random.default_rng(seed).choice(plan.n_screened, plan.n_tried, False)
                    columns[n_forced:] = n_forced + np.sort(drawn)
                yield i, search(X, y, weight, columns, self.menu, limits[i], self.family.n_refits)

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


def learn_fold(problem: Problem, split: SeededSplit) -> Fold:
    """Learn the response, the columns and the bootstrap from a split's training rows."""
    sample, grid = problem.sample, problem.grid
    weights = sample.weights.only(split.train)
    own = weights.values
    if not own.any():
        raise ValueError("A split of cv has no training row of positive sample_weight.")
    response = problem.loss.learn(weights, split.number)
    weight, notes = own * response.weight, Counter(response.notes)
    if not weight.any():
        weight = own
        notes[EMPTY_FOLD] += 1
    columns, binary = screen(grid, sample, own, response.y, weight)
    training = sample.take(split.train)
    kinds = dict.fromkeys(plan.bootstrap for plan in grid.searches)
    bootstraps = {kind: make_bootstrap(kind, training, grid.proper) for kind in kinds}
    X = columns.apply(sample.values)
    menu = polynomial_menu(np.where(binary, columns.feature[: len(binary)], -1), grid.forced)
    if grid.spline and columns.rotation is None:
        menu = spline_menu(
            grid, sample.design, columns, sample.values, X, own, response.y[:, -1], weight
        )
    return Fold(
        split,
        grid,
        problem.family,
        sample.design,
        response,
        weight,
        columns,
        X,
        menu,
        bootstraps,
        notes,
    )
