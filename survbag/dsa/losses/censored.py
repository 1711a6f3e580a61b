"""The losses of a censored time: doubly robust, or weighted by the inverse of G."""

from dataclasses import dataclass, replace

import numpy as np

from survbag.censoring.base import BoundCensoring, CensoringSurvival
from survbag.censoring.weights import Cap, inverse_weights
from survbag.dsa.losses.doubly_robust import DoublyRobust, expected_targets
from survbag.dsa.losses.response import Response
from survbag.dsa.losses.targets import Target
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.weights import Weights
from survbag.prior.cox_score import cox_score
from survbag.survival.cox.partial_likelihood import PartialLikelihood, relative_risk
from survbag.survival.cox.sweep import make_sweep
from survbag.survival.horizon import resolve_horizon


@dataclass(frozen=True, kw_only=True)
class CensoredResponse(Response):
    """A response that depends on G, the estimated probability of remaining uncensored."""

    target: Target
    outcome: Outcome
    z: np.ndarray
    cap: float
    robust: DoublyRobust | None = None
    G: CensoringSurvival | None = None
    refitted: BoundCensoring | None = None

    def under(self, G: CensoringSurvival) -> Response:
        """Transform the targets if the loss is doubly robust, and otherwise weight them."""
        if self.robust is not None:
            return Response(self.robust.response(G, self.cap)[:, None], self.weight, G.notes)
        weight = inverse_weights(G, np.arange(len(self.z)), self.outcome.time[:, None], self.cap)
        return Response(self.z[:, None], self.outcome.event * weight[:, 0], G.notes)

    @property
    def is_refitted(self) -> bool:
        """Whether each resample has a censoring model of its own."""
        return self.refitted is not None

    def resampled(self, weight: np.ndarray) -> Response:
        """Refit the censoring model, if that was asked for."""
        if self.refitted is None or not weight.any():
            return Response(self.y, self.weight)
        return self.under(self.refitted.fit(weight))


@dataclass(frozen=True)
class CensoredLoss:
    """The doubly robust or the inverse-weighted loss of a censored time."""

    sample: Sample
    target: str
    horizon: float | None  # none is automatic
    # The censoring model, or the user's own weights.
    censoring: BoundCensoring | np.ndarray  # (n_splits + 1, n_rows)
    doubly_robust: bool
    refit: bool
    cap: Cap

    def learn(self, weights: Weights, split: int) -> CensoredResponse:
        """Learn the horizon, the censoring model and the working model."""
        sample, weight = self.sample, weights.values
        horizon = resolve_horizon(self.horizon, sample.outcome, weight)
        target = Target.learn(self.target, horizon, sample.outcome.time[weight > 0])
        outcome = sample.outcome.restricted(horizon)
        z, observed = target.of(outcome.time), outcome.event
        cap = self.cap.among(int(np.count_nonzero(weight)))
        response = CensoredResponse(
            z[:, None], np.ones(len(z)), target=target, outcome=outcome, z=z, cap=cap
        )
        if isinstance(self.censoring, np.ndarray):
            return replace(response, weight=observed * np.minimum(self.censoring[split], cap))
        if self.doubly_robust and not observed.all():
            steps, Q = self._working_model(weights, target)
            response = replace(response, robust=DoublyRobust.of(outcome, z, steps, Q))
        G = self.censoring.fit(weight)
        refitted = G.for_resamples(self.censoring) if self.refit else None
        return replace(response, G=G, refitted=refitted, **vars(response.under(G)))

    def _working_model(self, weights: Weights, target: Target) -> tuple[np.ndarray, np.ndarray]:
        """Estimate Q by the prior's Cox model, which has bends and products."""
        training = self.sample.take(np.flatnonzero(weights.values))
        sweep = make_sweep(self.sample.outcome, weights)
        score = cox_score(training)(self.sample.values)
        baseline = PartialLikelihood(sweep, score[sweep.order, None], np.ones(1)).baseline()
        end = min(target.horizon, training.outcome.time.max())
        return expected_targets(baseline, relative_risk(score), target, end)
