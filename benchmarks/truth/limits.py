"""What is measured on a fit, and how large it may be."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import survbag as sb

FLEXIBLE = ("DSA", "Hazard", "Trees", "Stack")
EVERY = (*FLEXIBLE, "Cox")
ROUNDING = 1e-6


@dataclass(frozen=True)
class Limit:
    """A bound on the size of a measure's mean over seeds, which `models` must meet."""

    name: str
    measure: Callable
    bound: float
    models: tuple[str, ...] = FLEXIBLE
    for_right_cox: bool = True

    def met(self, mean):
        return abs(mean) <= self.bound


def rmse(fit, rows=slice(None)):
    return np.sqrt(np.mean((fit.survival - fit.case.truth)[rows] ** 2))


def errors(fit):
    by_risk = np.argsort(fit.case.truth, kind="stable")
    tenth = len(by_risk) // 10
    return {
        "All": rmse(fit),
        "High risk": rmse(fit, by_risk[:tenth]),
        "Low risk": rmse(fit, by_risk[-tenth:]),
    }


def error(bound):
    return Limit("Error", rmse, bound)


def mean_risk(name, query, bound, models):
    def measure(fit):
        rows = fit.case.new.eval(query).to_numpy()
        return np.mean((fit.case.truth - fit.survival)[rows])

    return Limit(f"Bias in the risk {name}", measure, bound, models)


def of_hazards(error_bound, bias_bound):
    """Give the options of a scenario whose outcome only models of the hazard can fit."""
    models = ("Hazard", "Trees", "Stack", "Cox")
    bias = Limit("Bias", lambda fit: np.mean(fit.case.truth - fit.survival), bias_bound, models)
    return {"limits": [Limit("Error", rmse, error_bound, models), bias], "exempt": ("DSA",)}


def reversal(column, safest, riskiest, bound):
    """Limit the largest fall in a typical patient's risk, on a path where it should only rise."""

    def measure(fit):
        train = fit.case.train
        typical = train.mode().iloc[[0] * 101].astype(train.dtypes)
        typical = typical.assign(**train.median(numeric_only=True))
        risk = 1 - fit.predict(typical.assign(**{column: np.linspace(safest, riskiest, 101)}))
        return np.max(np.maximum.accumulate(risk) - risk)

    # The right model reads its own terms, which do not follow the column along the path.
    return Limit(f"Reversal along {column}", measure, bound, for_right_cox=False)


def unchanged(name, changes):
    """Require the same predictions from the case with the fields that `changes(case)` gives."""

    def measure(fit):
        return np.max(np.abs(fit.refit(**changes(fit.case)).survival - fit.survival))

    return Limit(f"Change {name}", measure, ROUNDING, EVERY)


def scaled_weights(multiple):
    return unchanged(
        f"with the weights times {multiple:g}",
        lambda case: {"options": {"sample_weight": multiple * case.options["sample_weight"]}},
    )


def patients(case):
    return case.train["patient"].to_numpy()


def concordance_gap(fit):
    def concordance(groups):
        scores = sb.compare(
            {"model": fit.model},
            fit.case.formula,
            fit.case.train,
            cv=2,
            repeats=1,
            groups=groups,
            random_state=0,
            n_jobs=1,
        ).scores
        return scores.query("model == 'model' and metric == 'concordance'")["estimate"].item()

    return concordance(None) - concordance(patients(fit.case))


AS_EXPANDED = unchanged(
    "with the rows expanded",
    lambda case: {
        "train": case.train.loc[case.train.index.repeat(case.train["count"])],
        "options": {},
    },
)
AS_WITH_GROUPS = unchanged("with `groups`", lambda case: {"options": {"groups": patients(case)}})
SCORED_AS_WITH_GROUPS = Limit(
    "Concordance in `compare`, less that with `groups`", concordance_gap, ROUNDING, EVERY
)
WITHOUT_BLANKS = unchanged(
    "without those columns",
    lambda case: {"covariates": [c for c in case.covariates if case.train[c].nunique() > 1]},
)
