"""The fit about which the partial likelihood is expanded into least squares."""

from dataclasses import replace

import numpy as np

from survbag.dsa.hazard.episodes import Episodes
from survbag.dsa.hazard.start import Start, working_response
from survbag.dsa.searches import positions
from survbag.dsa.splines.table import Table


class Pilot:
    """A fit by episode, and a table whose response is the step from the start to a better one."""

    def __init__(self, start: Start, episodes: Episodes, shapes: np.ndarray) -> None:
        self.episodes, n_periods = episodes, episodes.n_periods
        self.place = positions(episodes.row, start.sweep.order)
        self.start = start.scores[self.place]
        self.fit = episodes.likelihood_of(self.start)
        y, weight = working_response(self.fit)
        # The cuts' columns in each period, on the scale of a binary line.
        self.past = 2.0 * np.tri(n_periods, n_periods - 1, -1)
        self.past -= weight @ self.past[episodes.period] / (weight.sum() or 1)

        def read(rows: slice) -> np.ndarray:
            return np.hstack([self.past[episodes.period[rows]], start.X[self.place[rows]]])

        self.table = Table.of(read, y, weight, shapes)

    def follow(self, gap: np.ndarray) -> Table:
        """Move to the start plus `gap`: least squares is the likelihood only near its origin."""
        self.fit = self.episodes.likelihood_of(self.start + gap)
        y, weight = working_response(self.fit)
        self.table.y[:] = gap + y
        self.table = replace(self.table, weight=weight)
        return self.table
