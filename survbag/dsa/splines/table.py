"""The rows that a spline search learns from, and the values of terms in them.

Each line has several shapes, the straight one first. A factor of a term is the column
``line * n_shapes + shape``.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from survbag.chunks import chunks, on_side
from survbag.compiled import vector_kernel
from survbag.dsa.search.terms import NO_COLUMN
from survbag.resampling.subjects import some_of

LOW, HIGH, SHIFT = range(3)
# So many values fill the processor's nearer cache, and are enough to keep BLAS at full speed.
CACHED = 130_000
ORIGIN_ROWS = 512


@dataclass(frozen=True)
class Table:
    """Lines by row, of which the last is the response."""

    lines: np.ndarray  # (n_lines + 1, n_rows)
    weight: np.ndarray  # (n_rows,)
    # A hinge's bounds, and then its shift: NaN if the line has no such hinge.
    shapes: np.ndarray  # (n_lines, n_shapes, 3)

    @classmethod
    def of(
        cls,
        read: Callable[[slice], np.ndarray],
        y: np.ndarray,
        weight: np.ndarray,
        shapes: np.ndarray,
    ) -> Self:
        """Take the lines from `read`, which gives them for a run of rows."""
        lines = np.empty((len(shapes) + 1, len(y)))
        on_side(read, lines[:-1])
        lines[-1] = y
        return cls(lines, weight, shapes)

    @classmethod
    def weighted(cls, X: np.ndarray, y: np.ndarray, weight: np.ndarray, shapes: np.ndarray) -> Self:
        """Take the rows of positive weight."""
        used = np.flatnonzero(weight)
        return cls.of(lambda rows: X[used[rows]], y[used], weight[used], shapes)

    @classmethod
    def unweighted(cls, X: np.ndarray, shapes: np.ndarray) -> Self:
        """Take rows that are only to be predicted."""
        return cls.weighted(X, np.zeros(len(X)), np.ones(len(X)), shapes)

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def y(self) -> np.ndarray:
        """The response."""
        return self.lines[-1]

    def take(self, rows: np.ndarray) -> Self:
        """Select rows."""
        return replace(self, lines=self.lines.take(rows, axis=1), weight=self.weight[rows])

    def with_response(self, terms: np.ndarray) -> np.ndarray:
        """Put the response after some terms, as one more."""
        own = np.full((1, terms.shape[1]), NO_COLUMN)
        own[0, 0] = self.shapes.shape[0] * self.shapes.shape[1]
        return np.concatenate([terms, own])

    def values(
        self,
        terms: np.ndarray,
        rows: slice = slice(None),
        origin: np.ndarray | None = None,
        scale: np.ndarray | None = None,
    ) -> np.ndarray:
        """Evaluate the terms less their `origin`, times each row's `scale`: (n_terms, n_rows)."""
        start, stop, _ = rows.indices(len(self))
        origin = np.zeros(len(terms)) if origin is None else origin
        scale = np.ones(stop - start) if scale is None else scale[rows]
        out = np.empty((len(terms), stop - start))
        _evaluate(terms, self.lines, self.shapes, start, origin, scale, out)
        return out

    def sums(self, coef: np.ndarray, terms: np.ndarray) -> np.ndarray:
        """Evaluate models, whose `coef` have shape (..., n_terms), in every row."""
        flat = coef.reshape(-1, len(terms))
        out = np.empty((len(flat), len(self)))
        for rows in self.chunks(len(terms)):
            out[:, rows] = flat @ self.values(terms, rows)
        return out.reshape(*coef.shape[:-1], len(self))

    def origins(self, terms: np.ndarray) -> np.ndarray:
        """Give values near the terms' means, from which sums lose no digits. A constant stays."""
        means = self._some.values(terms) @ self._some.weight / (self._some.weight.sum() or 1)
        return means * (terms[:, 0] != NO_COLUMN)

    @cached_property
    def _some(self) -> Self:
        return self.take(some_of(self.weight, ORIGIN_ROWS))

    def chunks(self, n_terms: int) -> list[slice]:
        """Divide the rows, for work on so many terms."""
        return chunks(len(self), n_terms, CACHED)


@vector_kernel
def _evaluate(
    terms: np.ndarray,
    lines: np.ndarray,
    shapes: np.ndarray,
    start: int,
    origin: np.ndarray,
    scale: np.ndarray,
    out: np.ndarray,
) -> None:
    for t in range(len(terms)):
        values, is_first = out[t], True
        for factor in range(terms.shape[1]):
            if terms[t, factor] == NO_COLUMN:
                break
            line, shape = divmod(terms[t, factor], shapes.shape[1])
            x, low, high, shift = lines[line, start:], -np.inf, np.inf, 0.0
            if shape:
                low, high = shapes[line, shape, LOW], shapes[line, shape, HIGH]
                shift = shapes[line, shape, SHIFT]
            for i in range(len(values)):
                held = low if x[i] < low else x[i]
                held = (high if held > high else held) - shift
                values[i] = held if is_first else values[i] * held
            is_first = False
        level = origin[t]
        for i in range(len(values)):
            values[i] = ((1.0 if is_first else values[i]) - level) * scale[i]
