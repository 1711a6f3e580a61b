"""Searching the log hazard on the resamples of one set of training rows.

The search sees a row for each episode, and an indicator of being past each cut before the lines.
What leaves this module is a polynomial for each period, in the lines alone.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from survbag.dsa.search.tableau import NONE
from survbag.dsa.search.terms import NO_COLUMN
from survbag.dsa.searches import EVERY_SIZE, Entries, Task
from survbag.dsa.splines.dictionary import Searcher
from survbag.dsa.splines.products import CrossProducts
from survbag.dsa.splines.searches import DictionarySearches
from survbag.dsa.splines.table import Table
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.ridge import maximise
from survbag.survival.cox.sweep import Sweep

# In an unbagged equation, this keeps the coefficient of a level without events finite.
LIGHT_PENALTY = 0.5


def by_period(terms: np.ndarray, past: np.ndarray, n_shapes: int) -> tuple[np.ndarray, np.ndarray]:
    """Turn the cut in each term into a factor for each period. `past` holds the cuts' columns."""
    n_cuts, first = past.shape[1], terms[:, 0] // n_shapes
    is_cut = (first >= 0) & (first < n_cuts)
    factors = np.vstack([past.T, np.ones(n_cuts + 1)])[np.where(is_cut, first, -1)]
    own = np.where(is_cut[:, None], np.roll(terms, -1, axis=1), terms)
    return np.maximum(own - n_cuts * n_shapes, NO_COLUMN), factors


@dataclass(frozen=True)
class HazardSearches(DictionarySearches):
    """What bagged and unbagged searches share."""

    products: CrossProducts

    @property
    def n_cuts(self) -> int:
        """The number of steps before the lines."""
        return self.factors.shape[1] - 1

    def _lines(self, task: Task, i: int) -> np.ndarray:
        own = super()._lines(task, i)
        lines = np.zeros((len(own), len(self.dictionary.feature)), bool)
        lines[:, : self.n_cuts], lines[:, self.n_cuts : self.n_cuts + own.shape[1]] = True, own
        return lines


@dataclass(frozen=True)
class BaggedSearches(HazardSearches):
    """Searches of what the start leaves, once one step has refitted it to their resample."""

    start: np.ndarray  # (n_lines,) its coefficients
    influence: np.ndarray  # (n_units, n_lines) on those, of a unit's mass
    # Steps are taken from this mean, so that few resamples add no noise to the start.
    mean_mass: np.ndarray  # (n_units,)

    def totals(self, task: Task, notes: Counter[str]) -> np.ndarray:
        """Add the starts to the searches."""
        totals = super().totals(task, notes)
        totals[..., self._places] += (self.start + self._steps(task)[1]).sum(axis=0)
        return totals

    def entries(self, task: Task, notes: Counter[str]) -> dict[int, Entries]:
        """Add the starts to the searches."""
        starts = self.start + self._steps(task)[1]
        resample, line = np.indices(starts.shape).reshape(2, -1)
        term = self._places[line]
        own = (
            resample,
            np.full(len(line), EVERY_SIZE),
            term,
            starts.reshape(-1, 1) * self.factors[term],
        )
        return {
            i: Entries(found.terms, *map(np.concatenate, zip(found[1:], own, strict=True)))
            for i, found in super().entries(task, notes).items()
        }

    @property
    def _places(self) -> np.ndarray:
        return 1 + self.n_cuts + np.arange(len(self.start))

    def _steps(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        mass = self.bootstraps[self._kind(task)].draw(task.batch).weights
        return mass, (mass - self.mean_mass) @ self.influence

    def _searchers(self, task: Task, notes: Counter[str]) -> Iterator[Searcher]:
        mass, steps = self._steps(task)
        taken = np.hstack([np.zeros((len(mass), self.n_cuts)), steps])
        yield self.dictionary.searcher(self.products, mass, taken)


@dataclass(frozen=True)
class UnbaggedSearches(HazardSearches):
    """One search of the whole log hazard, whose models are refitted by partial likelihood."""

    table: Table
    sweep: Sweep

    def _searchers(self, task: Task, notes: Counter[str]) -> Iterator[Searcher]:
        yield self.dictionary.searcher(self.products)

    def _models(self, task: Task, notes: Counter[str]) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        models = super()._models(task, notes)
        for (by_size,), (coefs,) in models.values():
            for terms, coef in zip(by_size, coefs, strict=True):
                # The baseline takes the place of the intercept and the cuts.
                if len(own := np.flatnonzero(terms > self.n_cuts)):
                    X = self.table.values(self.dictionary.terms[terms[own]]).T.copy()
                    searched = own >= np.count_nonzero(by_size[0] != NONE)
                    first = PartialLikelihood(self.sweep, X, coef[own])
                    coef[own] = maximise(first, LIGHT_PENALTY * searched).coef
        return models
