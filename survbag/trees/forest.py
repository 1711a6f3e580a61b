"""A forest's predictions, in blocks of rows so that memory stays bounded."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from survbag.consistency import require
from survbag.inputs.design import Design
from survbag.parallel import spread
from survbag.prior.exact import ExactPrior
from survbag.survival.predictor import Predictor
from survbag.trees.flat import Trees
from survbag.trees.records import LEAF

VALUES_PER_BLOCK = 1_000_000


@dataclass(frozen=True)
class Forest(Predictor):
    """Trees, and any exact prior to mix with them."""

    kind = "forest"
    trees: Trees
    prior: ExactPrior | None

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Average the leaves' risk scores."""
        return _in_blocks(self._risk, values, len(self.trees.roots), (), n_jobs)

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Average the leaves' cumulative hazards."""
        slots = self.trees.slots(times)
        trees = self.trees.ready_for(len(values) * len(self.trees.roots), slots)
        work = partial(replace(self, trees=trees)._curves, slots, times)
        return _in_blocks(work, values, len(trees.roots) + len(times), times.shape, n_jobs)

    def band(
        self, values: np.ndarray, times: np.ndarray, tail: float, n_jobs: int | None
    ) -> np.ndarray:
        """Find limits that leave a `tail` on each side, in shape (n_rows, n_times, 2)."""
        work = partial(self._band, self.trees.slots(times), times, tail)
        return _in_blocks(work, values, len(self.trees.roots) * len(times), (len(times), 2), n_jobs)

    def leaves(self, values: np.ndarray, unseen: np.ndarray | bool = True) -> np.ndarray:
        """Find each row's leaves. A column beyond the features is the prior's score."""
        if self.prior is not None and len(self.trees.is_factor) > values.shape[1]:
            values = np.column_stack([values, self.prior.score(values)])
        return self.trees.leaves(values, unseen)

    def features(self) -> np.ndarray | None:
        """Read what the trees split on. An exact prior's regression reads everything."""
        return self._split_on if self.prior is None else None

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        has_score = len(self.trees.is_factor) > len(design.features)
        require(self.prior is not None or not has_score, "a forest's columns")

    @cached_property
    def _split_on(self) -> np.ndarray | None:
        column = self.trees.nodes.column
        features = np.flatnonzero(np.bincount(column[column != LEAF]))
        return features if len(features) < len(self.trees.is_factor) else None

    def _risk(self, values: np.ndarray) -> np.ndarray:
        trees = self.trees
        # A running sum adds in one order whatever the number of rows, so equal rows tie exactly.
        risk = trees.nodes.value[self.leaves(values)].cumsum(axis=0)[-1] / len(trees.roots)
        return risk if self.prior is None else self.prior.mix_risk(risk, values)

    def _curves(self, slots: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        curves = self.trees.survival(self.leaves(values), slots, len(times))
        return curves if self.prior is None else self.prior.mix_curves(curves, values, times)

    def _band(
        self, slots: np.ndarray, times: np.ndarray, tail: float, values: np.ndarray
    ) -> np.ndarray:
        leaves = self.leaves(values)
        curves = self.trees.survival(leaves.reshape(1, -1), slots, len(times))
        curves = curves.reshape(*leaves.shape, len(times))
        if self.prior is None:
            return np.moveaxis(np.quantile(curves, [tail, 1 - tail], axis=0), 0, -1)
        return np.moveaxis(self.prior.band(curves, self._risk(values), values, times, tail), 0, -1)


def _in_blocks(
    work: Callable[[np.ndarray], np.ndarray],
    values: np.ndarray,
    values_per_row: int,
    shape: tuple[int, ...],
    n_jobs: int | None,
) -> np.ndarray:
    size = max(1, VALUES_PER_BLOCK // max(1, values_per_row))
    if len(values) <= size:
        return work(values)
    starts = range(0, len(values), size)
    blocks = [values[start : start + size] for start in starts]
    out = np.empty((len(values), *shape))
    for start, result in zip(
        starts, spread(operator.call, work, blocks, n_jobs=n_jobs), strict=True
    ):
        out[start : start + size] = result
    return out
