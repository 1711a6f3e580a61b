"""Risk sets laid out for the compiled loops of Cox's model."""

from typing import NamedTuple

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.inputs.weights import Weights
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import RiskSets, stable_order


class Sweep(NamedTuple):
    """The risk sets of the deaths, from the latest to the earliest, and the rows as they join."""

    # The rows of positive weight that are at risk at some death; deaths last at each time.
    order: np.ndarray  # (n_rows,)
    # In that order. A row `joins` at the time at that position, and stays before `until`.
    weight: np.ndarray  # (n_rows,)
    event: np.ndarray  # (n_rows,)
    deaths: np.ndarray  # (n_rows,) the weight, if the row dies
    offset: np.ndarray  # (n_rows,)
    joins: np.ndarray  # (n_rows,)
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
        names = "weight", "deaths", "step_weight"
        return self._replace(**{name: getattr(self, name) / factor for name in names})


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
    is_kept, n_later = deaths > 0, np.zeros(len(deaths) + 1, np.int64)
    kept = is_kept.nonzero()[0][::-1]
    is_kept[::-1].cumsum(out=n_later[-2::-1])
    joins, until = n_later[1:][sets.last], n_later[sets.first]
    order = ((weight > 0) & (joins < until)).nonzero()[0]
    order = order[stable_order((2 * joins + outcome.event)[order])]
    joins, until, event, weight = joins[order], until[order], outcome.event[order], weight[order]
    leaving = (until < len(kept)).nonzero()[0]
    end, n_dying = np.bincount(joins).cumsum(), np.bincount(joins, event).astype(np.int64)
    n_steps = n_dying if ties == "efron" else np.ones_like(end)
    return Sweep(
        order,
        weight,
        event,
        weight * event,
        np.zeros(len(order)) if offset is None else offset[order],
        joins,
        until,
        leaving[stable_order(until[leaving])],
        sets.times[kept],
        steps_taken(sets.edges, kept) - 1,
        end - n_dying,
        end,
        n_steps,
        deaths[kept] / n_steps,
    )
