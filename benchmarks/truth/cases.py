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
    truth: np.ndarray | None  # S(time) for the new rows; real data have none
    covariates: list[str]  # the frames may also hold true terms, for the right Cox model alone
    options: dict = field(default_factory=dict)

    @property
    def formula(self):
        return f"Surv(time, status) ~ {' + '.join(self.covariates)}"


class Fit:
    def __init__(self, model, case):
        self.model, self.case = model, case
        self.fitted = clone(model).fit(case.formula, case.train, **case.options)
        self.survival = self.predict(case.new)

    def predict(self, rows):
        return self.fitted.predict_survival(rows, [self.case.time], extend=True).to_numpy()[:, 0]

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
