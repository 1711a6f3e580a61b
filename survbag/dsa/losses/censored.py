"""The losses of a censored time: doubly robust, or weighted by the inverse of G."""

from dataclasses import dataclass, replace

import numpy as np

from survbag.censoring.base import BoundCensoring, CensoringSurvival
from survbag.censoring.weights import inverse_weights, read_horizon, restrict, weight_cap
from survbag.dsa.losses.doubly_robust import DoublyRobust, expected_targets
from survbag.dsa.losses.response import Response
from survbag.dsa.losses.targets import Target
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.survival.cox.partial_likelihood import relative_risk
from survbag.survival.cox.ridge import fit_cox


@dataclass(frozen=True, kw_only=True)
class CensoredResponse(Response):
    """A response that depends on G, the estimated probability of remaining uncensored."""

    target: Target
    time: np.ndarray
    observed: np.ndarray
    z: np.ndarray
    cap: float
    robust: DoublyRobust | None = None
    G: CensoringSurvival | None = None
    refitted: BoundCensoring | None = None

    def under(self, G: CensoringSurvival) -> Response:
        """Transform the targets if the loss is doubly robust, and otherwise weight them."""
        if self.robust is not None:
            return Response(self.robust.response(G, self.cap)[:, None], self.weight, G.notes)
        weight = inverse_weights(G, np.arange(len(self.time)), self.time[:, None], self.cap)
        return Response(self.z[:, None], self.observed * weight[:, 0], G.notes)

    def resampled(self, weight: np.ndarray) -> Response:
        """Refit the censoring model, if that was asked for."""
        if self.refitted is None or not weight.any():
            return Response(self.y, self.weight)
        return self.under(self.refitted.fit(weight))


@dataclass(frozen=True)
class CensoredLoss:
    """The doubly robust or the inverse-weighted loss of a censored time.

    Attributes
    ----------
    censoring : BoundCensoring, or ndarray of shape (n_splits + 1, n_rows)
        The censoring model, or the user's own weights.
    cap, cap_share : float
        The largest weight, absolutely and as a share of the training rows.
    """

    sample: Sample
    target: str
    horizon: float | str | None
    censoring: BoundCensoring | np.ndarray
    doubly_robust: bool
    refit: bool
    cap: float | None
    cap_share: float | None

    def learn(self, weight: np.ndarray, split: int) -> CensoredResponse:
        """Learn the horizon, the censoring model and the working model."""
        sample = self.sample
        horizon = read_horizon(self.horizon, sample.time, sample.event, weight)
        target = Target.learn(self.target, horizon, sample.time[weight > 0])
        time, observed = restrict(sample.time, sample.event, horizon)
        z = target.of(time)
        cap = weight_cap(self.cap, self.cap_share, int(np.count_nonzero(weight)))
        response = CensoredResponse(
            z[:, None], np.ones(len(z)), target=target, time=time, observed=observed, z=z, cap=cap
        )
        if isinstance(self.censoring, np.ndarray):
            return replace(response, weight=observed * np.minimum(self.censoring[split], cap))
        if self.doubly_robust and not observed.all():
            steps, Q = self._working_model(weight, target)
            response = replace(response, robust=DoublyRobust.of(time, observed, z, steps, Q))
        G = self.censoring.fit(weight)
        refitted = self.censoring if self.refit else None
        return replace(response, G=G, refitted=refitted, **vars(response.under(G)))

    def _working_model(self, weight: np.ndarray, target: Target) -> tuple[np.ndarray, np.ndarray]:
        """Estimate Q by ridge Cox regression on all the columns."""
        sample = self.sample
        matrix = sample.design.expand(sample.values)
        scaling = Scaling.learn(matrix, weight).for_ridge()
        X = scaling.standardise(np.clip(matrix, scaling.low, scaling.high))
        fit = fit_cox(X, sample.time, sample.event, weight)
        end = min(target.horizon, sample.time[weight > 0].max())
        return expected_targets(fit.baseline, relative_risk(X @ fit.coef), target, end)
