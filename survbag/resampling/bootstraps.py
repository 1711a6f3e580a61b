"""Efron's, Rubin's and the proper Bayesian bootstrap, as weights on rows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from survbag.inputs.arguments import check_automatic, check_integer
from survbag.inputs.design import Design
from survbag.inputs.messages import show
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.prior.priors import CheckedPrior, FittedPrior, FunctionPrior, read_prior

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
    outcome: Outcome
    weights: np.ndarray

    def take(self, rows: slice) -> Self:
        """Select rows."""
        return type(self)(self.values[rows], self.outcome[rows], self.weights[rows])


@dataclass(frozen=True)
class Resample:
    """A weight for each observed row, and any synthetic rows."""

    weights: np.ndarray
    synthetic: Synthetic | None = None


@dataclass(frozen=True)
class Resamples:
    """A batch of resamples."""

    weights: np.ndarray  # (count, n_rows)
    synthetic: Synthetic | None  # the synthetic rows of the whole batch
    starts: np.ndarray  # (count + 1,) where each resample's synthetic rows begin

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
    """A way to resample one sample."""

    kind: str | None
    weight: np.ndarray  # (n_rows,) the sample's own weights
    subject: np.ndarray  # (n_rows,) the subject of each row, in ``range(n_subjects)``
    n_subjects: int  # subjects with no weight are not counted, and never drawn
    batch_size: int  # the most resamples in a batch
    prior: FittedPrior | None = None
    prior_weight: float = 0.0  # the prior's share of the posterior
    # The chance that a draw comes from the prior: its weight, or 0 if the model adds it exactly.
    drawn_share: float = 0.0
    resample_size: int = 0  # the number of draws in a proper resample
    synthetic_weight: float = 1.0  # a synthetic row stands for an average subject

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
            weights = extra * scale[owner] * self.synthetic_weight
            synthetic = Synthetic(*self.prior.draw(len(owner), rng), weights)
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


@dataclass(frozen=True)
class Proper:
    """The settings of the proper bootstrap; None is automatic.

    With `exact`, no rows are drawn from a prior that keeps the observed columns: the caller mixes
    it in.
    """

    prior: CheckedPrior | FunctionPrior
    weight: float | None
    size: int | None
    exact: bool

    @classmethod
    def read(
        cls,
        design: Design,
        prior: Any = None,
        weight: Any = "auto",
        size: Any = None,
        exact: bool | None = None,
        *,
        kinds: Collection[str | None] = ("proper",),
    ) -> Self:
        """Check the arguments of an estimator that uses these `kinds` of bootstrap.

        `exact` is None for an estimator that can only draw from the prior.
        """
        given = {
            "prior": prior is not None,
            "prior_weight": not (isinstance(weight, str) and weight == "auto"),
            "resample_size": size is not None,
            "exact_prior": exact is False,
        }
        if "proper" not in kinds and (ignored := [name for name in given if given[name]]):
            raise ValueError(
                f"{' and '.join(ignored)} would be ignored with bootstrap={show(list(kinds))}: "
                "only the proper bootstrap has a prior. Set bootstrap='proper', or leave "
                f"{'them' if len(ignored) > 1 else 'it'} out."
            )
        checked = read_prior(prior, design)
        return cls(
            checked,
            check_automatic("prior_weight", weight, low=0, high=0.99),
            None if size is None else check_integer("resample_size", size, low=1, high=10_000_000),
            bool(exact) and checked.keeps_columns,
        )

    def weight_for(self, sample: Sample) -> float:
        """Give the prior's weight."""
        heaviest = HEAVIEST_DEFAULT_PRIOR if self.prior.is_default else HEAVIEST_OTHER_PRIOR
        automatic = min(heaviest, PRIOR_EVENTS / (PRIOR_EVENTS + sample.n_events))
        return automatic if self.weight is None else self.weight


def make_bootstrap(
    kind: str | None, sample: Sample, proper: Proper, rows_per_batch: int = 4096
) -> Bootstrap:
    """Prepare to resample `sample` by subject. It must be training rows: a prior learns from it."""
    present = sample.weight > 0
    subject = np.zeros(len(present), dtype=np.int64)
    subject[present] = np.unique_inverse(sample.subject[present])[1]
    n_subjects, batch_size = int(subject.max()) + 1, max(1, rows_per_batch // len(sample))
    bootstrap = Bootstrap(kind, sample.weight, subject, n_subjects, batch_size)
    if kind != "proper":
        return bootstrap
    weight, size = proper.weight_for(sample), proper.size or n_subjects
    drawn_share = 0.0 if proper.exact else weight
    n_values = size * max(1, drawn_share * len(sample.varying))
    if n_values > MOST_SYNTHETIC_VALUES:
        raise ValueError(
            f"A resample would hold {n_values:,.0f} synthetic values, over the limit of "
            f"{MOST_SYNTHETIC_VALUES:,}. Lower resample_size or prior_weight."
        )
    # Only one of a subject's (start, stop] rows is at risk at a time.
    n_rows = np.bincount(subject, present)[subject] if sample.has_episodes else 1
    return replace(
        bootstrap,
        batch_size=min(batch_size, max(1, int(SYNTHETIC_VALUES_PER_BATCH / n_values))),
        prior=proper.prior.fit(sample) if weight else None,
        prior_weight=weight,
        drawn_share=drawn_share,
        resample_size=size,
        synthetic_weight=(sample.weight / n_rows).sum() / n_subjects,
    )
