"""A fold's searches of its dictionary."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.dsa.grid import Grid, Search
from survbag.dsa.losses.families import Family
from survbag.dsa.search.rows import Path, search
from survbag.dsa.search.tableau import NONE
from survbag.dsa.searches import (
    EMPTY_RESAMPLE,
    Data,
    Entries,
    Rows,
    RowSearches,
    Searches,
    SeededSplit,
    Task,
    positions,
)
from survbag.dsa.splines.dictionary import Dictionary, Searcher
from survbag.dsa.splines.products import CrossProducts
from survbag.dsa.splines.table import Table
from survbag.resampling.bootstraps import Bootstrap

# A task of so many searches of cross-products is long beside the Python that starts it.
BATCH = 50


def in_units(
    table: Table, terms: np.ndarray, bootstrap: Bootstrap, row: np.ndarray, split: SeededSplit
) -> tuple[CrossProducts, Bootstrap, np.ndarray]:
    """Give the cross-products, the bootstrap of their units, and the unit of each of the rows.

    `row` places the table's rows among those of `bootstrap`.
    """
    if bootstrap.kind is None:
        products, unit = CrossProducts.whole(table, terms), np.zeros(len(table), np.int64)
    else:
        subjects = bootstrap.subject[row], bootstrap.n_subjects
        rng = np.random.default_rng(split.seed)
        products, unit = CrossProducts.for_resamples(table, terms, *subjects, rng)
    n = products.n_units
    batch_size = BATCH if n < bootstrap.n_subjects else max(bootstrap.batch_size, BATCH // 5)
    return products, Bootstrap(bootstrap.kind, np.ones(n), np.arange(n), n, batch_size), unit


@dataclass(frozen=True)
class DictionarySearches(Searches):
    """Least-squares searches on cross-products."""

    dictionary: Dictionary
    # Each of the dictionary's terms is a term of the fold's lines, times a factor for each output.
    terms: np.ndarray  # (n_terms, width)
    factors: np.ndarray  # (n_terms, n_outputs)
    validation: Table

    def totals(self, task: Task, notes: Counter[str]) -> np.ndarray:
        """Add up the coefficients."""
        n_terms, n_sizes = len(self.terms), self.grid.n_free + 1
        totals = np.zeros((len(self.grid.searches), n_sizes, n_terms))
        for i, (terms, coef) in self._models(task, notes).items():
            cells = np.maximum(terms, 0) + n_terms * np.arange(n_sizes)[:, None]
            totals[i].flat = np.bincount(cells.ravel(), coef.ravel(), totals[i].size)
        return totals

    def predictions(self, means: np.ndarray) -> np.ndarray:
        """Evaluate the mean coefficients."""
        return self.validation.sums(means[:, :, None] * self.factors.T, self.terms)

    def entries(self, task: Task, notes: Counter[str]) -> dict[int, Entries]:
        """List the models' terms by their places in the dictionary."""
        found = {}
        for i, (terms, coef) in self._models(task, notes).items():
            resample, size, _ = np.nonzero(used := terms != NONE)
            own = coef[used][:, None] * self.factors[term := terms[used]]
            found[i] = Entries(self.terms, resample, size, term, own)
        return found

    @abstractmethod
    def _searchers(self, task: Task, notes: Counter[str]) -> Iterator[Searcher]:
        """Yield the batch's resamples, together or one by one."""

    def _models(self, task: Task, notes: Counter[str]) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """Give each search's terms and coefficients, by resample, size and slot."""
        lines, start = {i: self._lines(task, i) for i in task.searches}, 0
        found: dict[int, list] = {i: [] for i in task.searches}
        for searcher in self._searchers(task, notes):
            own = slice(start, start := start + len(searcher.mass))
            for i in task.searches:
                limits = self.grid.limits(self.grid.searches[i])
                found[i].append(searcher.models(lines[i][own], limits))
        return {
            i: (np.concatenate([terms for terms, _ in own]), np.concatenate([c for _, c in own]))
            for i, own in found.items()
        }


@dataclass(frozen=True)
class SplineSearches(DictionarySearches):
    """The searches of a regression."""

    rows: Rows
    # For the bootstraps that only weigh the rows. The others make new rows or a new response.
    products: dict[str | None, CrossProducts]

    @classmethod
    def of(
        cls,
        split: SeededSplit,
        grid: Grid,
        bootstraps: dict[str | None, Bootstrap],
        dictionary: Dictionary,
        table: Table,
        rows: Rows,
    ) -> Self:
        """Read the `table` of the rows with weight, once for each bootstrap."""
        products, bootstraps, terms = {}, dict(bootstraps), dictionary.terms
        for kind, bootstrap in bootstraps.items():
            if kind is None or not (kind == "proper" or rows.response.is_refitted):
                row = positions(np.flatnonzero(rows.weight), split.train)
                products[kind], bootstraps[kind], _ = in_units(table, terms, bootstrap, row, split)
        validation = Table.unweighted(rows.X[split.validation], table.shapes)
        factors = np.ones((len(terms), 1))
        return cls(split, grid, bootstraps, dictionary, terms, factors, validation, rows, products)

    def _searchers(self, task: Task, notes: Counter[str]) -> Iterator[Searcher]:
        bootstrap, dictionary = self.bootstraps[kind := self._kind(task)], self.dictionary
        if (products := self.products.get(kind)) is None:
            for X, y, weight in self.rows.resampled(bootstrap, task.batch, notes):
                table = Table.weighted(X, y[:, 0], weight, self.validation.shapes)
                yield dictionary.searcher(CrossProducts.whole(table, self.terms))
            return
        mass = bootstrap.draw(task.batch).weights
        if (empty := mass @ products.weights() == 0).any():
            notes[EMPTY_RESAMPLE] += int(empty.sum())
            mass[empty] = 1
        yield dictionary.searcher(products, mass)


@dataclass(frozen=True)
class ClassSearches(RowSearches):
    """Searches for classes, which need the rows. Each of the dictionary's terms is a column."""

    dictionary: Dictionary

    @classmethod
    def of(
        cls,
        split: SeededSplit,
        grid: Grid,
        bootstraps: dict[str | None, Bootstrap],
        dictionary: Dictionary,
        shapes: np.ndarray,
        rows: Rows,
        family: Family,
    ) -> Self:
        """Keep the terms that are worth their price, which a likelihood does not charge."""
        dictionary = dictionary.only(dictionary.score > dictionary.price)
        X = Table.unweighted(rows.X, shapes).values(dictionary.terms).T.copy()
        indicates = np.full(X.shape[1], -1)
        return cls(split, grid, bootstraps, replace(rows, X=X), family, indicates, dictionary)

    def entries(self, task: Task, notes: Counter[str]) -> dict[int, Entries]:
        """Turn the columns back into terms."""
        return {
            i: found._replace(terms=self.dictionary.terms, term=np.maximum(found.terms[:, 0], 0))
            for i, found in super().entries(task, notes).items()
        }

    def _path(self, data: Data, lines: np.ndarray, plan: Search) -> Path:
        limits = self.grid.limits(plan)
        columns = self.dictionary.offered(lines[None], limits)[0].nonzero()[0][1:]
        forced = columns.searchsorted(self.dictionary.forced[1:])[:, None]
        rules = self.indicates, forced, limits._replace(order=1, degree=1)
        return search(*data, columns, *rules, self.family.n_refits(len(self.rows.train)))
