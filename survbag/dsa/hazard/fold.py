"""Searching the log hazard on the resamples of one set of training rows.

The search sees a row for each episode, and an indicator of being past each cut before the lines.
What leaves this module is a polynomial for each period, in the lines alone.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np

from survbag.dsa.fold import Fold, Searcher
from survbag.dsa.hazard.episodes import Episodes, piecewise_curves
from survbag.dsa.hazard.menu import freeing_bent_lines
from survbag.dsa.hazard.start import Start, working_response
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.search.terms import NO_COLUMN, evaluate_all
from survbag.dsa.search.walk import Limits, Path, search
from survbag.inputs.sample import Sample
from survbag.resampling.bootstraps import Resample
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.ridge import maximise

# In an unbagged equation, this keeps the coefficient of a level without events finite.
LIGHT_PENALTY = 0.5
# The pilot has read every row. So many are enough to tell which of its terms would recur.
SEARCHED_SUBJECTS = 4000


@dataclass(frozen=True)
class HazardFold(Fold):
    """A fold whose `response` is by episode, and whose `weight` is that of the rows."""

    start: Start
    rest: np.ndarray  # (n_rows,) the start's part that no search touches
    cuts: np.ndarray  # (n_periods - 1,)
    episodes: Episodes
    past: np.ndarray  # (n_periods, n_cuts) the cuts' columns in each period
    table: np.ndarray  # (n_episodes, n_cuts + n_lines)
    pilot: PartialLikelihood  # the fit about which the likelihood is expanded
    covariance: np.ndarray  # (n_lines, n_lines) of the start's coefficients

    @property
    def n_outputs(self) -> int:
        """The number of periods."""
        return len(self.past)

    @property
    def shapes(self) -> np.ndarray:
        """The shapes of the lines, without the cuts'."""
        return self.menu.shapes[len(self.cuts) :]

    @property
    def n_given(self) -> int:
        """The number of the start's terms."""
        return len(self.columns) * self._is_bagged

    @cached_property
    def period_shares(self) -> np.ndarray:
        """Each period's share of the comparable pairs."""
        return self.episodes.pair_shares()

    @property
    def kept_rest(self) -> Polynomial:
        """The start's part that the final model has besides the searches': unbagged, none."""
        rest = self.start.rest
        return replace(rest, coef=rest.coef * self._is_bagged).pruned()

    def risks(self, values: np.ndarray, sample: Sample) -> np.ndarray:
        """Give minus the validation rows' log partial likelihood, for each unit of weight."""
        rows = self.split.validation
        weight = sample.weight[rows]
        episodes = Episodes.of(sample.outcome[rows], weight / self.start.discount, self.cuts)
        models = self.log_ratios(values, rows).reshape(-1, *values.shape[2:])
        totals = [episodes.likelihood(model).value for model in models]
        return -np.reshape(totals, values.shape[:2]) / weight.sum()

    def log_ratios(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Add to the searches' `values` for some rows what they left of the start."""
        return values + self.rest[rows] * self._is_bagged

    def held_out_curves(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Predict the validation rows. The searches' intercepts go with the pilot's baseline."""
        baselines = [*map(self.pilot.baseline, range(self.n_outputs))]
        return piecewise_curves(baselines, self.log_ratios(values, self.split.validation).T, times)

    def moments(self) -> tuple[float, float]:
        """Leave log hazard ratios as they are."""
        return 0.0, 1.0

    @property
    def _is_bagged(self) -> bool:
        return None not in self.bootstraps

    def _searcher(
        self, resample: Resample, refit: bool, notes: Counter[str], seed: list[int]
    ) -> Searcher:
        row, lines = self.episodes.row, self.table[:, len(self.cuts) :]
        y, weight = self.response.y[:, 0], self.response.weight
        if not refit:
            whole = y + lines @ self.start.coef + self.rest[row]
            return partial(self._search, whole, weight, None)
        mass = self._mass(resample.weights)
        # One step refits the start, so that the resamples show its uncertainty too.
        residuals = self.pilot.residuals()
        step = self.covariance @ ((mass - self._mean_mass) * residuals @ lines)
        start, (bootstrap,) = self.start.coef + step, self.bootstraps.values()
        if (share := SEARCHED_SUBJECTS / bootstrap.n_subjects) < 1:
            # A sample of the resample, with its residuals scaled to a whole resample's noise.
            kept = np.random.default_rng([*seed, 0, 1]).random(bootstrap.n_subjects) < share
            mass = self._mass(resample.weights * kept[bootstrap.subject]) / share
            scale = np.sqrt(share / (2 - share))
            y = y - (1 - scale) * working_response(self.pilot)[0]
            step = self.covariance @ (scale * (mass - 1) * residuals @ lines)
        return partial(self._search, y - lines @ step, weight * mass, start)

    def _mass(self, weights: np.ndarray) -> np.ndarray:
        """Find what a resample multiplies each episode's weight by."""
        row = self.episodes.row
        return np.bincount(self.split.train, weights, len(self.X))[row] / self.weight[row]

    @cached_property
    def _mean_mass(self) -> np.ndarray:
        """Steps from this average to nothing, so that few resamples add no noise to the start."""
        (bootstrap,), count = self.bootstraps.values(), self.grid.n_estimators
        batches = bootstrap.batches(count, self.split.seed)
        return self._mass(
            reduce(np.add, (bootstrap.draw(each).weights.sum(axis=0) for each in batches)) / count
        )

    def _search(
        self,
        y: np.ndarray,
        weight: np.ndarray,
        start: np.ndarray | None,
        lines: np.ndarray,
        limits: Limits,
    ) -> Path:
        """Search what the coefficients `start` leave of the hazard; without them, all of it."""
        n_cuts = len(self.cuts)
        columns = np.append(np.arange(n_cuts), lines + n_cuts)
        menu = self.menu if start is None else freeing_bent_lines(self.menu, columns)
        if weight.any():
            path = search(self.table, y[:, None], weight, columns, menu, limits, None)
        else:
            shape = 1, 1 + len(menu.forced) + limits.size
            terms = np.full((*shape, menu.forced.shape[1]), NO_COLUMN)
            path = Path(np.ones(1, np.int64), terms, np.zeros((1, 1, shape[1])), np.zeros(1))
        if start is None and weight.any():
            self._refit(path)
        return self._by_period(path, np.empty(0) if start is None else start)

    def _refit(self, path: Path) -> None:
        """Replace the coefficients with those of the greatest partial likelihood."""
        n_cuts, n_shapes = len(self.cuts), self.menu.shapes.shape[1]
        for n_terms, terms, (coef,) in zip(path.n_terms, path.terms, path.coef, strict=True):
            # The baseline takes the place of the intercept and the cuts.
            own = np.flatnonzero(terms[:n_terms].max(axis=1) >= n_cuts * n_shapes)
            X = evaluate_all(terms[own], self.table, self.menu.shapes)
            first = PartialLikelihood(self.episodes.sweep, X, coef[own])
            coef[own] = maximise(first, LIGHT_PENALTY * (own >= path.n_terms[0])).coef

    def _by_period(self, path: Path, start: np.ndarray) -> Path:
        """Turn the cuts in each term into a coefficient for each period, after the `start`'s."""
        n_sizes, n_slots, width = path.terms.shape
        n_shapes, n_cuts = self.menu.shapes.shape[1], len(self.cuts)
        first = path.terms[..., 0] // n_shapes
        is_cut = (first >= 0) & (first < n_cuts)
        factor = np.hstack([self.past, np.ones((n_cuts + 1, 1))])[:, np.where(is_cut, first, -1)]
        own = np.where(is_cut[..., None], np.roll(path.terms, -1, axis=2), path.terms)
        # Every path has one capacity, however many lines were freed.
        capacity = len(start) + 1 + len(self.menu.forced) + len(self.menu.leads) + self.grid.n_free
        terms = np.full((n_sizes, capacity, width), NO_COLUMN)
        coef, slots = (
            np.zeros((n_sizes, n_cuts + 1, capacity)),
            slice(len(start), len(start) + n_slots),
        )
        terms[:, : len(start), 0], coef[..., : len(start)] = np.arange(len(start)) * n_shapes, start
        terms[:, slots] = np.maximum(own - n_cuts * n_shapes, NO_COLUMN)
        coef[..., slots] = path.coef * factor.swapaxes(0, 1)
        return Path(path.n_terms + len(start), terms, coef, path.loss)
