"""Censoring by hazard regression with linear splines, fitted by R's polspline package."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import exprel

from survbag.censoring import bridge
from survbag.censoring.base import FLOOR, CensoringModel, CensoringSurvival, check_floor
from survbag.censoring.covariates import Covariates, on_covariates
from survbag.censoring.entry import refuse_entry
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.arguments import check_flag, check_integer, check_number
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.weights import rows_for
from survbag.survival.curves import steps_taken

# hare reads outside its arrays beyond this many columns or basis functions.
MOST_COLUMNS = 52
MOST_ROWS = 20_000
LEAST_ROWS = 25
LEAST_CENSORED = 11
# hare's tolerances are absolute, so spreads outside these ranges are brought to 1.
COLUMN_SPREADS = (0.02, 50.0)
MEAN_TIMES = (0.02, 5000.0)
HARES_DEFAULT = -1.0


@dataclass(repr=False, eq=False)
class HareCensoring(CensoringModel):
    """Estimate censoring by R's ``polspline::hare``, which selects splines and interactions.

    Where hare would crash or mislead (under 25 rows, under 11 censored rows, no more rows than
    columns, one censoring time), that fit is Kaplan-Meier's; a fit that diverges is repeated with
    fewer basis functions. A warning counts both.

    hare takes no weights, so they are rounded, in order of time, to as many rows as they
    are worth. At most 52 columns and 20,000 rows.

    Parameters
    ----------
    formula : str, optional
        The covariates, as in ``"~ age + log(bili)"``; they may be any columns of the data.
        By default, those of the outcome's model.
    penalty : float, optional
        The cost of a basis function in model selection; by default log(rows), as in BIC.
    maxdim : int, optional
        The most basis functions, up to 52; by default 6 rows^0.2.
    prophaz, additive : bool, default=False
        Restrict the model to proportional hazards, or to no interactions at all.
    linear : list of str, optional
        Columns, named as in ``model.matrix``, that get no knots. "time" is time itself.
    exclude, include : list of pairs of str, optional
        The interactions that are barred, or the only ones allowed. Give at most one of them.
    floor : float, default=0.01
        The least value of G.
    """

    formula: str | None = None
    _: KW_ONLY
    penalty: float | None = None
    maxdim: int | None = None
    prophaz: bool = False
    additive: bool = False
    linear: Sequence[str] | None = None
    exclude: Sequence[Sequence[str]] | None = None
    include: Sequence[Sequence[str]] | None = None
    floor: float = FLOOR

    def describe(self) -> str:
        """Name the model for a summary."""
        return f"hare (R's polspline) {on_covariates(self.formula)}"

    def bind(self, sample: Sample) -> "BoundHare":
        """Check the limits and encode the covariates, once for all fits."""
        refuse_entry(sample.outcome, "HareCensoring")
        if len(sample) > MOST_ROWS:
            raise ValueError(
                f"hare is limited to {MOST_ROWS:,} rows, and the data have {len(sample):,}; "
                'use censoring="cox".'
            )
        covariates = Covariates.read(self.formula, sample)
        covariates.check_width(MOST_COLUMNS, "HareCensoring")
        bound = BoundHare(
            outcome=sample.outcome.censoring(),
            order=np.lexsort((sample.outcome.time, sample.outcome.event)),
            covariates=covariates,
            settings=self._settings(),
            restrictions=self._restrictions(covariates.names),
            floor=check_floor(self.floor),
            fallback=BoundKaplanMeier(sample.outcome),
        )
        bridge.require("polspline")
        return bound

    def _settings(self) -> tuple[float, ...]:
        penalty, maxdim = HARES_DEFAULT, HARES_DEFAULT
        if self.penalty is not None:
            penalty = check_number("penalty", self.penalty, low=0)
        if self.maxdim is not None:
            maxdim = check_integer("maxdim", self.maxdim, low=1, high=MOST_COLUMNS)
        prophaz, additive = (
            check_flag(name, getattr(self, name)) for name in ("prophaz", "additive")
        )
        return penalty, maxdim, prophaz, additive

    def _restrictions(self, names: list[str]) -> tuple[np.ndarray, ...]:
        if self.exclude is not None and (self.include is not None or self.additive):
            raise ValueError("Give only one of exclude, include and additive=True.")
        if self.include is not None and (self.additive or self.prophaz):
            raise ValueError("include lists all interactions; drop additive and prophaz.")
        for name, pairs in (("exclude", self.exclude), ("include", self.include)):
            if pairs is not None and np.array(pairs, dtype=object).shape[1:] != (2,):
                raise ValueError(f'{name} must be a list of pairs, such as [("time", "age")].')
        options = ("linear", "exclude", "include")
        return tuple(_positions(option, getattr(self, option), names) for option in options)


def _positions(option: str, wanted: Any, names: list[str]) -> np.ndarray:
    """Give columns the numbers that hare knows them by: time is 0."""
    known = ["time", *names]
    listed = [] if wanted is None else np.array(wanted, dtype=object).ravel().tolist()
    if unknown := [name for name in listed if name not in known]:
        raise ValueError(f"{option} names {unknown}, which are not among {known}.")
    return np.array([known.index(name) for name in listed], dtype=float)


@dataclass(frozen=True)
class HareSurvival(CensoringSurvival):
    """For each row, a log hazard that is linear between `knots` and constant after the last.

    It is integrated here, exactly: ``phare`` gives NaN wherever the hazard underflows.
    """

    knots: np.ndarray  # (n_knots,) ascending from 0
    # At each knot: the log hazard, its slope onwards, and the cumulative hazard.
    level: np.ndarray  # (n_rows, n_knots)
    slope: np.ndarray  # (n_rows, n_knots)
    cumulative: np.ndarray  # (n_rows, n_knots)

    @classmethod
    def of(
        cls, basis: np.ndarray, x: np.ndarray, unit: float, floor: float, notes: Counter[str]
    ) -> Self:
        """Evaluate hare's basis functions, fitted to times in multiples of `unit`."""
        factors, coefficients = basis[:, :4].reshape(-1, 2, 2), basis[:, 4]
        variable, knot = factors[..., 0], factors[..., 1]
        of_time = (variable == 0) & ~np.isnan(knot)
        knots = np.unique(np.append(0.0, knot[of_time].clip(0)))
        by_row = np.tile(coefficients, (len(x), 1))
        by_time = np.ones((len(basis), len(knots)))
        for term, side in np.argwhere(of_time):
            by_time[term] *= np.maximum(knot[term, side] - knots, 0)
        for term, side in np.argwhere(variable > 0):
            column, at = x[:, int(variable[term, side]) - 1], knot[term, side]
            by_row[:, term] *= column if np.isnan(at) else np.maximum(column - at, 0)
        level = by_row @ by_time - np.log(unit)
        knots = knots * unit
        slope, cumulative = np.zeros((2, *level.shape))
        slope[:, :-1] = np.diff(level) / np.diff(knots)
        cumulative[:, 1:] = _integral(level[:, :-1], slope[:, :-1], np.diff(knots)).cumsum(axis=1)
        return cls(floor, notes, knots, level, slope, cumulative)

    def cumulative_hazard(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Integrate the hazard from 0 to `times`, shaped as for `before`."""
        times = np.clip(times, 0, 1e100)
        piece = steps_taken(self.knots, times) - 1
        at = np.asarray(rows)[:, None] * len(self.knots) + piece
        rest = _integral(self.level.take(at), self.slope.take(at), times - self.knots[piece])
        return self.cumulative.take(at) + rest

    def unfloored(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Read G, which is continuous."""
        return np.exp(-self.cumulative_hazard(rows, times))

    def is_converged(self, rows: np.ndarray, time: np.ndarray, censored: np.ndarray) -> bool:
        """Tell whether as many rows are expected to be censored as were, as at any maximum."""
        expected = self.cumulative_hazard(rows, time[:, None]).sum()
        finite = np.isfinite(self.level + self.slope).all()
        return bool(finite and abs(expected / censored.sum() - 1) < 0.01)


def _integral(level: np.ndarray, slope: np.ndarray, width: np.ndarray) -> np.ndarray:
    """Integrate exp(level + slope t) over `width`, from the higher end, which cannot underflow."""
    rise = slope * width
    return width * np.exp(np.minimum(level + np.maximum(rise, 0), 300)) * exprel(-np.abs(rise))


@dataclass(frozen=True)
class BoundHare:
    """A sample with censoring as its event, ready for hare, behind its guards."""

    outcome: Outcome
    order: np.ndarray
    covariates: Covariates
    settings: tuple[float, ...]
    restrictions: tuple[np.ndarray, ...]
    floor: float
    fallback: BoundKaplanMeier

    def fit(self, weights: np.ndarray) -> CensoringSurvival:
        """Fit hare where that is safe and succeeds, and Kaplan-Meier elsewhere."""
        if not weights @ self.outcome.event:
            return self.fallback.fit(weights)
        rows = rows_for(weights, self.order, MOST_ROWS)
        result = self._danger(np.unique(rows)) or self._fit(rows)
        if isinstance(result, str):
            return self.fallback.fit(weights, f"Kaplan-Meier replaced hare, as {result}")
        return result

    def _danger(self, distinct: np.ndarray) -> str | None:
        censoring_times = self.outcome.time[distinct][self.outcome.event[distinct]]
        if len(distinct) < LEAST_ROWS:
            return f"there were under {LEAST_ROWS} rows"
        if len(distinct) <= len(self.covariates.names):
            return "there were no more rows than columns"
        if len(censoring_times) < LEAST_CENSORED:
            return f"under {LEAST_CENSORED} rows were censored"
        if np.ptp(censoring_times) == 0:
            return "all censoring was at one time"
        return None

    def _fit(self, rows: np.ndarray) -> HareSurvival | str:
        """Give the fit, or the reason why it failed."""
        x = self._columns(rows)
        time, censored = self.outcome.time[rows], self.outcome.event[rows]
        unit = float(_unit(time.mean(), MEAN_TIMES))
        table = np.vstack((time / unit, censored, x[rows].T))
        penalty, maxdim, *flags = self.settings
        notes: Counter[str] = Counter()
        while maxdim:
            reply = bridge.call("hare", table, (penalty, maxdim, *flags), *self.restrictions)
            if reply.error:
                return f"it stopped: {reply.error}"
            basis = reply.numbers.reshape(-1, 5)
            warned = Counter(f"hare warned: {note}" for note in reply.notes)
            with np.errstate(all="ignore"):
                G = HareSurvival.of(basis, x, unit, self.floor, notes + warned)
                if G.is_converged(rows, time, censored):
                    return G
            # Divergence sets in among the larger models; a smaller one still beats Kaplan-Meier.
            maxdim = len(basis) // 2
            notes["hare diverged, and was refitted with fewer basis functions"] = 1
        return "it diverged"

    def _columns(self, rows: np.ndarray) -> np.ndarray:
        if not self.covariates.names:
            return np.zeros((len(self.outcome.time), 1))
        x = self.covariates.filled(
            np.bincount(rows, minlength=len(self.outcome.time)).astype(float)
        )
        constant = np.ptp(x[rows], axis=0) == 0
        x = np.where(constant, 0.0, x - x[rows].mean(axis=0))
        return x / _unit(x[rows].std(axis=0), COLUMN_SPREADS)


def _unit(size: np.ndarray, usual: tuple[float, float]) -> np.ndarray:
    return np.where((size > 0) & ((size < usual[0]) | (size > usual[1])), size, 1.0)
