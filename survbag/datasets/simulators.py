"""Simulated cohorts whose true survival curves are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import interpolate, optimize, stats

from survbag.inputs.arguments import check_choice, check_integer, check_number, read_seed

COLUMN_SD = 0.5
LAST_TIME = 100
N_KNOTS = 8


@dataclass(frozen=True)
class Simulation:
    """A simulated cohort, and the proportional-hazards model that it came from.

    Attributes
    ----------
    data : DataFrame
        ``time``, ``status`` and the covariates ``x1``, ``x2``, ...
    baseline : scipy.stats distribution
        The distribution of the time when the log hazard ratio is 0.
    coef : ndarray
        The linear effect of each covariate.
    nonlinear : float
        The standard deviation of the non-linear part of the log hazard ratio.
    """

    data: pd.DataFrame
    baseline: Any
    coef: np.ndarray
    nonlinear: float

    def survival(self, X: pd.DataFrame, times: np.ndarray) -> np.ndarray:
        """Give the true survival of each row of `X` at each time."""
        columns = X[_names("x", len(self.coef))].to_numpy()
        ratio = _hazard_ratio(columns, self.coef, self.nonlinear)
        return self.baseline.sf(np.asarray(times)) ** ratio[:, None]


def simulate_survival(
    n_rows: int,
    signal: str = "linear",
    *,
    strength: float = 1.0,
    baseline: str = "flexible",
    n_columns: int = 5,
    censored: float = 0.2,
    random_state: int | None = None,
) -> Simulation:
    """Simulate a cohort with independent, exponential censoring times.

    Parameters
    ----------
    n_rows : int
    signal : {"null", "linear", "nonlinear"}
        No effect; a linear one in a random direction; or, in equal parts, a threshold in
        ``x1``, a V shape in ``x2`` and the product of ``x3`` and ``x4``.
    strength : float
        The standard deviation of the log hazard ratio. At 1 the concordance is about 0.73.
    baseline : {"flexible", "weibull"}
        A random curve of Harden and Kropko's, or a Weibull of random shape from 0.5 to 2.
    n_columns : int
        The covariates are independent and normal, with standard deviation 0.5.
    censored : float
        The expected share of censored rows.
    random_state : int, optional
        One seed gives one model, whatever the number of rows.
    """
    check_choice("signal", signal, ("null", "linear", "nonlinear"))
    check_choice("baseline", baseline, ("flexible", "weibull"))
    strength = check_number("strength", strength, low=0, high=10)
    n_columns = check_integer("n_columns", n_columns, low=4 if signal == "nonlinear" else 1)
    censored = check_number("censored", censored, low=0, high=0.99)
    rng = np.random.default_rng(read_seed(random_state))
    if baseline == "flexible":
        distribution = stats.rv_histogram(
            (_flexible_masses(rng), np.arange(LAST_TIME + 1.0)), density=False
        )
    else:
        distribution = stats.weibull_min(2 ** rng.uniform(-1, 1), scale=LAST_TIME / 2)
    coef = rng.normal(size=n_columns)
    coef *= (signal == "linear") * strength / (COLUMN_SD * np.linalg.norm(coef))
    nonlinear = (signal == "nonlinear") * strength

    columns, time = _draw(n_rows, distribution, coef, nonlinear, rng)
    with np.errstate(divide="ignore"):
        follow_up = rng.standard_exponential(len(time)) / _censoring_rate(time, censored)
    data = _cohort(np.minimum(time, follow_up), time <= follow_up, columns, "x")
    return Simulation(data, distribution, coef, nonlinear)


def simulate_harden_kropko(
    n_rows: int, *, n_columns: int = 5, censored: float = 0.2, random_state: int | None = None
) -> Simulation:
    """Simulate by the flexible-hazard method of Harden and Kropko (2018), as Ballante did.

    Times are whole numbers up to 100, and the effects are almost nil. Rows are marked as
    censored without shortening their times, so no estimator converges to the true curves:
    use this to reproduce published results, and `simulate_survival` to compare methods.

    Parameters
    ----------
    n_rows, n_columns, censored, random_state
        As in `simulate_survival`.
    """
    censored = check_number("censored", censored, low=0, high=0.99)
    rng = np.random.default_rng(read_seed(random_state))
    distribution = stats.rv_discrete(values=(np.arange(1, LAST_TIME + 1), _flexible_masses(rng)))
    coef = rng.normal(0, 0.1, check_integer("n_columns", n_columns, low=1))
    columns, time = _draw(n_rows, distribution, coef, 0.0, rng)
    data = _cohort(time, rng.random(len(time)) >= censored, columns, "x")
    return Simulation(data, distribution, coef, 0.0)


def simulate_sinisi(
    design: int, n_rows: int = 250, *, random_state: int | None = None
) -> pd.DataFrame:
    """Simulate a design of Sinisi, Neugebauer and van der Laan (2005, section 4).

    Parameters
    ----------
    design : {1, 2, 3}
        The log time is linear in ten uniform columns; linear in five, beside five of noise;
        or a sum of products of fifteen.
    n_rows : int
    random_state : int, optional

    Returns
    -------
    DataFrame
        ``time``, ``status`` and the covariates ``W1``, ``W2``, ...
    """
    design = check_integer("design", design, low=1, high=3)
    n_rows = check_integer("n_rows", n_rows, low=1)
    rng = np.random.default_rng(read_seed(random_state))
    columns = rng.random((n_rows, (10, 5, 15)[design - 1]))
    if design == 3:
        terms = {(0, 1, 2): 5, (4,): -4, (5, 7): 3, (9, 11, 14): 2, (12, 13): 1}
        mean = sum(coef * columns[:, term].prod(axis=1) for term, coef in terms.items())
    else:
        mean = columns @ (1 / np.arange(1, columns.shape[1] + 1))
    if design == 2:
        columns = np.hstack([columns, rng.normal(1, 1, (n_rows, 5))])
    time = np.exp(rng.normal(mean, 1 if design == 3 else 0.5))
    follow_up = rng.exponential(1 / 0.05, n_rows)
    return _cohort(np.minimum(time, follow_up), time <= follow_up, columns, "W")


def hyman_spline(x: np.ndarray, y: np.ndarray) -> interpolate.CubicHermiteSpline:
    """Interpolate rising points by a rising cubic, as R's ``splinefun(method = "hyman")``."""
    # Each end takes its third derivative from the cubic through the nearest four points.
    ends = [[(3, 6 * np.polyfit(x[near], y[near], 3)[0])] for near in (slice(4), slice(-4, None))]
    slopes = interpolate.make_interp_spline(x, y, bc_type=ends)(x, 1)
    secants = np.pad(np.diff(y) / np.diff(x), 1, mode="edge")
    steepest = 3 * np.minimum(secants[:-1], secants[1:])
    return interpolate.CubicHermiteSpline(x, y, np.clip(slopes, 0, steepest))


