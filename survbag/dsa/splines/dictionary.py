"""The terms that a fold's spline searches choose among, and what each one costs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from survbag.dsa.search import tableau
from survbag.dsa.search.tableau import NONE, Offer, search
from survbag.dsa.search.terms import NO_COLUMN
from survbag.dsa.search.walk import Limits
from survbag.dsa.splines.products import CrossProducts
from survbag.survival.risk_sets import ratio

# A hinge or a product must lower the RSS by this many variances more than a line. In a resample,
# noise lowers it by 2 on average.
PRICE = 4.0
# The one resample of cross-products that are whole.
ONCE = np.ones((1, 1))


def price_for(n_lines: int, weight: np.ndarray) -> float:
    """Raise the price where lines outnumber the rows: a bend then mostly echoes other lines."""
    return PRICE * (1 + n_lines / weight.sum())


@dataclass(frozen=True)
class Dictionary:
    """The intercept, then every line, then other terms."""

    terms: np.ndarray  # (n_terms, width)
    # The chi-squared with which a term was found, and whether that lets it be added at any time.
    score: np.ndarray  # (n_terms,)
    leads: np.ndarray  # (n_terms,)
    forced: np.ndarray  # (n_forced,) the intercept first
    feature: np.ndarray  # (n_lines,) which a term may hold only once
    n_shapes: int
    price: float  # of each hinge and each product, in variances of the response
    variance: float | None = None  # of the response at unit weight, if that is known
    # A term that is not forced has a ridge penalty: this, times its factors' squared spreads.
    ridge: float = 0.0
    spreads: np.ndarray | None = None  # (n_lines, n_shapes)

    @classmethod
    def of_lines(cls, feature: np.ndarray, n_shapes: int, forced: np.ndarray, price: float) -> Self:
        """Start from the lines, and the `forced` terms in them."""
        terms = np.full((1 + len(feature), forced.shape[1]), NO_COLUMN)
        terms[1:, 0] = np.arange(len(feature)) * n_shapes
        own = np.where(forced == NO_COLUMN, forced, forced * n_shapes)
        single = (forced[:, 1:] == NO_COLUMN).all(axis=1)
        places = np.where(single, 1 + forced[:, 0], len(terms) + np.cumsum(~single) - 1)
        terms = np.concatenate([terms, own[~single]])
        score, leads = np.full(len(terms), np.inf), np.ones(len(terms), bool)
        return cls(terms, score, leads, np.append(0, places), feature, n_shapes, price)

    def extended(self, terms: np.ndarray, score: np.ndarray, leads: np.ndarray) -> Self:
        """Add terms that it lacks."""
        return replace(
            self,
            terms=np.concatenate([self.terms, terms]),
            score=np.append(self.score, score),
            leads=np.append(self.leads, leads),
        )

    def only(self, kept: np.ndarray) -> Self:
        """Drop terms, but none of those that it started with."""
        return replace(self, terms=self.terms[kept], score=self.score[kept], leads=self.leads[kept])

    def offered(self, lines: np.ndarray, limits: Limits) -> np.ndarray:
        """Mark the terms of each search, given its `lines` in shape (n_resamples, n_lines)."""
        allowed = self._n_factors <= min(limits.order, limits.degree)
        allowed &= (self._n_hinges == 0) | (limits.degree > 1)
        padded = np.concatenate([lines, np.ones((len(lines), 1), bool)], axis=1)
        offered = padded[:, self.terms[:, 0] // self.n_shapes] & allowed
        for factor in self.terms.T[1:]:
            offered &= padded[:, factor // self.n_shapes]
        offered[:, self.forced] = True
        return offered

    def searcher(
        self, products: CrossProducts, mass: np.ndarray = ONCE, taken: np.ndarray | None = None
    ) -> "Searcher":
        """Prepare resamples, which weigh the units by `mass`.

        `taken` are each one's coefficients of the lines, which its response has lost.
        """
        mass = mass.take(products.unit, axis=1)
        response = np.zeros((len(mass), len(self.terms) + 1))
        response[:, -1] = 1
        if taken is not None:
            response[:, 1 : 1 + taken.shape[1]] = -taken
        squares, fit = products.moments(mass, response)
        totals = np.vecdot(fit, response)
        mean = ratio(fit[:, 0], squares[:, 0])
        variance = self.variance or ratio(totals, squares[:, 0]) - mean**2
        values = np.empty((5, len(mass), len(self.terms)))
        values[tableau.WHOLE] = values[tableau.LEFT] = squares[:, :-1] + self._penalty
        values[tableau.FIT], values[tableau.USERS] = fit[:, :-1], self.leads
        n_priced = self._n_hinges + self._n_products
        values[tableau.PRICE] = np.multiply.outer(self.price * variance, n_priced)
        return Searcher(self, products, mass, values, totals, response @ products.origin)

    @cached_property
    def kept(self) -> np.ndarray:
        """The forced terms. Under a ridge, also lines that clearly bend: both parts must move."""
        bent = self.leads & (self._n_hinges == 1) & (self._n_factors == 1) & (self.ridge > 0)
        lines = np.unique(1 + self.terms[bent, 0] // self.n_shapes)
        return np.append(self.forced, lines[(lines[:, None] != self.forced).all(axis=1)])

    @cached_property
    def with_lines(self) -> np.ndarray:
        """The terms, as `Offer` takes them."""
        lines = np.maximum(self.terms - self.terms % self.n_shapes, NO_COLUMN)
        return np.stack([self.terms, lines], axis=1)

    @cached_property
    def _n_factors(self) -> np.ndarray:
        return (self.terms != NO_COLUMN).sum(axis=1)

    @cached_property
    def _n_hinges(self) -> np.ndarray:
        return (self.terms != self.with_lines[:, 1]).sum(axis=1)

    @property
    def _n_products(self) -> np.ndarray:
        return np.maximum(self._n_factors - 1, 0)

    @cached_property
    def _penalty(self) -> np.ndarray | float:
        if self.spreads is None:
            return 0.0
        penalty = self.ridge * np.append(self.spreads, 1)[self.terms].prod(axis=1)
        penalty[self.kept] = 0
        return penalty


@dataclass(frozen=True)
class Searcher:
    """Some resamples, ready for any search."""

    dictionary: Dictionary
    products: CrossProducts
    mass: np.ndarray
    values: np.ndarray  # as in `Offer`
    totals: np.ndarray
    origin: np.ndarray  # (n_resamples,) of the response

    def models(self, lines: np.ndarray, limits: Limits) -> tuple[np.ndarray, np.ndarray]:
        """Give the terms and coefficients by resample, size and slot, as `search` does."""
        dictionary, products = self.dictionary, self.products
        offered = dictionary.offered(lines, limits)
        offer = Offer(dictionary.with_lines, dictionary.kept, offered, self.values)
        terms, coef = search(products.blocks, products.rows, self.mass, offer, self.totals, limits)
        coef[..., 0] += self.origin[:, None] - np.vecdot(coef, products.origin[terms])
        # A resample with no weight has not even an intercept.
        terms[terms[..., 0] == NONE, 0] = 0
        return terms, coef
