"""Efron's, Rubin's and the proper Bayesian bootstrap, as weights on rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from survbag.inputs.arguments import check_choice

if TYPE_CHECKING:
    from survbag.inputs.sample import Sample

KINDS = ("efron", "rubin", "proper", None)
ROWS_PER_BATCH = 4096


@dataclass(frozen=True)
class Synthetic:
    """Rows drawn from a prior, with `values` coded as the sample's."""

    values: np.ndarray
    time: np.ndarray
    event: np.ndarray
    weights: np.ndarray

    def take(self, rows: slice) -> Synthetic:
        """Select rows."""
        return Synthetic(self.values[rows], self.time[rows], self.event[rows], self.weights[rows])


@dataclass(frozen=True)
class Resample:
    """A weight for each observed row, and any synthetic rows."""

    weights: np.ndarray
    synthetic: Synthetic | None = None


@dataclass(frozen=True)
class Resamples:
    """A batch of resamples.

    Attributes
    ----------
    weights : ndarray of shape (count, n_rows)
    synthetic : Synthetic or None
        The synthetic rows of the whole batch.
    starts : ndarray of shape (count + 1,)
        Where each resample's synthetic rows begin.
    """

    weights: np.ndarray
    synthetic: Synthetic | None
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    def __iter__(self) -> Iterator[Resample]:
        for weights, start, stop in zip(self.weights, self.starts, self.starts[1:], strict=False):
            if self.synthetic is None or start == stop:
                yield Resample(weights)
            else:
                yield Resample(weights, self.synthetic.take(slice(start, stop)))


@dataclass(frozen=True)
class Batch:
    """The recipe for some resamples: small enough to send to any worker."""

    seed: np.random.SeedSequence
    count: int


@dataclass(frozen=True)
class Bootstrap:
    """A way to resample one sample.

    Attributes
    ----------
    kind : {"efron", "rubin", "proper", None}
    weight : ndarray of shape (n_rows,)
        The sample's own weights.
    subject : ndarray of shape (n_rows,)
        The subject of each row, in ``range(n_subjects)``.
    n_subjects : int
        Subjects with no weight are not counted, and never drawn.
    """

    kind: str | None
    weight: np.ndarray
    subject: np.ndarray
    n_subjects: int

    def batches(self, n_estimators: int, seed: np.random.SeedSequence) -> list[Batch]:
        """Divide the resamples into even batches, whatever the number of workers."""
        total = 1 if self.kind is None else n_estimators
        n_batches = -(-total // max(1, ROWS_PER_BATCH // len(self.weight)))
        # Unlike seed.spawn, this leaves the seed as it was.
        return [
            Batch(
                np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, batch)),
                len(range(batch, total, n_batches)),
            )
            for batch in range(n_batches)
        ]

    def draw(self, batch: Batch) -> Resamples:
        """Draw a batch. Each resample's weights total about the sample's."""
        rng = np.random.default_rng(batch.seed)
        shape = (batch.count, self.n_subjects)
        if self.kind == "efron":
            mass = self._counts(np.full(batch.count, self.n_subjects), rng)
        elif self.kind == "rubin":
            mass = rng.standard_exponential(shape)
            mass /= mass.mean(axis=1, keepdims=True)
        else:
            mass = np.ones(shape)
        weights = mass.take(self.subject, axis=1) * self.weight
        return Resamples(weights, None, np.zeros(batch.count + 1, dtype=np.int64))

    def _counts(self, n_draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Count how often each subject comes up in each resample's draws with replacement."""
        cells = np.repeat(np.arange(len(n_draws)) * self.n_subjects, n_draws)
        cells += rng.integers(self.n_subjects, size=len(cells))
        counts = np.bincount(cells, minlength=len(n_draws) * self.n_subjects)
        return counts.reshape(-1, self.n_subjects)


def make_bootstrap(
    kind: str | None,
    sample: Sample,
    *,
    prior: Any = None,
    prior_weight: float | str = "auto",
    resample_size: int | None = None,
) -> Bootstrap:
    """Prepare to resample `sample`, by subject if it has groups."""
    check_choice("bootstrap", kind, KINDS)
    if kind == "proper":
        raise NotImplementedError("The proper bootstrap needs a prior.")
    present = sample.weight > 0
    labels = np.flatnonzero(present) if sample.groups is None else sample.groups[present]
    subject = np.zeros(len(present), dtype=np.int64)
    subject[present] = np.unique_inverse(labels)[1]
    return Bootstrap(kind, sample.weight, subject, int(subject.max()) + 1)
