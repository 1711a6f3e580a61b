"""The form that Cox's model and the D/S/As share: polynomial scores, which scale baselines."""

from dataclasses import dataclass, replace

import numpy as np

from survbag.dsa.basis import STRAIGHT, Basis
from survbag.dsa.calibration import ScoreCurves
from survbag.dsa.hazard.episodes import piecewise_hazard
from survbag.dsa.hazard.predictor import HazardRegression
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.predictor import CalibratedRegression
from survbag.dsa.search.terms import NO_COLUMN
from survbag.inputs.lines import IS_MISSING, Lines, design_lines
from survbag.survival.cox.added_terms import reference_levels
from survbag.survival.cox.predictor import ProportionalHazards
from survbag.survival.curves import Curve
from survbag.survival.predictor import Predictor
from survbag.survival.strata import Strata


@dataclass(frozen=True)
class Scores(Predictor):
    """A model in two steps. As a predictor it is the second, which reads the scores as features."""

    polynomials: list[Polynomial]  # whose sum is the scores; one output serves for all
    risk_weights: np.ndarray  # (n_scores,)
    baselines: list[Curve]  # by period
    calibration: ScoreCurves | None = None  # without it, the scores are log hazard ratios
    strata: Strata | None = None  # which the second step, knowing only scores, leaves out
    first: int = 0  # the position of its first score among the features

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Weigh the scores."""
        return self._own(values) @ self.risk_weights

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Scale the baselines."""
        return np.exp(-self.cumulative_hazard(values, times))

    def cumulative_hazard(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Scale the baselines."""
        scores = self._own(values)
        if self.calibration is not None:
            scores = self.calibration.log_ratios(scores[:, 0])
        return piecewise_hazard(self.baselines, scores, times)

    def _own(self, values: np.ndarray) -> np.ndarray:
        return values[:, self.first : self.first + len(self.risk_weights)]


def scores_of(predictor: object) -> Scores | None:
    """Split a predictor of one kind of event in two, if it has an equation."""
    if isinstance(predictor, ProportionalHazards):
        polynomial = _cox_polynomial(predictor).pruned()
        return Scores([polynomial], np.ones(1), [predictor.baseline], None, predictor.strata)
    if isinstance(predictor, CalibratedRegression):
        curves = predictor.calibration
        return Scores([predictor.polynomial.pruned()], -np.ones(1), curves.baselines, curves)
    if isinstance(predictor, HazardRegression):
        parts = [predictor.polynomial.pruned(), predictor.rest.pruned()]
        return Scores(parts, predictor.shares, predictor.baselines)
    return None


def _cox_polynomial(cox: ProportionalHazards) -> Polynomial:
    """Write the log hazard ratio in R's columns, with the coefficients that are reported."""
    design, scaling, n_columns = cox.design, cox.scaling, len(cox.coef)
    coef = np.where(scaling.constant, 0, cox.coef / scaling.scale)
    basis = _centred(design_lines(design), scaling.center, scaling.scale, cox.limits)
    intercept, indicators = 0.0, list[int]()
    shifts: list[float] = []
    # Terms with an indicator of missingness: its position, another column or none, and the slope.
    added: list[tuple[int, int, float]] = []
    if cox.added is not None:
        recipes = reference_levels(design) if cox.added.references else []
        indicators, shifts = (
            cox.added.incomplete.tolist(),
            cox.added.center[len(recipes) :].tolist(),
        )
        added = [(i, NO_COLUMN, slope) for i, slope in enumerate(cox.added.coef[len(recipes) :])]
        for recipe, centre, slope in zip(recipes, cox.added.center, cox.added.coef, strict=False):
            columns, multiples = np.array(list(recipe)), np.array(list(recipe.values()))
            coef[columns] += slope * multiples
            gap = slope * (multiples @ scaling.center[columns] - centre)
            intercept += gap
            owners = design.column_variable[columns]
            if (borrowed := owners != owners.max()).any():
                # Where an interaction is missing, its first level takes nothing from other terms.
                own = len(indicators)
                indicators.append(design.column_feature[columns.max()])
                shifts.append(0.0)
                added.append((own, NO_COLUMN, -gap))
                pairs = zip(columns[borrowed], multiples[borrowed], strict=True)
                added += [(own, column, -slope * multiple) for column, multiple in pairs]
    missing = Lines(np.array(indicators, np.int64), np.full(len(indicators), IS_MISSING))
    listed = [(NO_COLUMN, NO_COLUMN), *((column, NO_COLUMN) for column in range(n_columns))]
    terms = np.array(listed + [(n_columns + own, other) for own, other, _ in added])
    basis = basis.then(_centred(missing, np.array(shifts), np.ones(len(shifts)), None))
    slopes = np.r_[intercept, coef, [slope for *_, slope in added]]
    return Polynomial(basis, terms, slopes[None] * np.append(basis.scale, 1)[terms].prod(axis=1))


def _centred(lines: Lines, mean: np.ndarray, scale: np.ndarray, limits: np.ndarray | None) -> Basis:
    low, high = np.outer([-np.inf, np.inf], np.ones(len(lines))) if limits is None else limits
    straight = np.full(len(lines), STRAIGHT)
    return Basis(lines.feature, lines.level, mean, low, high, mean, scale, straight)


def side_by_side(members: list[Scores]) -> list[Predictor]:
    """Let each cause's second step read its own scores, from a table of them all."""
    firsts = np.cumsum([0, *(len(member.risk_weights) for member in members)]).tolist()
    return [replace(member, first=first) for member, first in zip(members, firsts, strict=False)]
