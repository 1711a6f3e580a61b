"""Searching the log hazard on the resamples of one set of training rows.

The search sees a row for each episode, and an indicator of being past each cut before the lines.
What leaves this module is a polynomial for each period, in the lines alone.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from survbag.dsa.fold import Fold, Problem, Searcher, SeededSplit, bootstraps_for
from survbag.dsa.hazard.episodes import Episodes
from survbag.dsa.hazard.periods import find_cuts
from survbag.dsa.hazard.start import Start, working_response
from survbag.dsa.losses.families import Family
from survbag.dsa.losses.response import Response
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.search.terms import NO_COLUMN, evaluate_all
from survbag.dsa.search.walk import Limits, Menu, Path, search
from survbag.dsa.splines import find_leads, price_for
from survbag.inputs.sample import Sample
from survbag.resampling.bootstraps import Resample
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.ridge import maximise

# In an unbagged equation, this keeps the coefficient of a level without events finite.
LIGHT_PENALTY = 0.5


@dataclass(frozen=True)
class HazardProblem(Problem):
    """What to fit, and how effects may change."""

    cuts: np.ndarray | None  # none is automatic
    changing: np.ndarray  # (n_forced,) the forced terms that have an effect in each period

    def learn(self, split: SeededSplit) -> "HazardFold":
        """Learn the start, the periods and the menu from a split's training rows."""
        sample, grid, weights = self.sample, self.grid, self.training_weights(split)
        start, own = Start.learn(sample, weights, grid), weights.values
        X = start.columns.apply(sample.values)
        rest = start.rest.values(sample.values)[0]
        scores, n_lines = X @ start.coef + rest, grid.n_forced_lines + grid.most_screened
        cuts, order = self.cuts, start.sweep.order
        if cuts is None:
            cuts = find_cuts(
                scores[order], X[order, :n_lines], start.sweep, int(self.changing.any())
            )
        episodes = Episodes.of(sample.outcome, own / start.discount, cuts)
        y, weight = working_response(episodes.likelihood(scores[None]))

        # On the scale of a binary line.
        past = 2.0 * np.tri(len(cuts) + 1, len(cuts), -1)
        past -= weight @ past[episodes.period] / (weight.sum() or 1)
        table = np.hstack([past[episodes.period], X[episodes.row]])
        shapes = start.columns.hinges(sample.values[own > 0], own[own > 0], center=True)
        shapes[start.columns.are_curved(sample.design), 1:] = np.nan
        menu = self._menu(start, shapes, len(cuts), price_for(len(grid.lines), own))
        if len(table):
            n = len(cuts) + n_lines
            leads = find_leads(table[:, :n], menu.shapes[:n], y, weight, n)
            menu = menu._replace(
                leads=leads[~((leads // shapes.shape[1] < len(cuts)) & (leads >= 0)).all(axis=1)]
            )
        information = table[:, len(cuts) :].T * weight @ table[:, len(cuts) :]
        return HazardFold(
            split,
            grid,
            Family(1),
            sample.design,
            Response(y[:, None], weight),
            own,
            start.columns,
            X,
            menu,
            bootstraps_for(grid, sample.take(split.train)),
            Counter(),
            start,
            rest,
            np.linalg.pinv(information + np.diag(start.penalty), hermitian=True),
            cuts,
            episodes,
            past,
            table,
        )

    def log_likelihood(self, risk: np.ndarray) -> np.ndarray:
        """Total the risks, which already allow for groups."""
        return -risk * self.sample.weight.sum()

    def _menu(self, start: Start, shapes: np.ndarray, n_cuts: int, price: float) -> Menu:
        """Put the cuts before the lines, and force each, as the baseline may change there."""
        n_shapes, own = shapes.shape[1], self.grid.forced
        steps = np.full((n_cuts, n_shapes, 3), np.nan)
        own = np.where(own < 0, own, own + n_cuts)
        forced = np.full((n_cuts, own.shape[1]), NO_COLUMN)
        forced[:, 0] = np.arange(n_cuts)
        changing = [[cut, *term[:-1]] for term in own[self.changing] for cut in range(n_cuts)]
        forced = np.vstack([forced, own, *changing])
        return Menu(
            np.concatenate([steps, shapes]),
            np.append(np.full(n_cuts, len(self.sample.design.features)), start.columns.feature),
            np.where(forced < 0, forced, forced * n_shapes),
            np.empty((0, 2), np.int64),
            price,
            variance=1.0,
        )


@dataclass(frozen=True)
class HazardFold(Fold):
    """A fold whose `response` is by episode, and whose `weight` is that of the rows."""

    start: Start
    rest: np.ndarray  # (n_rows,) the start's part that no search touches
    covariance: np.ndarray  # (n_lines, n_lines) of the start's other coefficients
    cuts: np.ndarray  # (n_periods - 1,)
    episodes: Episodes
    past: np.ndarray  # (n_periods, n_cuts) the cuts' columns in each period
    table: np.ndarray  # (n_episodes, n_cuts + n_lines)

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

    def moments(self) -> tuple[float, float]:
        """Leave log hazard ratios as they are."""
        return 0.0, 1.0

    @property
    def _is_bagged(self) -> bool:
        return None not in self.bootstraps

    def _searcher(self, resample: Resample, refit: bool, notes: Counter[str]) -> Searcher:
        row, lines = self.episodes.row, self.table[:, len(self.cuts) :]
        y, weight = self.response.y[:, 0], self.response.weight
        if not refit:
            return partial(self._search, y + lines @ self.start.coef + self.rest[row], weight, None)
        mass = np.bincount(self.split.train, resample.weights, len(self.X))[row] / self.weight[row]
        # One step refits the start, so that the resamples show its uncertainty too.
        step = self.covariance @ ((mass - 1) * weight * y @ lines)
        return partial(self._search, y - lines @ step, weight * mass, self.start.coef + step)

    def _search(
        self,
        y: np.ndarray,
        weight: np.ndarray,
        start: np.ndarray | None,
        lines: np.ndarray,
        limits: Limits,
    ) -> Path:
        """Search what the coefficients `start` leave of the hazard; without them, all of it."""
        menu, n_cuts, n_shapes = self.menu, len(self.cuts), self.menu.shapes.shape[1]
        columns = np.append(np.arange(n_cuts), lines + n_cuts)
        if start is not None:
            # A hinge bends a line only if the line may move too.
            bent = menu.leads[menu.leads[:, 1] == NO_COLUMN, 0] // n_shapes
            free = np.flatnonzero(np.isin(columns, bent)) * n_shapes
            terms = np.full((len(free), menu.forced.shape[1]), NO_COLUMN)
            terms[:, 0] = free
            menu = menu._replace(forced=np.vstack([menu.forced, terms]))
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
