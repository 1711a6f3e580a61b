"""The weights that make up for rows whose status at a time is unknown, and the time integral."""

import numpy as np

from survbag.censoring.base import CensoringSurvival


def brier_weights(
    G: CensoringSurvival, rows: np.ndarray, time: np.ndarray, event: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Weigh each row at each of `times`, giving an array of shape (n_rows, n_times).

    A row that has died by t weighs 1 / G(T-), one followed past t weighs 1 / G(t), and one
    censored by t weighs 0. `time` and `event` are those of `rows`.
    """
    dead = death_weights(G, rows, time, event)[:, None] * (time[:, None] <= times)
    return dead + survivor_weights(G, rows, time, event, times)


def outlives(time: np.ndarray, event: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Mark the rows not seen to die by each of `times`: one censored then had survived it."""
    return (time[:, None] > times) | ~event[:, None]


def death_weights(
    G: CensoringSurvival, rows: np.ndarray, time: np.ndarray, event: np.ndarray
) -> np.ndarray:
    """Give 1 / G(T-) to each death, and 0 to the other rows."""
    return event / G.before(rows, time[:, None])[:, 0]


def survivor_weights(
    G: CensoringSurvival, rows: np.ndarray, time: np.ndarray, event: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Give 1 / G(t) to the rows known to outlive each of `times`, and 0 to the others."""
    # Where follow-up closes at t nobody is followed past it, but those censored then survived it.
    closing = times == time.max()
    known = (time[:, None] > times) | (((time == time.max()) & ~event)[:, None] & closing)
    return known / G.before(rows, np.where(closing, times, np.nextafter(times, np.inf))[None, :])


def step_shares(times: np.ndarray) -> np.ndarray:
    """Weigh ascending `times` to average a step function from the first to the last."""
    return np.append(np.diff(times), 0.0) / (times[-1] - times[0])
