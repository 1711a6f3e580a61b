"""What a polynomial's terms do as some of its inputs take their training values."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from survbag.dsa.polynomial import term_means
from survbag.dsa.search.terms import NO_COLUMN
from survbag.resampling.subjects import some_of

# An interaction's part of an importance is averaged over some of the rows, within these bounds.
MOST_ROWS, MOST_VALUES = 2000, 10_000_000


class Influence(NamedTuple):
    """The terms that some inputs touch, and how."""

    touched: np.ndarray  # (n_touched,)
    means: np.ndarray  # (n_touched, n_settings) over the rows, under each setting of the inputs
    spread: np.ndarray  # (n_touched, n_touched) covariances within a row, averaged over rows
    trend: np.ndarray  # (n_touched,) the rows' values times a `lever`, which makes them slopes


@dataclass(frozen=True)
class Columns:
    """Terms whose factors are the inputs. Each is a part in some of those, times the rest."""

    terms: np.ndarray
    inputs: np.ndarray  # (n_inputs, n_rows)
    share: np.ndarray  # (n_rows,)

    def influence(
        self, moved: np.ndarray, settings: np.ndarray, mass: np.ndarray, lever: np.ndarray
    ) -> Influence:
        """Give the inputs `moved` each row's values, with the chances `mass`."""
        is_moved = (self.terms[..., None] == moved).any(axis=2)
        touched = np.flatnonzero(is_moved.any(axis=1))
        terms, is_moved = self.terms[touched], is_moved[touched]
        own = np.where(is_moved, moved.searchsorted(terms), NO_COLUMN)
        (parts, part), (rests, rest) = (
            _distinct(own),
            _distinct(np.where(is_moved, NO_COLUMN, terms)),
        )
        values = _products(parts, self.inputs[moved])
        values -= (values @ mass)[:, None]
        some, share = self._some
        others = _products(rests, some)
        spread = (values * mass @ values.T)[part][:, part] * (others * share @ others.T)[rest][
            :, rest
        ]
        level = self._means(rests)[rest]
        means = _products(own, settings.T) * level[:, None]
        return Influence(touched, means, spread, (values @ lever)[part] * level)

    @cached_property
    def _some(self) -> tuple[np.ndarray, np.ndarray]:
        rows = some_of(self.share, MOST_ROWS)
        return self.inputs[:, rows], self.share[rows] / self.share[rows].sum()

    @cached_property
    def _input_means(self) -> np.ndarray:
        return np.append(self.inputs @ self.share, 1)

    def _means(self, terms: np.ndarray) -> np.ndarray:
        means = self._input_means[terms[:, 0]]
        for i in np.flatnonzero((terms[:, 1:] != NO_COLUMN).any(axis=1)):
            means[i] = _products(terms[i : i + 1], self.inputs)[0] @ self.share
        return means


@dataclass(frozen=True)
class Components:
    """Terms whose factors each mix all the inputs, so that they must be evaluated anew."""

    terms: np.ndarray
    inputs: np.ndarray  # (n_inputs, n_rows)
    share: np.ndarray
    rotation: np.ndarray

    def influence(
        self,
        moved: np.ndarray,
        settings: np.ndarray,
        mass: np.ndarray,
        lever: np.ndarray,
        basis: np.ndarray,
    ) -> Influence:
        """As for `Columns`. Each row's values are to the terms a mixture `basis` of `settings`."""
        terms, loadings = self.terms[1:], self.rotation[moved]
        rest = self._components - self.inputs[moved].T @ loadings
        most = min(MOST_ROWS, MOST_VALUES // (terms.size * len(settings) + 1) + 1)
        rows = some_of(self.share, most)
        root = np.sqrt(self.share[rows] / self.share[rows].sum())
        means, by_row = np.empty((len(terms), len(settings))), []
        for i, shift in enumerate(settings @ loadings):
            means[:, i] = term_means(terms, rest + shift, self.share)
            by_row.append(_products(terms, (rest[rows] + shift).T) * root)
        mean, changes = basis @ mass, np.stack(by_row, axis=2) - by_row[0][..., None]
        covariance = basis * mass @ basis.T - np.outer(mean, mean)
        spread = np.tensordot(changes @ covariance, changes, ((1, 2), (1, 2)))
        return Influence(1 + np.arange(len(terms)), means, spread, means @ (basis @ lever))

    @cached_property
    def _components(self) -> np.ndarray:
        return self.inputs.T @ self.rotation


def _products(terms: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Evaluate terms in `columns` of shape (n_columns, n_rows)."""
    values = np.ones((len(terms), columns.shape[1]))
    for factor in terms.T:
        if (used := factor != NO_COLUMN).any():
            values[used] *= columns[factor[used]]
    return values


def _distinct(terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List the different products among some terms, padding last, and which each one is."""
    places: dict[tuple[int, ...], int] = {}
    ordered = np.sort(terms, axis=1)[:, ::-1].tolist()
    which = [places.setdefault(tuple(term), len(places)) for term in ordered]
    return np.array(list(places)), np.array(which)
