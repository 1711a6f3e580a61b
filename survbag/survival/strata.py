"""A curve for each stratum, and the stratum of each row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.consistency import check_arrays, require, within
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.survival.curves import Curve
from survbag.survival.predictor import Predictor, minus_log_survival
from survbag.survival.risk_sets import RiskSets, dense_ranks


def find_strata(sample: Sample) -> np.ndarray | None:
    """Code the strata that have weight, from 0. A missing value is a stratum of its own."""
    if not sample.design.is_stratum.any():
        return None
    counted, stratum = sample.weight > 0, np.zeros(len(sample), np.int64)
    stratum[counted] = number_rows(stratum_levels(sample.design, sample.values)[counted])
    return stratum


@dataclass(frozen=True)
class Strata:
    """What was learnt of each stratum. One that had no training row is given all of them pooled."""

    design: Design
    codes: np.ndarray  # (n_strata, n_terms) the level of each strata() term; -1 if missing
    curves: list[Curve]
    # The log of observed over expected deaths, which lets risk scores compare across strata.
    excess: np.ndarray  # (n_strata,)
    last_times: np.ndarray  # (n_strata,) the end of follow-up

    @classmethod
    def learn(
        cls, sample: Sample, stratum: np.ndarray, curves: list[Curve], risk: np.ndarray | float = 1
    ) -> Self:
        """Keep the `curves`, for rows whose covariates multiply the hazard by `risk`."""
        sets, weight, counted = RiskSets(sample.outcome), sample.weight, sample.weight > 0
        expected = np.bincount(stratum, weight * risk * sets.met(sets.hazard(weight, risk)))
        # Half a death keeps a stratum without any finite.
        excess = np.log((np.bincount(stratum, weight * sets.event) + 0.5) / (expected + 0.5))
        codes = np.empty((len(curves), sample.design.is_stratum.sum()), np.int64)
        codes[stratum[counted]] = stratum_levels(sample.design, sample.values)[counted]
        last_times = np.zeros(len(curves))
        np.maximum.at(last_times, stratum[counted], sample.outcome.time[counted])
        return cls(sample.design, codes, curves, excess, last_times)

    def of(self, values: np.ndarray) -> np.ndarray:
        """Find each row's stratum; -1 if it is new."""
        n_strata = len(self.codes)
        numbers = number_rows(np.vstack([self.codes, stratum_levels(self.design, values)]))
        position = np.full(len(numbers), -1)
        position[numbers[:n_strata]] = np.arange(n_strata)
        return position[numbers[n_strata:]]

    def risk(self, values: np.ndarray) -> np.ndarray:
        """Give each row its stratum's `excess`."""
        return np.append(self.excess, 0.0)[self.of(values)]

    def follow_up(self, values: np.ndarray) -> np.ndarray:
        """Give the last time to which each row's stratum was followed."""
        return np.append(self.last_times, self.last_times.max())[self.of(values)]

    def at(self, values: np.ndarray, times: np.ndarray, pooled: Curve) -> np.ndarray:
        """Read each row's curve, in shape (n_rows, n_times)."""
        present, position = np.unique_inverse(self.of(values))
        table = [(pooled if each < 0 else self.curves[each]).at(times) for each in present]
        return np.reshape(table, (len(present), len(times)))[position]

    def spread(self, stratum: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Give each variable that is a strata() term the standard deviation of `risk`; others 0."""
        design, share = self.design, np.bincount(stratum, weight) / weight.sum()
        variance = share @ (self.excess - share @ self.excess) ** 2
        spread = np.zeros(len(design.variables))
        spread[design.feature_variable[design.is_stratum]] = np.sqrt(variance)
        return spread

    def names(self) -> list[str]:
        """Name each stratum by its levels."""
        features = np.flatnonzero(self.design.is_stratum).tolist()
        levels = [(*self.design.levels(feature), "NA") for feature in features]
        return [", ".join(own[i] for own, i in zip(levels, row, strict=True)) for row in self.codes]

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        n_levels = design.n_levels[design.is_stratum]
        check_arrays(self, "codes", np.signedinteger, len(self.curves), len(n_levels))
        check_arrays(self, "excess last_times", np.float64, len(self.curves))
        require(self.codes.size and within(self.codes, n_levels, -1), "a stratum's levels")


@dataclass(frozen=True)
class CurveByStratum(Predictor):
    """The same curve for all rows of a stratum."""

    kind = "curve by stratum"
    is_table = True
    curve: Curve  # of all strata together
    strata: Strata
    # Nelson and Aalen's, which go on after a curve has reached 0: each stratum's, then the pooled.
    hazards: list[Curve] | None = None

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Give the log of observed over expected deaths in each row's stratum."""
        return self.strata.risk(values)

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Read each row's stratum's curve."""
        return self.strata.at(values, times, self.curve)

    def cumulative_hazard(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Go on past a time at which all who were at risk died."""
        if self.hazards is None:
            return super().cumulative_hazard(values, times)
        hazards = [minus_log_survival(hazard) for hazard in self.hazards]
        return replace(self, hazards=hazards).summed_jumps(values, times)

    def summed_jumps(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Read each row's stratum's hazard."""
        if self.hazards is None:
            return super().summed_jumps(values, times)
        return replace(self.strata, curves=self.hazards[:-1]).at(values, times, self.hazards[-1])

    def features(self) -> np.ndarray:
        """Read the strata."""
        return np.flatnonzero(self.strata.design.is_stratum)

    def steps(self) -> np.ndarray:
        """List the steps of all strata."""
        if self.curve.values.all():
            return self.curve.times
        return np.unique(np.concatenate([curve.times for curve in self.strata.curves]))

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        require(self.hazards is None or len(self.hazards) == len(self.strata.curves) + 1, "strata")


def stratum_levels(design: Design, values: np.ndarray) -> np.ndarray:
    """Give each row's level of each strata() term; -1 if it is missing."""
    return np.fmax(values[:, design.is_stratum], -1).astype(np.int64)


def number_rows(codes: np.ndarray) -> np.ndarray:
    """Code the distinct rows in sorted order, faster than np.unique along an axis."""
    numbers = np.zeros(len(codes), np.int64)
    for column in codes.T + 1:
        numbers = dense_ranks(numbers * (column.max(initial=0) + 1) + column)[1]
    return numbers
