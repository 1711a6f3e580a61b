"""What is learnt once from a split's training rows, before the hazard is searched."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from survbag.dsa.fold import Problem, SeededSplit, bootstraps_for
from survbag.dsa.hazard.episodes import Episodes
from survbag.dsa.hazard.fold import HazardFold
from survbag.dsa.hazard.menu import freeing_bent_lines, hazard_menu, with_leads
from survbag.dsa.hazard.periods import find_cuts
from survbag.dsa.hazard.start import Start, working_response
from survbag.dsa.losses.families import Family
from survbag.dsa.losses.response import Response
from survbag.dsa.search.terms import evaluate_all
from survbag.dsa.search.walk import Menu, search
from survbag.dsa.splines import price_for

# A prior standard deviation of a quarter for a term's log hazard ratio. It tames rare terms.
RIDGE = 16.0
# Least squares is the likelihood only near where it was expanded. So many searches lead there.
PILOT_SEARCHES = 2
# Before the data are seen, a model is less likely by this power of one more than its size.
PARSIMONY = 3.0


@dataclass(frozen=True)
class HazardProblem(Problem):
    """The log hazard, and how its effects may change."""

    cuts: np.ndarray | None  # none is automatic
    changing: np.ndarray  # (n_forced,) the forced terms that have an effect in each period

    def learn(self, split: SeededSplit) -> HazardFold:
        """Learn the start, the periods, the menu and the working response."""
        sample, grid, weights = self.sample, self.grid, self.training_weights(split)
        start, own = Start.learn(sample, weights, grid), weights.values
        X, rest = start.columns.apply(sample.values), start.rest.values(sample.values)[0]
        scores, n_lines = X @ start.coef + rest, grid.n_forced_lines + grid.most_screened
        cuts, order = self.cuts, start.sweep.order
        if cuts is None:
            least = int(self.changing.any())
            cuts = find_cuts(scores[order], X[order, :n_lines], start.sweep, least)
        episodes = Episodes.of(sample.outcome, own / start.discount, cuts)
        scores, lines = scores[episodes.row], X[episodes.row]
        y, weight = working_response(pilot := episodes.likelihood_of(scores))

        # On the scale of a binary line.
        past = 2.0 * np.tri(len(cuts) + 1, len(cuts), -1)
        past -= weight @ past[episodes.period] / (weight.sum() or 1)
        table, gap = np.hstack([past[episodes.period], lines]), np.zeros(len(lines))
        price = price_for(len(grid.lines), own)
        menu = hazard_menu(sample, own, start.columns, len(cuts), grid.forced, self.changing, price)
        if len(table):
            menu = with_leads(menu, len(cuts), table[:, : len(cuts) + n_lines], y, weight)
            for _ in range(PILOT_SEARCHES):
                gap = self._pilot(table, len(cuts) + n_lines, gap + y, weight, menu)
                y, weight = working_response(pilot := episodes.likelihood_of(scores + gap))
        information = lines.T * weight @ lines + np.diag(start.penalty)
        return HazardFold(
            split,
            grid,
            Family(1),
            sample.design,
            Response((gap + y)[:, None], weight),
            own,
            start.columns,
            X,
            menu,
            bootstraps_for(grid, sample.take(split.train)),
            Counter(),
            start,
            rest,
            cuts,
            episodes,
            past,
            table,
            pilot,
            np.linalg.pinv(information, hermitian=True),
        )

    def log_evidence(self, risk: np.ndarray) -> np.ndarray:
        """Total the risks, which already allow for groups, and favour small models."""
        return -risk * self.sample.weight.sum() - PARSIMONY * np.log1p(np.arange(risk.shape[1]))

    def _pilot(
        self, table: np.ndarray, n_columns: int, y: np.ndarray, weight: np.ndarray, menu: Menu
    ) -> np.ndarray:
        """Give the values of the largest model of the widest search."""
        widest = max(self.grid.searches, key=lambda each: (each.n_tried, each.order))
        limits, columns = self.grid.limits(widest)._replace(ridge=RIDGE), np.arange(n_columns)
        menu = freeing_bent_lines(menu, columns)
        path = search(table, y[:, None], weight, columns, menu, limits, None)
        used = slice(path.n_terms[-1])
        return evaluate_all(path.terms[-1, used], table, menu.shapes) @ path.coef[-1, 0, used]
