"""Shapley values: each variable's step, averaged over the orders in which variables could join."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import comb

from survbag.explaining.games import VALUES_AT_ONCE, Game, PolynomialModel, Quantity, game_of
from survbag.inputs.design import Design
from survbag.survival.predictor import Mixture, Predictor

# Two pairs of orders are the fewest that give a standard error.
LEAST_ORDERS, WIDE = 4, 1024


@dataclass(frozen=True)
class Shapley:
    """Explains `rows` against each of the `references`, and averages."""

    design: Design
    rows: np.ndarray
    references: np.ndarray
    n_orders: int | None
    rng: np.random.Generator

    def of(self, predictor: Predictor, quantity: Quantity) -> np.ndarray:
        """Give the values and their sampling variances, in shape (2, n_rows, n_variables)."""
        # From a given time, the members' weights differ between patients.
        if isinstance(predictor, Mixture) and quantity.given is None:
            return self._of_mixture(predictor, quantity)
        game = game_of(predictor, self.design, quantity)
        total = np.zeros((2, len(self.rows), len(self.design.variables)))
        for reference in self.references if len(game.players) else ():
            own = self._against(game, reference)
            # Only rounding gives anything to a variable in which the two do not differ.
            total[..., game.players] += own * self._differs(reference)[:, game.players]
        return total / np.reshape([len(self.references), len(self.references) ** 2], (2, 1, 1))

    def _of_mixture(self, mixture: Mixture, quantity: Quantity) -> np.ndarray:
        """Average the members' values, so that the equations among them stay cheap."""
        if quantity.times is None and not quantity.code:
            quantity = replace(quantity, times=mixture.risk_times)
        weights = mixture.weights / mixture.weights.sum()
        parts = [
            self.of(member, quantity) * np.reshape([weight, weight**2], (2, 1, 1))
            for member, weight in zip(mixture.members, weights, strict=True)
            if weight > 0
        ]
        return np.sum(parts, axis=0)

    def _against(self, game: Game, reference: np.ndarray) -> np.ndarray:
        n_players = len(game.players)
        out = np.zeros((2, len(self.rows), n_players))
        if isinstance(game, PolynomialModel) and game.is_linear():
            for rows in self._blocks(len(game.team)):
                out[0, rows] = game.shares(self.rows[rows], reference)
        elif n_players <= game.power:
            for rows in self._blocks(2**n_players):
                out[0, rows] = game.of_all(self.rows[rows], reference) @ _weights(n_players)
        else:
            ranks = self._ranks(game)
            for rows in self._blocks(ranks.size):
                steps = np.diff(game.along(self.rows[rows], reference, ranks), axis=2)
                own = np.take_along_axis(steps, ranks[None], axis=2)
                pairs = own.reshape(len(own), 2, -1, n_players).mean(axis=1)
                out[:, rows] = pairs.mean(axis=1), pairs.var(axis=1, ddof=1) / pairs.shape[1]
        return out

    def _ranks(self, game: Game) -> np.ndarray:
        """Draw orders, and then their reverses: a pair is exact for interactions of two players."""
        n_players = len(game.players)
        # Past a thousand players the work may grow, or a cheap game would get too few orders.
        n_orders = self.n_orders or 2**game.power // min(n_players, WIDE)
        n_pairs = -(-max(n_orders // len(self.references), LEAST_ORDERS) // 2)
        ranks = self.rng.permuted(np.tile(np.arange(n_players), (n_pairs, 1)), axis=1)
        return np.vstack([ranks, n_players - 1 - ranks])

    def _blocks(self, values_per_row: int) -> list[slice]:
        size = max(1, VALUES_AT_ONCE // values_per_row)
        return [slice(start, start + size) for start in range(0, len(self.rows), size)]

    def _differs(self, reference: np.ndarray) -> np.ndarray:
        same = (self.rows == reference) | (np.isnan(self.rows) & np.isnan(reference))
        owner = self.design.feature_variable
        return np.logical_or.reduceat(~same, np.unique(owner, return_index=True)[1], axis=1)


@lru_cache(maxsize=1)
def _weights(n_players: int) -> np.ndarray:
    """Give each coalition's weight in each player's value: positive if the player is in it."""
    is_in = np.arange(2**n_players)[:, None] >> np.arange(n_players) & 1
    n_others = is_in.sum(axis=1, keepdims=True) - is_in
    return (2 * is_in - 1) / (n_players * comb(n_players - 1, np.arange(n_players)))[n_others]
