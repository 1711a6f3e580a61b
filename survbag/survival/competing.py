"""Competing risks: a hazard for each cause, combined by the product integral."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.compiled import inner_kernel, kernel
from survbag.consistency import check_arrays, check_times, require
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.parallel import spread
from survbag.survival.curves import steps_taken, thin
from survbag.survival.predictor import GIVENS_AT_ONCE, Predictor, hazards_since, shared_features
from survbag.survival.risk_sets import RiskSets
from survbag.survival.strata import Strata

# With more times, neighbours share a step, which moves an incidence by less than 1e-4. Jumps are
# the more sensitive to that.
MOST_KNOTS, MOST_JUMPS = 1000, 4000
RISK_TIMES = 50
VALUES_PER_BLOCK = 250_000
# What rounding may leave of the survivors, when sums of hazards should take them all.
RESIDUE = 1e-11


@dataclass(frozen=True)
class CompetingRisks(Predictor):
    """Each cause takes, of those still free of events, the share that its hazard says."""

    kind = "competing risks"
    members: list[Predictor]  # by cause
    knots: np.ndarray  # (n_knots,) ascending, to the end of follow-up
    # The hazard up to each knot comes in so many equal jumps; infinitely many if it is smooth.
    n_jumps: np.ndarray  # (n_knots,)
    risk_times: np.ndarray

    @classmethod
    def learn(
        cls, sample: Sample, members: list[Predictor], times: np.ndarray, jumps: bool
    ) -> Self:
        """Combine `members` that step at the event times, and perhaps at other `times`.

        With `jumps`, a hazard's step is a chance, as in Aalen and Johansen's estimate. Otherwise
        it is minus the log of the chance of escape, which suits a smooth or a large hazard.
        """
        sets = RiskSets(sample.outcome)
        hazard = sets.hazard(sample.weight)
        events, last = sets.times[hazard > 0], sample.outcome.time[sample.weight > 0].max()
        knots = np.unique(np.concatenate([events, times, [last]]))
        most = MOST_JUMPS if jumps else MOST_KNOTS
        if len(knots) > most and not all(member.is_table for member in members):
            # Evenly in rank and in hazard, since few rows at risk make large steps.
            total = np.append(0, hazard.cumsum())[steps_taken(sets.times, knots)]
            progress = np.linspace(0, 1, len(knots)) + total / (total[-1] or 1)
            marks = np.linspace(0, progress[-1], most)
            knots = knots[np.unique(progress.searchsorted(marks))]
        counts = np.diff(steps_taken(events, knots), prepend=0).clip(1)
        risk_times = thin(events if len(events) else knots, RISK_TIMES)
        return cls(members, knots, counts * (1.0 if jumps else np.inf), risk_times)

    @property
    def strata(self) -> Strata | None:
        """The strata, whose follow-up is the same for every cause."""
        return getattr(self.members[0], "strata", None)

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Average the chance of any event over `risk_times`."""
        return 1 - self.cause_risk(values, 0, n_jobs)

    def cause_risk(self, values: np.ndarray, code: int, n_jobs: int | None = None) -> np.ndarray:
        """Average a cause's incidence over `risk_times`, integrating at those times alone."""
        times = self.risk_times
        coarse = replace(self, knots=times, n_jumps=np.full(len(times), np.inf))
        return coarse.states(values, times, [code], None, n_jobs)[0].mean(axis=1)

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Predict freedom from every cause."""
        return self.states(values, times, [0], None, n_jobs)[0]

    def n_causes(self) -> int:
        """Count the members."""
        return len(self.members)

    def states(
        self,
        values: np.ndarray,
        times: np.ndarray,
        codes: Sequence[int],
        given: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> np.ndarray:
        """Integrate for a block of rows at a time, so that memory stays bounded."""
        copies = None
        if all(member.is_table for member in self.members):
            keys = np.nan_to_num(values[:, self.features()], nan=-1)
            keys = np.column_stack([keys, np.zeros(len(keys)) if given is None else given])
            _, first, copies = np.unique(keys, axis=0, return_index=True, return_inverse=True)
            values, given = values[first], None if given is None else given[first]
        times = np.minimum(times, self.knots[-1])
        n_knots = steps_taken(self.knots, times[-1], before=True) + 1
        needed = replace(self, knots=self.knots[:n_knots], n_jumps=self.n_jumps[:n_knots])
        size = max(1, VALUES_PER_BLOCK // (n_knots + len(times)))
        size = size if given is None else min(size, GIVENS_AT_ONCE)
        blocks = [slice(start, start + size) for start in range(0, len(values), size)]
        shared = needed, values, times, list(codes), given
        out = np.empty((len(codes), len(values), len(times)))
        for rows, part in zip(blocks, spread(_block, shared, blocks, n_jobs=n_jobs), strict=True):
            out[:, rows] = part
        return out if copies is None else out[:, copies.ravel()]

    def features(self) -> np.ndarray | None:
        """Read what the members read."""
        return shared_features(self.members)

    def steps(self) -> np.ndarray:
        """List the knots."""
        return self.knots

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_times(self, "knots")
        check_times(self, "risk_times")
        check_arrays(self, "n_jumps", np.float64, len(self.knots))
        require(len(self.members) == len(design.causes) > 1, "the number of causes")
        require(len(self.knots) and len(self.risk_times) and (self.n_jumps >= 1).all(), "a knot")


def _block(shared: tuple, rows: slice) -> np.ndarray:
    self, values, times, codes, given = shared
    grid, since = np.union1d(self.knots, times), None if given is None else given[rows]
    hazards = np.empty((len(self.members), len(values[rows]), len(grid)))
    for own, member in zip(hazards, self.members, strict=True):
        own[:] = hazards_since(member.summed_jumps, values[rows], grid, since, 1)
    out = np.empty((len(hazards) + 1, hazards.shape[1], len(times)))
    knots, asked = grid.searchsorted(self.knots), grid.searchsorted(times)
    _product_integral(hazards, knots, self.n_jumps, asked, out)
    return out[codes]


@kernel
def _product_integral(
    hazards: np.ndarray, knots: np.ndarray, n_jumps: np.ndarray, asked: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with freedom from events, followed by each cause's incidence.

    `hazards` are cumulative, of shape (n_causes, n_rows, n_grid), and `knots` and `asked` are
    ascending positions in their grid. Between knots an incidence rises in step with its own
    hazard. So it never falls, and does not depend on which other times are asked for.
    """
    n_causes = len(hazards)
    before, rise, incidence = np.empty(n_causes), np.empty(n_causes), np.empty(n_causes)
    for row in range(hazards.shape[1]):
        free, t = 1.0, 0
        for k in range(n_causes):
            before[k] = incidence[k] = 0.0
        for i in range(len(knots)):
            total = 0.0
            for k in range(n_causes):
                rise[k] = max(hazards[k, row, knots[i]] - before[k], 0.0)
                total += rise[k]
            lost = free * (1 - _escape(total, n_jumps[i]))
            total = total if total > 0 else 1.0
            while t < len(asked) and asked[t] <= knots[i]:
                gone = 0.0
                for k in range(n_causes):
                    part = min(max(hazards[k, row, asked[t]] - before[k], 0.0), rise[k])
                    out[k + 1, row, t] = min(incidence[k] + lost * (part / total), 1.0)
                    gone += part
                out[0, row, t] = free - lost * (gone / total)
                t += 1
            for k in range(n_causes):
                incidence[k] += lost * (rise[k] / total)
                before[k] = hazards[k, row, knots[i]]
            free -= lost


@inner_kernel
def _escape(hazard: float, n_jumps: float) -> float:
    """Give the chance of escaping a hazard that comes in equal jumps."""
    if n_jumps == np.inf:
        return math.exp(-hazard)
    each = 1 - hazard / n_jumps
    return each ** int(n_jumps) if each > RESIDUE else 0.0
