"""What is learnt once from a split's training rows, before the hazard is searched."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from survbag.dsa.basis import QUANTILE_ROWS
from survbag.dsa.fold import Problem
from survbag.dsa.hazard.episodes import Episodes
from survbag.dsa.hazard.fold import HazardFold
from survbag.dsa.hazard.menu import first_dictionary, with_steps
from survbag.dsa.hazard.periods import find_cuts
from survbag.dsa.hazard.pilot import Pilot
from survbag.dsa.hazard.searches import BaggedSearches, UnbaggedSearches, by_period
from survbag.dsa.hazard.start import Start
from survbag.dsa.searches import Searches, SeededSplit, positions
from survbag.dsa.splines.dictionary import Dictionary, price_for
from survbag.dsa.splines.growth import grow
from survbag.dsa.splines.searches import in_units
from survbag.dsa.splines.table import Table
from survbag.resampling.subjects import some_of

# Before the data are seen, a model is less likely by this power of one more than its size.
PARSIMONY = 3.0


@dataclass(frozen=True)
class HazardProblem(Problem):
    """The log hazard, and how its effects may change."""

    cuts: np.ndarray | None  # none is automatic
    changing: np.ndarray  # (n_forced,) the forced terms that have an effect in each period

    def learn(self, split: SeededSplit) -> HazardFold:
        """Learn the start, the periods, the dictionary and the working response."""
        sample, grid, weights = self.sample, self.grid, self.training_weights(split)
        start, own, cuts = Start.learn(sample, weights, grid), weights.values, self.cuts
        if cuts is None:
            lines, least = start.X[:, : grid.n_searched_lines], int(self.changing.any())
            cuts = find_cuts(start.scores, lines, start.sweep, least)
        episodes = Episodes.of(sample.outcome, own / start.discount, cuts)
        shapes = start.columns.hinges(sample, own, center=True)
        some = start.columns.apply(sample.values[some_of(own, QUANTILE_ROWS)])
        rules = grid.forced, self.changing, price_for(len(grid.lines), own)
        dictionary = first_dictionary(start.columns, some, shapes, len(cuts), *rules)
        pilot = Pilot(start, episodes, with_steps(shapes, len(cuts)))
        if len(pilot.table):
            n_searched = len(cuts) + grid.n_searched_lines
            dictionary = grow(dictionary, pilot.table, n_searched, grid.widest_limits, pilot.follow)
        validation = Table.unweighted(start.columns.apply(sample.values[split.validation]), shapes)
        searches = self._searches(split, start, pilot, dictionary, validation)
        rest = replace(start.rest, coef=start.rest.coef * isinstance(searches, BaggedSearches))
        return HazardFold(
            start.columns.with_hinges(shapes),
            searches,
            Counter(),
            rest,
            rest.values(sample.values)[0],
            start.discount,
            cuts,
            episodes,
            pilot.fit,
        )

    def log_evidence(self, risk: np.ndarray, validated: np.ndarray) -> np.ndarray:
        """Total the risks, which already allow for groups, and favour small models."""
        total = self.sample.weight @ validated
        return -risk * total - PARSIMONY * np.log1p(np.arange(risk.shape[1]))

    def _searches(
        self,
        split: SeededSplit,
        start: Start,
        pilot: Pilot,
        dictionary: Dictionary,
        validation: Table,
    ) -> Searches:
        ((kind, bootstrap),), table = self.bootstraps(split).items(), pilot.table
        if kind is None:
            table.y[:] += pilot.start
            dictionary = replace(dictionary, ridge=0.0)
        row = positions(pilot.episodes.row, split.train)
        products, bootstrap, unit = in_units(table, dictionary.terms, bootstrap, row, split)
        terms, factors = by_period(dictionary.terms, pilot.past, dictionary.n_shapes)
        shared = (
            split,
            self.grid,
            {kind: bootstrap},
            dictionary,
            terms,
            factors,
            validation,
            products,
        )
        if kind is None:
            return UnbaggedSearches(*shared, table, pilot.episodes.sweep)
        first = len(pilot.past)
        information = products.among(slice(first, first + len(start.coef))) + np.diag(start.penalty)
        shape = products.n_units, len(start.X)
        pulls = sparse.coo_array((pilot.fit.residuals(), (unit, pilot.place)), shape) @ start.X
        count = self.grid.n_resamples(self.grid.searches[0], split.number < 0)
        masses = (bootstrap.draw(batch).weights for batch in bootstrap.batches(count, split.seed))
        influence = pulls @ np.linalg.pinv(information, hermitian=True)
        mean_mass = np.sum([mass.sum(axis=0) for mass in masses], axis=0) / count
        return BaggedSearches(*shared, start.coef, influence, mean_mass)
