"""Risk sets laid out for the compiled loops of Cox's model."""

from typing import NamedTuple

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.inputs.weights import Weights
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import RiskSets


class Sweep(NamedTuple):
    """The risk sets of the deaths, from the latest to the earliest, and the rows as they join."""

    # The rows of positive weight that are at risk at some death; deaths last at each time.
    order: np.ndarray  # (n_rows,)
    # In that order. A row stays in the sweep before the time at position `until`.
    weight: np.ndarray  # (n_rows,)
    event: np.ndarray  # (n_rows,)
    offset: np.ndarray  # (n_rows,)
    until: np.ndarray  # (n_rows,)
    # The rows that leave before the sweep ends, by entry or with their stratum, as they leave.
    leaving: np.ndarray
    times: np.ndarray  # (n_times,)
    stratum: np.ndarray  # (n_times,)
    # By each time the rows before `end` have joined, and those from `first_death` on die.
    first_death: np.ndarray  # (n_times,)
    end: np.ndarray  # (n_times,)
    # Efron's rule takes a step for each tied death, with their mean weight; Breslow's takes one.
    n_steps: np.ndarray  # (n_times,)
    step_weight: np.ndarray  # (n_times,)

    def discounted(self, factor: float) -> "Sweep":
        """Divide the log likelihood by `factor`, for rows that are not independent."""
        return self._replace(weight=self.weight / factor, step_weight=self.step_weight / factor)


def make_sweep(
    outcome: Outcome,
    weights: Weights,
    strata: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    ties: str = "efron",
) -> Sweep:
    """Keep the risk sets in which someone dies, and put the rows in their order."""
    sets, weight = RiskSets(outcome, strata), weights.values
    deaths = sets.deaths(weight)
    kept = deaths.nonzero()[0][::-1]
    n_later = len(kept) - np.append(0, (deaths > 0).cumsum())
    joins, until = n_later[sets.last + 1], n_later[sets.first]
    order = ((weight > 0) & (joins < until)).nonzero()[0]
    order = order[(2 * joins + outcome.event)[order].argsort(kind="stable")]
    joins, until, event = joins[order], until[order], outcome.event[order]
    leaving = (until < len(kept)).nonzero()[0]
    end, n_dying = np.bincount(joins).cumsum(), np.bincount(joins[event])
    n_steps = n_dying if ties == "efron" else np.ones_like(end)
    return Sweep(
        order,
        weight[order],
        event,
        np.zeros(len(order)) if offset is None else offset[order],
        until,
        leaving[until[leaving].argsort()],
        sets.times[kept],
        steps_taken(sets.edges, kept) - 1,
        end - n_dying,
        end,
        n_steps,
        deaths[kept] / n_steps,
    )
