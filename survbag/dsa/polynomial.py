"""Polynomials in the search's columns: their values, and their equations in the user's units."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Self

import numpy as np
import pandas as pd

from survbag.chunks import chunks
from survbag.compiled import inner_kernel, kernel
from survbag.consistency import ANY, check_arrays, require, within
from survbag.dsa.basis import Basis
from survbag.dsa.search.qr import add_scaled
from survbag.dsa.search.terms import NO_COLUMN, evaluate, term_name
from survbag.inputs.design import Design
from survbag.inputs.lines import IS_MISSING

BLOCK_ROWS = 256


@dataclass(frozen=True)
class Polynomial:
    """One or more polynomials with the same terms."""

    columns: Basis
    # Each term's variables, one for each power, padded with -1. The first is the intercept.
    terms: np.ndarray  # (n_terms, width)
    coef: np.ndarray  # (n_outputs, n_terms)

    def terms_in_use(self) -> np.ndarray:
        """Mark the intercept and the terms with a coefficient other than 0."""
        return self.coef.any(axis=0) | (self.terms[:, 0] == NO_COLUMN)

    def pruned(self) -> Self:
        """Drop the terms that are not in use, and the columns that only they need."""
        kept = self.terms_in_use()
        columns, terms = self.columns, self.terms[kept]
        if columns.rotation is None:
            used = np.unique(terms[terms != NO_COLUMN])
            columns = columns.take(used)
            terms = np.where(terms == NO_COLUMN, NO_COLUMN, used.searchsorted(terms))
        return replace(self, columns=columns, terms=terms, coef=self.coef.compress(kept, axis=1))

    def values(self, values: np.ndarray) -> np.ndarray:
        """Evaluate at the features' values; the shape is (n_outputs, n_rows)."""
        out = np.zeros((1, len(self.coef), len(values)))
        path = np.array([len(self.terms)]), self.terms[None].copy(), self.coef[None].copy()
        for rows in chunks(len(values), len(self.columns)):
            X = self.columns.apply(values[rows])
            add_path_values(*path, X, part := np.zeros((1, len(self.coef), len(X))))
            out[..., rows] = part
        return out[0]

    def term_names(self, design: Design) -> list[str]:
        """Name the terms as the search saw them: in centred columns, if it centred them."""
        names = self.columns.describe(design)[0]
        return [term_name(term, names) for term in self._in_design_order()]

    def equation(self, design: Design) -> pd.DataFrame:
        """Multiply out the centring; a row for each product of raw columns, by degree."""
        names, shift, scale = self.columns.describe(design)
        shift, scale = shift.tolist(), scale.tolist()
        rows: dict[tuple[int, ...], Counter[int]] = {}
        for i, term in enumerate(self._in_design_order()):
            parts = [[(j, 1 / scale[j]), (NO_COLUMN, -shift[j] / scale[j])] for j in term]
            for choice in product(*parts):
                if multiple := prod(factor for _, factor in choice):
                    raw = tuple(j for j, _ in choice if j != NO_COLUMN)
                    rows.setdefault(raw, Counter())[i] += multiple
        place = self._places()
        order = sorted(rows, key=lambda raw: (len(raw), [place[j] for j in raw]))
        coef = [self.coef[:, list(rows[raw])] @ list(rows[raw].values()) for raw in order]
        return pd.DataFrame(coef, pd.Index([term_name(raw, names) for raw in order], name="term"))

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        columns, terms = self.columns, self.terms
        check_arrays(self, "terms", np.signedinteger, ANY, ANY)
        check_arrays(self, "coef", np.float64, ANY, len(terms))
        n_variables = len(columns) if columns.rotation is None else columns.rotation.shape[1]
        padding = terms == NO_COLUMN
        require(
            within(terms[~padding], n_variables) and (padding[:, :-1] <= padding[:, 1:]).all(),
            "a polynomial's term",
        )

    def _places(self) -> list[int]:
        columns = self.columns
        if columns.rotation is not None:
            return list(range(columns.rotation.shape[1]))
        keys = (
            columns.low,
            columns.high,
            columns.hinge,
            columns.level % 2**31,
            columns.level == IS_MISSING,
        )
        return np.lexsort((*keys, columns.feature)).argsort().tolist()

    def _in_design_order(self) -> list[list[int]]:
        place = self._places().__getitem__
        return [sorted((j for j in term if j >= 0), key=place) for term in self.terms.tolist()]


@kernel
def add_path_values(
    n_terms: np.ndarray, terms: np.ndarray, coef: np.ndarray, X: np.ndarray, out: np.ndarray
) -> None:
    """Add the values of a path's models to `out`, of shape (n_sizes, n_outputs, n_rows).

    Sizes that the path did not reach use its largest model.
    """
    scratch = _ones_and_room()
    for size in range(len(out)):
        model = min(size, len(n_terms) - 1)
        _add_values(terms[model, : n_terms[model]], coef[model], X, scratch, out[size])


@inner_kernel
def _add_values(
    terms: np.ndarray, coef: np.ndarray, X: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    for top in range(0, len(X), BLOCK_ROWS):
        block = X[top : top + BLOCK_ROWS]
        for i in range(len(terms)):
            evaluate(terms[i], block, scratch[0], scratch[1])
            for output in range(len(coef)):
                add_scaled(coef[output, i], scratch[1, : len(block)], out[output, top:])


@kernel
def term_means(terms: np.ndarray, X: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Average each term over the rows of `X`, whose `share`s sum to 1."""
    means, values = np.zeros(len(terms)), np.empty(BLOCK_ROWS)
    for top in range(0, len(X), BLOCK_ROWS):
        block = X[top : top + BLOCK_ROWS]
        for i in range(len(terms)):
            evaluate(terms[i], block, share[top:], values)
            for row in range(len(block)):
                means[i] += values[row]
    return means


@kernel
def _ones_and_room() -> np.ndarray:
    scratch = np.empty((2, BLOCK_ROWS))
    for i in range(BLOCK_ROWS):
        scratch[0, i] = 1.0
    return scratch
