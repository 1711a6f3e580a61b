"""Running a grid's searches on the resamples of one set of training rows."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from survbag.dsa.basis import Basis
from survbag.dsa.grid import Grid, Search
from survbag.dsa.losses.censored import CensoredResponse
from survbag.dsa.losses.families import Family
from survbag.dsa.losses.response import Response
from survbag.dsa.polynomial import add_path_values
from survbag.dsa.search.rows import Path, search
from survbag.resampling.bootstraps import Batch, Bootstrap

EMPTY = EMPTY_FOLD, EMPTY_RESAMPLE = (
    "no event in a fold's training rows, so they were fitted unweighted",
    "no event in a resample, so all its fold's training rows stood in",
)
# The size of an entry that is part of a resample's model of every size.
EVERY_SIZE = -1

# Columns, the response and weights.
Data = tuple[np.ndarray, np.ndarray, np.ndarray]


class SeededSplit(NamedTuple):
    """Rows to learn from and rows to judge on. The final fit is number -1."""

    number: int
    train: np.ndarray
    validation: np.ndarray
    seed: np.random.SeedSequence


def positions(rows: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Find where some rows lie in a list that has them all."""
    place = np.empty(among.max(initial=0) + 1, np.int64)
    place[among] = np.arange(len(among))
    return place[rows]


class Task(NamedTuple):
    """Some searches of a batch of one fold's resamples."""

    fold: int
    searches: list[int]
    batch: Batch


class Entries(NamedTuple):
    """Each term of each model that one search found in a batch."""

    terms: np.ndarray  # (n_terms, width) perhaps with repeats
    resample: np.ndarray  # (n_entries,)
    size: np.ndarray  # (n_entries,)
    term: np.ndarray  # (n_entries,)
    coef: np.ndarray  # (n_entries, n_outputs)


@dataclass(frozen=True)
class Searches(ABC):
    """One fold's searches."""

    split: SeededSplit
    grid: Grid
    bootstraps: dict[str | None, Bootstrap]

    def n_resamples(self, plan: Search) -> int:
        """Count the resamples behind each of a search's models."""
        return self.grid.n_resamples(plan, is_final=self.split.number < 0)

    def tasks(self, number: int, searches: list[int]) -> list[Task]:
        """Divide the searches of this fold, the `number`-th of its list, into tasks."""
        tasks, plans = [], self.grid.searches
        for kind, bootstrap in self.bootstraps.items():
            if wanted := [i for i in searches if plans[i].bootstrap == kind]:
                batches = bootstrap.batches(self.n_resamples(plans[wanted[0]]), self.split.seed)
                tasks += [Task(number, wanted, batch) for batch in batches]
        return tasks

    @abstractmethod
    def totals(self, task: Task, notes: Counter[str]) -> np.ndarray:
        """Add up a batch's models, in some form whose first axes are search and size."""

    @abstractmethod
    def predictions(self, means: np.ndarray) -> np.ndarray:
        """Turn averaged `totals` into values by search, size, output and validation row."""

    @abstractmethod
    def entries(self, task: Task, notes: Counter[str]) -> dict[int, Entries]:
        """List a batch's models, by search."""

    def _kind(self, task: Task) -> str | None:
        return self.grid.searches[task.searches[0]].bootstrap

    def _lines(self, task: Task, i: int) -> np.ndarray:
        """Mark the lines that search `i` is offered in each resample."""
        plan, k = self.grid.searches[i], self.grid.n_forced_lines
        lines = np.zeros((task.batch.count, k + self.grid.most_screened), bool)
        lines[:, : k + plan.n_tried] = True
        if not plan.is_full:
            # A seed of its own makes the draw the same whichever searches are run.
            rng = np.random.default_rng([*task.batch.seed.generate_state(2).tolist(), i])
            pool = lines[:, k : k + plan.n_screened]
            pool[:] = rng.permuted(pool, axis=1)
        return lines


@dataclass(frozen=True)
class Rows:
    """A fold's columns and response. Arrays span the whole sample."""

    columns: Basis
    X: np.ndarray
    response: Response
    weight: np.ndarray  # of the loss, and 0 outside the training rows
    train: np.ndarray

    def resampled(self, bootstrap: Bootstrap, batch: Batch, notes: Counter[str]) -> Iterator[Data]:
        """Yield each resample's data."""
        is_drawn = bootstrap.kind is not None
        for resample in bootstrap.draw(batch):
            weight = np.bincount(self.train, resample.weights, len(self.X))
            response = self.response
            if is_drawn:
                response = response.resampled(weight)
                notes.update(response.notes)
            weight *= response.weight
            if (extra := resample.synthetic) is not None:
                # Rows from the prior are complete data, so they need no censoring weights.
                z = cast(CensoredResponse, self.response).target.of(extra.outcome.time)
                X = np.vstack([self.X, self.columns.apply(extra.values)])
                yield X, np.vstack([response.y, z[:, None]]), np.append(weight, extra.weights)
            elif weight.any():
                yield self.X, response.y, weight
            else:
                notes[EMPTY_RESAMPLE] += is_drawn
                yield self.X, self.response.y, self.weight


@dataclass(frozen=True)
class RowSearches(Searches):
    """Searches of all the polynomials in the columns."""

    rows: Rows
    family: Family
    indicates: np.ndarray  # as for `search`

    def totals(self, task: Task, notes: Counter[str]) -> np.ndarray:
        """Add up the predictions for the validation rows."""
        X, grid = self.rows.X[self.split.validation], self.grid
        values = np.zeros((len(grid.searches), grid.n_free + 1, self.family.n_outputs, len(X)))
        for i, path in self._paths(task, notes):
            add_path_values(path.n_terms, path.terms, path.coef, X, values[i])
        return values

    def predictions(self, means: np.ndarray) -> np.ndarray:
        """Leave the predictions as they are."""
        return means

    def entries(self, task: Task, notes: Counter[str]) -> dict[int, Entries]:
        """Give each entry a term of its own."""
        padded: dict[int, list] = {i: [] for i in task.searches}
        for i, path in self._paths(task, notes):
            model = np.minimum(np.arange(self.grid.n_free + 1), len(path.loss) - 1)
            padded[i].append((path.n_terms[model], path.terms[model], path.coef[model]))
        found = {}
        for i, paths in padded.items():
            n_terms, terms, coef = map(np.array, zip(*paths, strict=True))
            resample, size, slot = np.nonzero(np.arange(terms.shape[2]) < n_terms[..., None])
            own = terms[resample, size, slot], resample, size, np.arange(len(slot))
            found[i] = Entries(*own, coef[resample, size, :, slot])
        return found

    def _paths(self, task: Task, notes: Counter[str]) -> Iterator[tuple[int, Path]]:
        """Yield each search's number and path, one resample after another."""
        lines = {i: self._lines(task, i) for i in task.searches}
        resamples = self.rows.resampled(self.bootstraps[self._kind(task)], task.batch, notes)
        for number, data in enumerate(resamples):
            for i in task.searches:
                yield i, self._path(data, lines[i][number], self.grid.searches[i])

    def _path(self, data: Data, lines: np.ndarray, plan: Search) -> Path:
        rules = self.indicates, self.grid.forced, self.grid.limits(plan)
        return search(*data, lines.nonzero()[0], *rules, self.family.n_refits(len(self.rows.train)))
