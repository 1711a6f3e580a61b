"""One data set with its true curves, and a model fitted to it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

N_NEW = 2000


@dataclass(frozen=True)
class Case:
    train: pd.DataFrame
    new: pd.DataFrame
    time: float
    # S(time) for the new rows, or 1 less the incidence of `cause`. Real data have none.
    truth: np.ndarray | None
    covariates: list[str]  # the frames may also hold true terms, for the right Cox model alone
    options: dict = field(default_factory=dict)
    response: str = "Surv(time, status)"
    cause: int | None = None

    @property
    def formula(self):
        return f"{self.response} ~ {' + '.join(self.covariates)}"


class Fit:
    def __init__(self, model, case):
        self.model, self.case = model, case
        self.fitted = clone(model).fit(case.formula, case.train, **case.options)
        self.survival = self.predict(case.new)

    def predict(self, rows):
        times, cause = [self.case.time], self.case.cause
        if cause is None:
            return self.fitted.predict_survival(rows, times, extend=True).to_numpy()[:, 0]
        incidence = self.fitted.predict_incidence(rows, times, cause=cause, extend=True)
        return 1 - incidence.to_numpy()[:, 0]

    def refit(self, **changes):
        return Fit(self.model, replace(self.case, **changes))


def normal(n, rng, n_columns=4):
    """Draw the covariates of `n` training rows, followed by those of the new rows."""
    return pd.DataFrame(rng.standard_normal((n + N_NEW, n_columns))).add_prefix("x")


def follow(x, rng, hazard, *, first_year=None, cured=0.0, censoring=None, time=5.0, **terms):
    """Give the rows outcomes. The hazard is constant, except that the first year's may differ."""
    late = np.broadcast_to(hazard, len(x))
    early = late if first_year is None else np.broadcast_to(first_year, len(x))
    cured = np.broadcast_to(cured, len(x))
    exposure = rng.exponential(size=len(x))
    death = np.where(exposure < early, exposure / early, 1 + (exposure - early) / late)
    death[rng.random(len(x)) < cured] = np.inf
    end = rng.uniform(0, 15, len(x)) if censoring is None else np.asarray(censoring)
    truth = cured + (1 - cured) * np.exp(-early * min(time, 1) - late * max(time - 1, 0))
    rows = x.assign(**terms)
    train = rows.assign(time=np.minimum(death, end), status=(death <= end).astype(int))
    return Case(train[:-N_NEW], rows[-N_NEW:], time, truth[-N_NEW:], list(x))


def compete(x, rng, first, second, *, censoring=None, time=5.0):
    """Give the rows two causes of constant hazards. The first one's incidence is predicted."""
    case = follow(x, rng, first + second, censoring=censoring, time=time)
    share = np.asarray(first / (first + second))
    cause = case.train.status * np.where(rng.random(len(case.train)) < share[:-N_NEW], 1, 2)
    return replace(
        case,
        train=case.train.assign(status=cause),
        truth=1 - share[-N_NEW:] * (1 - case.truth),
        response="Surv(time, factor(status))",
        cause=1,
    )


def enter(case, entry, n):
    """Keep the first `n` training rows that are still followed at their `entry`."""
    train = case.train.assign(entry=np.asarray(entry)[:-N_NEW]).query("entry < time")
    assert len(train) >= n
    return replace(case, train=train[:n], response=case.response.replace("(", "(entry, ", 1))
