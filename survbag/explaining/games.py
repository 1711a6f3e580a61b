"""What a model predicts for a patient who has only some variables, and a reference's for the rest.

Those variables are a coalition. `players` lists the variables that the model uses.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import sparse

from survbag.dsa.polynomial import Polynomial
from survbag.dsa.search.terms import NO_COLUMN
from survbag.explaining.scores import Scores, scores_of, side_by_side
from survbag.inputs.design import Design
from survbag.survival.competing import CompetingRisks
from survbag.survival.predictor import Predictor

# A game may take 2 to this power of predictions for a patient, which is milliseconds' work.
CHEAP, COSTLY = 16, 12
VALUES_AT_ONCE = 2_000_000
# Every tree of a forest reads the same rows, which is faster if they stay in the cache.
VALUES_IN_CACHE = 250_000
NOBODY = -1


@dataclass(frozen=True)
class Quantity:
    """The risk score, or the chance of an event averaged over `times`; code 0 is any cause."""

    times: np.ndarray | None
    code: int
    n_jobs: int | None
    given: float | None = None  # a time that the patient is known to outlive

    def of(self, predictor: Predictor, values: np.ndarray) -> np.ndarray:
        """Predict it for each row."""
        if self.times is None and self.code:
            return predictor.cause_risk(values, self.code, self.n_jobs)
        if self.times is None:
            return predictor.risk(values, self.n_jobs)
        size, means = VALUES_AT_ONCE // len(self.times), []
        for block in np.split(values, range(size, len(values), size)):
            since = None if self.given is None else np.full(len(block), self.given)
            chances = predictor.states(block, self.times, [self.code], since, self.n_jobs)[0]
            means.append(chances.mean(axis=1) if self.code else 1 - chances.mean(axis=1))
        return np.concatenate(means)


class Game(ABC):
    """The worth of coalitions, for several patients at once."""

    players: np.ndarray
    power = COSTLY

    @abstractmethod
    def of_all(self, rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Give (n_rows, 2**n_players) worths. Bit j of a position tells whether player j is in."""

    @abstractmethod
    def along(self, rows: np.ndarray, reference: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Give (n_rows, n_orders, n_players + 1) worths, as players join by their `ranks`."""


class AnyModel(Game):
    """Asks the model about every mixture of patient and reference."""

    def __init__(self, predictor: Predictor, design: Design, quantity: Quantity) -> None:
        self.predictor, self.quantity = predictor, quantity
        owner, features = design.feature_variable, predictor.features()
        self.players = np.unique(owner if features is None else owner[features])
        # A feature that is not read may go with any player.
        self.player = self.players.searchsorted(owner).clip(max=len(self.players) - 1)

    def of_all(self, rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Predict for every coalition."""
        n_coalitions = 2 ** len(self.players)
        return self._worths(rows, reference, n_coalitions, lambda k: k[:, None] >> self.player & 1)

    def along(self, rows: np.ndarray, reference: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Predict at each step of each order."""
        n_steps, joins = len(self.players) + 1, ranks[:, self.player].astype(np.int32)
        worths = self._worths(
            rows,
            reference,
            len(ranks) * n_steps,
            lambda k: joins[k // n_steps] < (k % n_steps).astype(np.int32)[:, None],
        )
        return worths.reshape(len(rows), len(ranks), n_steps)

    def _worths(
        self,
        rows: np.ndarray,
        reference: np.ndarray,
        n_coalitions: int,
        is_in: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        worths, size = np.empty(len(rows) * n_coalitions), VALUES_IN_CACHE // len(reference) + 1
        for start in range(0, len(worths), size):
            row, coalition = divmod(np.arange(start, min(start + size, len(worths))), n_coalitions)
            mixed = np.where(is_in(coalition), rows[row], reference)
            worths[start : start + size] = self.quantity.of(self.predictor, mixed)
        return worths.reshape(len(rows), n_coalitions)


class PolynomialModel(Game):
    """Multiplies the scores out, into what each small team of players adds once it is complete.

    These are Harsanyi's dividends. A coalition's scores then cost a sum, whatever the width.
    """

    def __init__(
        self, members: list[Scores], outer: Predictor, design: Design, quantity: Quantity
    ) -> None:
        self.outer, self.quantity, self.members = outer, quantity, members
        self.polynomials = [each for member in members for each in member.polynomials]
        owners = [design.feature_variable[each.columns.feature] for each in self.polynomials]
        self.players = np.unique(np.concatenate(owners))
        self.power = CHEAP if len(members) == 1 else COSTLY
        width, teams = max(each.terms.shape[1] for each in self.polynomials), []
        for polynomial, owner in zip(self.polynomials, owners, strict=True):
            player = np.append(self.players.searchsorted(owner), NOBODY)[polynomial.terms]
            for chosen, terms in _choices(polynomial):
                team = np.where(chosen, player[terms], NOBODY)
                teams.append(
                    np.pad(team, [(0, 0), (0, width - len(chosen))], constant_values=NOBODY)
                )
        listed = np.sort(np.concatenate(teams), axis=1)
        listed[:, 1:][listed[:, 1:] == listed[:, :-1]] = NOBODY
        self.teams, self.team = np.unique(np.sort(listed, axis=1), axis=0, return_inverse=True)

    def is_linear(self) -> bool:
        """Tell whether what is explained is a weighted sum of the scores."""
        return len(self.members) == 1 and self.quantity.times is None

    def shares(self, rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Give a linear game's Shapley values: each team shares its dividend equally."""
        team, place = np.nonzero(self.teams != NOBODY)
        split = sparse.csr_array(
            (1 / np.bincount(team)[team], (team, self.teams[team, place])),
            (len(self.teams), len(self.players)),
        )
        dividends = self._dividends(rows, reference)
        return np.tensordot(self.members[0].risk_weights, dividends, 1) @ split

    def of_all(self, rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Add to each coalition the dividends of the teams within it."""
        n_players, dividends = len(self.players), self._dividends(rows, reference)
        scores = np.zeros((*dividends.shape[:2], 2**n_players))
        scores[..., (2 ** (self.teams + 1) // 2).sum(axis=1)] = dividends
        for player in range(n_players):
            halves = scores.reshape(-1, 2, 2**player)
            halves[:, 1] += halves[:, 0]
        return self._worths(scores)

    def along(self, rows: np.ndarray, reference: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        """Add each team's dividend when its last player joins."""
        (n_orders, n_players), dividends = ranks.shape, self._dividends(rows, reference)
        steps = np.pad(ranks + 1, [(0, 0), (0, 1)])[:, self.teams].max(axis=2).T
        slots = (steps + (n_players + 1) * np.arange(n_orders)).ravel()
        placing = sparse.csr_array(
            (np.ones(len(slots)), slots, n_orders * np.arange(len(self.teams) + 1)),
            (len(self.teams), n_orders * (n_players + 1)),
        )
        placed = dividends.reshape(-1, len(self.teams)) @ placing
        return self._worths(placed.reshape(*dividends.shape[:2], n_orders, -1).cumsum(axis=3))

    def _worths(self, scores: np.ndarray) -> np.ndarray:
        worths = self.quantity.of(self.outer, scores.reshape(len(scores), -1).T)
        return worths.reshape(scores.shape[1:])

    def _dividends(self, rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Give (n_scores, n_rows, n_teams). The empty team's are the reference's scores."""
        by_member, done = [], 0
        for member in self.members:
            totals = np.zeros((len(member.risk_weights), len(rows), len(self.teams)))
            for polynomial in member.polynomials:
                # The padding of a term picks the last column, which is 1.
                base = np.append(polynomial.columns.apply(reference[None]), 1.0)
                change = polynomial.columns.apply(rows) - base[:-1]
                for chosen, terms in _choices(polynomial):
                    factors = polynomial.terms[terms]
                    amounts = change[:, factors[:, chosen]].prod(axis=2)
                    coef = polynomial.coef[:, terms] * base[factors[:, ~chosen]].prod(axis=1)
                    where = self.team.ravel()[done : done + len(terms)], np.arange(len(terms))
                    shape, done = (len(self.teams), len(terms)), done + len(terms)
                    totals += [(sparse.csr_array((c, where), shape) @ amounts.T).T for c in coef]
            by_member.append(totals)
        return np.concatenate(by_member)


def _choices(polynomial: Polynomial) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Choose which of a term's factors are the patient's, and list the terms that have those."""
    present = polynomial.terms != NO_COLUMN
    for choice in product([False, True], repeat=present.shape[1]):
        chosen = np.array(choice)
        if len(terms := np.flatnonzero(present[:, chosen].all(axis=1))):
            yield chosen, terms


def game_of(predictor: Predictor, design: Design, quantity: Quantity) -> Game:
    """Choose the cheapest way to play."""
    parts = predictor.members if isinstance(predictor, CompetingRisks) else [predictor]
    members = [
        scores
        for scores in map(scores_of, parts)
        # A stratum is no score, and a principal component belongs to every variable.
        if scores is not None
        and scores.strata is None
        and all(each.columns.rotation is None for each in scores.polynomials)
    ]
    if len(members) < len(parts):
        return AnyModel(predictor, design, quantity)
    outer: Predictor = members[0]
    if isinstance(predictor, CompetingRisks):
        outer = replace(predictor, members=side_by_side(members))
    return PolynomialModel(members, outer, design, quantity)
