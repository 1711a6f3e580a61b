"""The final searches on all rows, and averages over their resamples."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from survbag.dsa.basis import Basis
from survbag.dsa.fold import Fold, Task
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.search.terms import NO_COLUMN
from survbag.parallel import spread


@dataclass(frozen=True)
class Bag:
    """Every term of every model that the searches found: one entry for each."""

    fold: Fold
    columns: Basis  # with a column for each hinge
    terms: np.ndarray  # (n_terms, width) the distinct terms, the intercept first
    search: np.ndarray  # (n_entries,)
    resample: np.ndarray  # (n_entries,)
    size: np.ndarray  # (n_entries,)
    term: np.ndarray  # (n_entries,)
    coef: np.ndarray  # (n_entries, n_outputs)
    searched: np.ndarray  # (n_entries,) whether the search, and not its start, brought the term
    notes: Counter[str]

    def by_resample(self, weights: np.ndarray) -> list[sparse.csc_array]:
        """Blend each resample's models; for each output, coefficients by resample and term.

        `weights` has shape (n_searches, n_sizes), and covers searches of one bootstrap.
        """
        weight = weights[self.search, self.size]
        used = np.flatnonzero(weight)
        where = (self.resample[used], self.term[used])
        shape = (where[0].max() + 1, len(self.terms))
        return [sparse.csc_array((weight[used] * c, where), shape) for c in self.coef[used].T]

    def average(self, weights: np.ndarray) -> Polynomial:
        """Blend the models, and average over the resamples."""
        weight = weights[self.search, self.size]
        weight /= self.resample[weight > 0].max() + 1
        coef = [np.bincount(self.term, weight * c, len(self.terms)) for c in self.coef.T]
        return Polynomial(self.columns, self.terms, np.array(coef))

    def frequency(
        self, model: tuple[int, int], members: sparse.csr_array, changing: bool = False
    ) -> np.ndarray:
        """Give the share of resamples whose search chose a term in each group.

        `model` is a search and a size, and `members` marks each term's groups. With `changing`,
        only terms whose outputs differ count.
        """
        used = (self.search == model[0]) & (self.size == model[1]) & self.searched
        shape = self.resample[used].max() + 1, len(self.terms)
        if changing:
            used &= np.ptp(self.coef, axis=1) > 0
        chosen = sparse.csr_array(
            (np.ones(used.sum()), (self.resample[used], self.term[used])), shape
        )
        return (chosen @ members > 0).sum(axis=0) / chosen.shape[0]


def fill_bag(fold: Fold, searches: list[int], n_jobs: int | None) -> Bag:
    """Run the numbered searches on the resamples of `fold`."""
    tasks = fold.tasks(0, searches)
    results = list(spread(_entries, fold, tasks, n_jobs=n_jobs, label="Fitting on all rows"))
    parts, notes, done = [], Counter(fold.notes), dict.fromkeys(searches, 0)
    for task, (found, new_notes) in zip(tasks, results, strict=True):
        notes += new_notes
        for i, (resample, size, *entries) in found.items():
            parts.append((np.full(len(size), i), resample + done[i], size, *entries))
            done[i] += task.batch.count
    search, resample, size, terms, coef, searched = map(np.concatenate, zip(*parts, strict=True))
    # np.unique(axis=0) is ten times slower than this sort.
    order = np.lexsort((*terms.T[::-1], (terms != NO_COLUMN).sum(axis=1)))
    first = np.append(True, np.diff(terms[order], axis=0).any(axis=1))
    term = np.empty(len(order), dtype=int)
    term[order] = first.cumsum() - 1
    return Bag(
        fold,
        fold.columns.with_hinges(fold.shapes),
        terms[order[first]],
        search,
        resample,
        size,
        term,
        coef,
        searched,
        notes,
    )


def _entries(fold: Fold, task: Task) -> tuple[dict[int, tuple[np.ndarray, ...]], Counter[str]]:
    """Flatten a batch's paths to the resample, size, term and coefficients of each entry."""
    notes: Counter[str] = Counter()
    padded: dict[int, list] = {i: [] for i in task.searches}
    for i, path in fold.paths(task, notes):
        model = np.minimum(np.arange(fold.grid.n_free + 1), len(path.loss) - 1)
        padded[i].append((path.n_terms[model], path.terms[model], path.coef[model]))
    found: dict[int, tuple[np.ndarray, ...]] = {}
    for i, paths in padded.items():
        n_terms, terms, coef = map(np.array, zip(*paths, strict=True))
        resample, size, slot = np.nonzero(np.arange(terms.shape[2]) < n_terms[..., None])
        entries = terms[resample, size, slot], coef[resample, size, :, slot], slot >= fold.n_given
        found[i] = resample, size, *entries
    return found, notes
