"""Efron's, Rubin's and the proper Bayesian bootstrap, as weights on rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from survbag.inputs.arguments import check_choice, check_integer, check_number
from survbag.inputs.sample import Sample
from survbag.prior.priors import FittedPrior, fit_prior, is_default, keeps_columns
from survbag.survival.risk_sets import row_unit

KINDS = ("efron", "rubin", "proper", None)
SYNTHETIC_VALUES_PER_BATCH = 1_000_000
MOST_SYNTHETIC_VALUES = 200_000_000
# prior_weight="auto" counts the prior as so many events, up to a greatest weight. That is lower
# for a user's prior, which the data have not shaped.
PRIOR_EVENTS, HEAVIEST_DEFAULT_PRIOR, HEAVIEST_OTHER_PRIOR = 1000, 0.8, 0.25


@dataclass(frozen=True)
class Synthetic:
    """Rows drawn from a prior, with `values` coded as the sample's."""

    values: np.ndarray
    time: np.ndarray
    event: np.ndarray
    weights: np.ndarray

    def take(self, rows: slice) -> Self:
        """Select rows."""
        return type(self)(self.values[rows], self.time[rows], self.event[rows], self.weights[rows])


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
    batch_size : int
        The most resamples in a batch.
    prior : FittedPrior, optional
    prior_weight : float
        The prior's share of the posterior.
    drawn_share : float
        The chance that a draw comes from the prior: its weight, or 0 if the model adds it exactly.
    resample_size : int
        The number of draws in a proper resample.
    """

    kind: str | None
    weight: np.ndarray
    subject: np.ndarray
    n_subjects: int
    batch_size: int
    prior: FittedPrior | None = None
    prior_weight: float = 0.0
    drawn_share: float = 0.0
    resample_size: int = 0

    @property
    def mixes_prior(self) -> bool:
        """Whether there is a prior that no resample draws from, and so the model must add."""
        return self.prior is not None and not self.drawn_share

    def batches(self, n_estimators: int, seed: np.random.SeedSequence) -> list[Batch]:
        """Divide the resamples into even batches, whatever the number of workers."""
        total = 1 if self.kind is None else n_estimators
        n_batches = -(-total // self.batch_size)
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
        if self.kind == "proper":
            return self._proper(batch.count, rng)
        shape = (batch.count, self.n_subjects)
        if self.kind == "efron":
            mass = self._tally(np.full(batch.count, self.n_subjects), rng)
        elif self.kind == "rubin":
            mass = rng.standard_exponential(shape)
            mass /= mass.mean(axis=1, keepdims=True)
        else:
            mass = np.ones(shape)
        return Resamples(self._on_rows(mass), None, np.zeros(batch.count + 1, dtype=np.int64))

    def _proper(self, count: int, rng: np.random.Generator) -> Resamples:
        """Draw rows from the posterior mean, and Dirichlet weights on them as scaled gammas."""
        concentration = self.n_subjects / (1 - self.drawn_share) / self.resample_size
        n_synthetic = rng.binomial(self.resample_size, self.drawn_share, count)
        mass = self._tally(self.resample_size - n_synthetic, rng, concentration)
        owner = np.repeat(np.arange(count), n_synthetic)
        extra = rng.standard_gamma(concentration, len(owner))
        scale = self.n_subjects / (mass.sum(axis=1) + np.bincount(owner, extra, count))
        synthetic = None
        if self.prior is not None and len(owner):
            weights = extra * scale[owner] * (self.weight.sum() / self.n_subjects)
            values, time, event = self.prior.draw(len(owner), rng)
            synthetic = Synthetic(values, time, event, weights)
        starts = np.append(0, n_synthetic.cumsum())
        return Resamples(self._on_rows(mass * scale[:, None]), synthetic, starts)

    def _on_rows(self, mass: np.ndarray) -> np.ndarray:
        return mass.take(self.subject, axis=1) * self.weight

    def _tally(
        self, n_draws: np.ndarray, rng: np.random.Generator, concentration: float | None = None
    ) -> np.ndarray:
        """Draw subjects with replacement, and total each one's draws: 1 each, or else a gamma."""
        cells = np.repeat(np.arange(len(n_draws)) * self.n_subjects, n_draws)
        cells += rng.integers(self.n_subjects, size=len(cells))
        masses = None if concentration is None else rng.standard_gamma(concentration, len(cells))
        totals = np.bincount(cells, masses, len(n_draws) * self.n_subjects)
        return totals.reshape(-1, self.n_subjects)


def make_bootstrap(
    kind: str | None,
    sample: Sample,
    *,
    prior: Any = None,
    prior_weight: float | str = "auto",
    resample_size: int | None = None,
    exact_prior: bool = False,
    rows_per_batch: int = 4096,
) -> Bootstrap:
    """Prepare to resample `sample`, by subject if it has groups.

    The prior, its weight and the resample's size concern the proper bootstrap alone. The prior
    learns from `sample`, which must therefore hold training rows only. With `exact_prior`, no rows
    are drawn from a prior that keeps the observed columns: the caller mixes it in.
    """
    check_choice("bootstrap", kind, KINDS)
    present = sample.weight > 0
    labels = np.flatnonzero(present) if sample.groups is None else sample.groups[present]
    subject = np.zeros(len(present), dtype=np.int64)
    subject[present] = np.unique_inverse(labels)[1]
    n_subjects, batch_size = int(subject.max()) + 1, max(1, rows_per_batch // len(sample))
    bootstrap = Bootstrap(kind, sample.weight, subject, n_subjects, batch_size)
    if kind != "proper":
        return bootstrap

    weight = _read_prior_weight(prior_weight, prior, sample)
    drawn_share = 0.0 if exact_prior and keeps_columns(prior) else weight
    size = n_subjects
    if resample_size is not None:
        size = check_integer("resample_size", resample_size, low=1, high=10_000_000)
    n_values = size * max(1, drawn_share * sample.values.shape[1])
    if n_values > MOST_SYNTHETIC_VALUES:
        raise ValueError(
            f"A resample would hold {n_values:,.0f} synthetic values, over the limit of "
            f"{MOST_SYNTHETIC_VALUES:,}. Lower resample_size or prior_weight."
        )
    return replace(
        bootstrap,
        batch_size=min(batch_size, max(1, int(SYNTHETIC_VALUES_PER_BATCH / n_values))),
        prior=fit_prior(prior, sample) if weight else None,
        prior_weight=weight,
        drawn_share=drawn_share,
        resample_size=size,
    )


def _read_prior_weight(prior_weight: float | str, prior: Any, sample: Sample) -> float:
    if not isinstance(prior_weight, str):
        return check_number("prior_weight", prior_weight, low=0, high=0.99)
    check_choice("prior_weight, if not a number,", prior_weight, ("auto",))
    n_events = float(sample.weight @ sample.event) / row_unit(sample.weight)
    heaviest = HEAVIEST_DEFAULT_PRIOR if is_default(prior) else HEAVIEST_OTHER_PRIOR
    return min(heaviest, PRIOR_EVENTS / (PRIOR_EVENTS + n_events))
