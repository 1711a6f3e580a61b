"""Cross-products of a dictionary's terms, which can be added up for any resample."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.chunks import chunks
from survbag.dsa.splines.table import CACHED, Table

# Resamples of so many random blocks of subjects vary as those of the subjects do, to a tenth.
N_BLOCKS = 40
# With fewer subjects or rows to a block, the rows are as quick to read.
LEAST_IN_BLOCK = 5
MOST_VALUES = 16_000_000
# So many values stay in the outer cache.
STRETCH = 8 * CACHED


@dataclass(frozen=True)
class CrossProducts:
    """Sums by block, or else the rows from which they are made on demand. The response is last."""

    blocks: np.ndarray  # (n_blocks or 0, n_terms + 1, n_terms + 1)
    rows: np.ndarray  # (n_terms + 1, 0 or n_rows) times the roots of the weights
    origin: np.ndarray  # (n_terms + 1,) from which each is measured
    unit: np.ndarray  # (n_blocks or n_rows,) what a resample draws: the block, or the row's subject
    n_units: int

    @classmethod
    def whole(cls, table: Table, terms: np.ndarray) -> Self:
        """Prepare for one search of the rows as they are."""
        unit = np.zeros(len(table), np.int64)
        if len(terms) > len(table):
            return cls._by_row(table, terms, unit, 1)
        return cls._by_block(table, terms, [(0, table)], 1)

    @classmethod
    def for_resamples(
        cls,
        table: Table,
        terms: np.ndarray,
        subject: np.ndarray,
        n_subjects: int,
        rng: np.random.Generator,
    ) -> tuple[Self, np.ndarray]:
        """Deal the subjects into blocks, where that saves work. Also give each row's unit."""
        is_dealt = n_subjects >= LEAST_IN_BLOCK * N_BLOCKS
        # A few subjects with many rows, as centres are, each make a block.
        count = N_BLOCKS if is_dealt else n_subjects
        room = max(MOST_VALUES, len(terms) * len(table))
        is_long = is_dealt or len(table) >= LEAST_IN_BLOCK * n_subjects
        if not is_long or len(terms) > len(table) or count * len(terms) ** 2 > room:
            return cls._by_row(table, terms, subject, n_subjects), subject
        dealt = rng.permutation(n_subjects) % count if is_dealt else np.arange(count)
        block = dealt.astype(np.int16)[subject]
        return cls._by_block(table, terms, _parts(table, block, count), count), block

    def weights(self) -> np.ndarray:
        """Give each unit's total weight."""
        own = self.blocks[:, 0, 0] if len(self.blocks) else self.rows[0] ** 2
        return np.bincount(self.unit, own, self.n_units)

    def among(self, terms: slice) -> np.ndarray:
        """Give the cross-products of some terms over all the rows."""
        if len(self.blocks):
            return self.blocks[:, terms, terms].sum(axis=0)
        return self.rows[terms] @ self.rows[terms].T

    def moments(self, mass: np.ndarray, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each resample's sums of squares of the terms, and their products with its response.

        `mass` is by block or row, and each `response` is a combination of the terms.
        """
        used = np.flatnonzero(response.any(axis=0))
        if not len(self.blocks):
            return mass @ (self.rows**2).T, (
                response[:, used] @ self.rows[used] * mass
            ) @ self.rows.T
        by_block = response[:, used] @ self.blocks[:, used]
        return mass @ self.blocks.diagonal(axis1=1, axis2=2), np.einsum(
            "rb,brt->rt", mass, by_block
        )

    @classmethod
    def _by_row(cls, table: Table, terms: np.ndarray, unit: np.ndarray, n_units: int) -> Self:
        origin = table.origins(terms := table.with_response(terms))
        rows = table.values(terms, origin=origin, scale=np.sqrt(table.weight))
        return cls(np.empty((0, 0, 0)), rows, origin, unit, n_units)

    @classmethod
    def _by_block(
        cls, table: Table, terms: np.ndarray, parts: Iterable[tuple[int, Table]], count: int
    ) -> Self:
        origin = table.origins(terms := table.with_response(terms))
        blocks = np.zeros((count, len(terms), len(terms)))
        for block, part in parts:
            root = np.sqrt(part.weight)
            for rows in part.chunks(len(terms)):
                values = part.values(terms, rows, origin, root)
                blocks[block] += values @ values.T
        return cls(blocks, np.empty((0, 0)), origin, np.arange(len(blocks)), len(blocks))


def _parts(table: Table, block: np.ndarray, count: int) -> Iterator[tuple[int, Table]]:
    """Yield each block's rows from one stretch after another, which so stays in the cache."""
    for rows in chunks(len(table), len(table.lines), STRETCH):
        for each in range(count):
            yield each, table.take(rows.start + np.flatnonzero(block[rows] == each))
