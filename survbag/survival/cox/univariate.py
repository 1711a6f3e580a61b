"""One Cox model for each column, many columns at a time.

The likelihood is that of `partial_likelihood`. Here every column has its own risks, so the
columns lie side by side in lanes, and every inner loop compiles to SIMD instructions.
"""

import math

import numpy as np

from survbag.compiled import inner_kernel, vector_kernel
from survbag.parallel import spread
from survbag.survival.cox.partial_likelihood import LARGEST_LOG_RISK, PartialLikelihood
from survbag.survival.cox.robust import Subjects, sandwich
from survbag.survival.cox.sweep import Sweep

LANES = 64
VALUES_IN_A_TASK = 200_000
MOST_STEPS = 200
# On columns of range 1, a last step this small leaves an error of about its cube.
TOLERANCE = 1e-4
FIRST_STEP_LIMIT = 8.0


def fit_each_column(
    X: np.ndarray, sweep: Sweep, n_jobs: int | None, subjects: Subjects | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's coefficient and its standard error, a robust one given `subjects`.

    Both are NaN where a column is constant among the rows at risk, and infinite where the
    likelihood rises without end, or until hazard ratios pass exp(150). `X` has no missing
    values, and there is at least one event, in one stratum with no entry times.
    """
    width = LANES * math.ceil(VALUES_IN_A_TASK / LANES / len(X))
    tasks = [slice(start, start + width) for start in range(0, X.shape[1], width)]
    fits = spread(_fit_columns, (X, sweep, subjects), tasks, n_jobs=n_jobs, label="Screening")
    coef, error = np.hstack([np.empty((2, 0)), *fits])
    return coef, error


def _fit_columns(shared: tuple[np.ndarray, Sweep, Subjects | None], columns: slice) -> np.ndarray:
    X, sweep, subjects = shared
    block = np.ascontiguousarray(X[sweep.order, columns])
    coef, error = fits = np.empty((2, block.shape[1]))
    _fit_block(block, sweep, fits)
    if subjects is not None:
        # In units of its own standard error, each coefficient has an information of 1.
        block = (block - np.median(block, axis=0)) * np.where(np.isfinite(error), error, 0)
        for j in np.flatnonzero(np.isfinite(error)):
            fit = PartialLikelihood(sweep, block.take([j], axis=1), coef[[j]] / error[j])
            error[j] *= math.sqrt(sandwich(fit, np.ones((1, 1)), subjects)[0])
    return fits


@vector_kernel
def _fit_block(X: np.ndarray, sweep: Sweep, fits: np.ndarray) -> None:
    """Fill `fits` with the coefficients (first row) and standard errors (second)."""
    lanes = np.zeros((len(X), LANES))
    for start in range(0, X.shape[1], LANES):
        width = min(LANES, X.shape[1] - start)
        scale, limit = _load(X, start, width, sweep, lanes)
        coef, information = _solve(lanes, sweep, limit)
        for j in range(width):
            if _out_of_bounds(lanes[:, j], sweep.event, coef[j]):
                limit[j] = coef[j] * np.inf
            finite = limit[j] == 0
            fits[0, start + j] = coef[j] * scale[j] if finite else limit[j]
            fits[1, start + j] = scale[j] / math.sqrt(information[j]) if finite else abs(limit[j])


@vector_kernel
def _load(
    X: np.ndarray, start: int, width: int, sweep: Sweep, lanes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Copy columns to `lanes`, centred and of range 1; return their scales and limits.

    A limit is 0 if the likelihood has a maximum, and otherwise where the coefficient goes: to
    infinity if each death has the highest value of its risk set, to minus infinity if the lowest.
    """
    first_death, end = sweep.first_death, sweep.end
    low, high = X[0, start : start + width].copy(), X[0, start : start + width].copy()
    below_top, above_bottom = np.zeros(LANES), np.zeros(LANES)
    for t in range(len(end)):
        for i in range(end[t - 1] if t else 0, end[t]):
            row = X[i, start:]
            for j in range(width):
                low[j], high[j] = min(low[j], row[j]), max(high[j], row[j])
        for i in range(first_death[t], end[t]):
            row = X[i, start:]
            for j in range(width):
                below_top[j] += high[j] - row[j]
                above_bottom[j] += row[j] - low[j]
    center, scale, limit = np.zeros(LANES), np.zeros(LANES), np.zeros(LANES)
    for j in range(LANES):
        if below_top[j] == 0 and above_bottom[j] == 0:
            limit[j] = np.nan
        elif below_top[j] == 0 or above_bottom[j] == 0:
            limit[j] = np.inf if below_top[j] == 0 else -np.inf
        else:
            # The median of three values: unlike the mean, it is not dragged off by a wild one.
            a, b, c = X[0, start + j], X[len(X) // 2, start + j], X[-1, start + j]
            center[j], scale[j] = max(min(a, b), min(max(a, b), c)), 1 / (high[j] - low[j])
    for i in range(len(X)):
        row = X[i, start:]
        for j in range(width):
            lanes[i, j] = (row[j] - center[j]) * scale[j]
    return scale, limit


@vector_kernel
def _solve(lanes: np.ndarray, sweep: Sweep, limit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the roots of the scores by Halley's method, bisecting where it leaves a bracket."""
    coef, information = np.zeros(LANES), np.zeros(LANES)
    low, high = np.full(LANES, -np.inf), np.full(LANES, np.inf)
    for _ in range(MOST_STEPS):
        derivatives = _derivatives(lanes, sweep, coef)
        unsettled = False
        for j in range(LANES):
            if limit[j] != 0 or information[j] != 0:
                continue
            score, second, third = derivatives[0, j], derivatives[1, j], derivatives[2, j]
            second = max(second, 1e-100)
            step = score / second / min(max(1 + score * third / (2 * second * second), 0.5), 2.0)
            if abs(step) < TOLERANCE:
                information[j] = second + third * step
            else:
                unsettled = True
                (low if score > 0 else high)[j] = coef[j]
                longest = FIRST_STEP_LIMIT + abs(coef[j])
                step = min(max(step, -longest), longest)
                if not low[j] < coef[j] + step < high[j]:
                    step = (low[j] + high[j]) / 2 - coef[j]
            coef[j] += step
        if not unsettled:
            break
    return coef, information


@vector_kernel
def _derivatives(lanes: np.ndarray, sweep: Sweep, coef: np.ndarray) -> np.ndarray:
    """Return each lane's score, its information, and the information's derivative."""
    weight, first_death, end, n_deaths = sweep.weight, sweep.first_death, sweep.end, sweep.n_steps
    # Sums of risk times the powers 0 to 3 of the column.
    surviving, dying = np.zeros((4, LANES)), np.zeros((4, LANES))
    result, risk = np.zeros((3, LANES)), np.zeros(LANES)
    for t in range(len(end)):
        for i in range(end[t - 1] if t else 0, end[t]):
            dies = i >= first_death[t]
            sums, row_weight, x = dying if dies else surviving, weight[i], lanes[i]
            for j in range(LANES):
                risk[j] = row_weight * _exp(coef[j] * x[j])
            for power in range(4):
                for j in range(LANES):
                    sums[power, j] += risk[j]
                    risk[j] *= x[j]
            if dies:
                for j in range(LANES):
                    result[0, j] += row_weight * x[j]
        step_weight = sweep.step_weight[t]
        for step in range(n_deaths[t]):
            left = 1 - step / n_deaths[t]
            for j in range(LANES):
                inverse = 1 / (surviving[0, j] + left * dying[0, j])
                mean = (surviving[1, j] + left * dying[1, j]) * inverse
                square = (surviving[2, j] + left * dying[2, j]) * inverse
                cube = (surviving[3, j] + left * dying[3, j]) * inverse
                result[0, j] -= step_weight * mean
                result[1, j] += step_weight * (square - mean * mean)
                result[2, j] += step_weight * (cube - mean * (3 * square - 2 * mean * mean))
        for power in range(4):
            for j in range(LANES):
                surviving[power, j] += dying[power, j]
                dying[power, j] = 0.0
    return result


@inner_kernel
def _out_of_bounds(x: np.ndarray, event: np.ndarray, coef: float) -> bool:
    """Tell whether the bound on log risks has hidden the order of two rows that matter."""
    n_bounded = 0
    if abs(coef) > LARGEST_LOG_RISK:
        for i in range(len(x)):
            n_bounded += (abs(coef * x[i]) if event[i] else coef * x[i]) > LARGEST_LOG_RISK
    return n_bounded > 1


@inner_kernel
def _exp(x: float) -> float:
    """Exponentiate to 12 digits with multiplications alone, which unlike math.exp vectorise."""
    small = min(max(x, -LARGEST_LOG_RISK), LARGEST_LOG_RISK) / 1024
    value = 1 / 40320 + small / 362880
    for factorial in (5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0):
        value = value * small + 1 / factorial
    for _ in range(10):
        value *= value
    return value
