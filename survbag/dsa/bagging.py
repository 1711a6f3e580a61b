"""The final searches on all rows, and averages over their resamples."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from survbag.dsa.basis import Basis
from survbag.dsa.fold import Fold
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.search.terms import NO_COLUMN
from survbag.dsa.searches import EVERY_SIZE, Entries, Searches, Task
from survbag.parallel import spread


@dataclass(frozen=True)
class Bag:
    """Every term of every model that the searches found: one entry for each."""

    columns: Basis  # with a column for each hinge
    terms: np.ndarray  # (n_terms, width) the distinct terms, the intercept first
    by_search: dict[int, Entries]  # in those terms, with the resamples numbered throughout
    n_resamples: dict[int, int]
    notes: Counter[str]

    def by_resample(self, weights: np.ndarray) -> list[sparse.csc_array]:
        """Blend each resample's models; for each output, coefficients by resample and term.

        `weights` has shape (n_searches, n_sizes), and covers searches of one bootstrap.
        """
        parts, searches = [], np.flatnonzero(weights.any(axis=1)).tolist()
        for i in searches:
            found = self.by_search[i]
            weight = np.append(weights[i], weights[i].sum())[found.size]
            used = np.flatnonzero(weight)
            parts.append(
                (found.resample[used], found.term[used], weight[used] * found.coef[used].T)
            )
        resample, term, coef = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
        shape = self.n_resamples[searches[0]], len(self.terms)
        return [sparse.csc_array((own, (resample, term)), shape) for own in coef]

    def by_size(self, search: int, n_sizes: int) -> list[Polynomial]:
        """Average a search's models of each size over the resamples."""
        found, shape = self.by_search[search], (n_sizes + 1, len(self.terms))
        cells = found.size % shape[0] * shape[1] + found.term
        sums = np.array(
            [np.bincount(cells, c, np.prod(shape)).reshape(shape) for c in found.coef.T]
        )
        means = (sums[:, :EVERY_SIZE] + sums[:, EVERY_SIZE:]) / self.n_resamples[search]
        return [
            Polynomial(self.columns, self.terms, coef).pruned() for coef in means.swapaxes(0, 1)
        ]

    def frequency(
        self, model: tuple[int, int], members: np.ndarray, n_groups: int, changing: bool = False
    ) -> np.ndarray:
        """Give the share of resamples whose search chose a term in each group.

        `model` is a search and a size, and `members` lists each term's groups, padded with -1.
        With `changing`, only terms whose outputs differ count.
        """
        found = self.by_search[model[0]]
        used = np.flatnonzero(found.size == model[1])
        if changing:
            used = used[np.ptp(found.coef[used], axis=1) > 0]
        groups = members[found.term[used]]
        pairs = np.unique((found.resample[used, None] * n_groups + groups)[groups >= 0])
        return (
            np.bincount(pairs % max(n_groups, 1), minlength=n_groups) / self.n_resamples[model[0]]
        )


def fill_bag(fold: Fold, searches: list[int], n_jobs: int | None) -> Bag:
    """Run the numbered searches on the resamples of `fold`."""
    tasks = fold.searches.tasks(0, searches)
    results = spread(_entries, fold.searches, tasks, n_jobs=n_jobs, label="Fitting on all rows")
    parts: dict[int, list] = {i: [] for i in searches}
    tables, n_listed, notes, done = [], 0, Counter(fold.notes), dict.fromkeys(searches, 0)
    for task, (found, new_notes) in zip(tasks, list(results), strict=True):
        notes += new_notes
        for i, (terms, resample, size, term, coef) in found.items():
            parts[i].append((resample + done[i], size, term + n_listed, coef))
            tables.append(terms)
            done[i], n_listed = done[i] + task.batch.count, n_listed + len(terms)
    listed = np.concatenate(tables)
    # np.unique(axis=0) is ten times slower than this sort.
    order = np.lexsort((*listed.T[::-1], (listed != NO_COLUMN).sum(axis=1)))
    first = np.append(True, np.diff(listed[order], axis=0).any(axis=1))
    place, terms = np.empty(len(order), dtype=int), listed[order[first]]
    place[order] = first.cumsum() - 1
    by_search = {}
    for i, own in parts.items():
        resample, size, term, coef = map(np.concatenate, zip(*own, strict=True))
        by_search[i] = Entries(terms, resample, size, place[term], coef)
    return Bag(fold.columns, terms, by_search, done, notes)


def _entries(searches: Searches, task: Task) -> tuple[dict[int, Entries], Counter[str]]:
    notes: Counter[str] = Counter()
    return searches.entries(task, notes), notes