def _flexible_masses(rng: np.random.Generator) -> np.ndarray:
    """Draw the baseline probability of each time from 1 to the last."""
    knots = np.sort(rng.choice(np.arange(1.0, LAST_TIME), N_KNOTS, replace=False))
    heights = np.sort(rng.random(N_KNOTS))
    cdf = hyman_spline(np.r_[0, knots, LAST_TIME], np.r_[0, heights, 1])
    return np.diff(cdf(np.arange(LAST_TIME + 1))).clip(0)


def _hazard_ratio(columns: np.ndarray, coef: np.ndarray, nonlinear: float) -> np.ndarray:
    log_ratio = columns @ coef
    if nonlinear:
        z = columns.T / COLUMN_SD
        v_shape = (np.abs(z[1]) - np.sqrt(2 / np.pi)) / np.sqrt(1 - 2 / np.pi)
        log_ratio += nonlinear * (np.sign(z[0]) + v_shape + z[2] * z[3]) / np.sqrt(3)
    return np.exp(log_ratio)


def _draw(
    n_rows: int, baseline: Any, coef: np.ndarray, nonlinear: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    columns = rng.normal(0, COLUMN_SD, (check_integer("n_rows", n_rows, low=1), len(coef)))
    hazard = rng.standard_exponential(len(columns)) / _hazard_ratio(columns, coef, nonlinear)
    return columns, baseline.isf(np.exp(-hazard).clip(1e-300))


def _censoring_rate(time: np.ndarray, share: float) -> float:
    """Find the exponential rate at which `share` of these times are expected to be censored."""

    def excess(log_rate: float) -> float:
        return -np.expm1(-np.exp(log_rate) * time).mean() - share

    return np.exp(optimize.brentq(excess, -100, 100)) if share else 0.0


def _names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def _cohort(time: np.ndarray, event: np.ndarray, columns: np.ndarray, prefix: str) -> pd.DataFrame:
    covariates = pd.DataFrame(columns, columns=_names(prefix, columns.shape[1]))
    outcome = pd.DataFrame({"time": time.astype(float), "status": event.astype(int)})
    return pd.concat([outcome, covariates], axis=1)
