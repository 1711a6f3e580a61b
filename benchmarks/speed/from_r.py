"""Each call of the R package beside its Python twin."""

import re
import tempfile
import warnings
from pathlib import Path

import pandas as pd

import survbag as sb
from benchmarks.pages import markdown
from benchmarks.speed.measure import FORMULA, cohort, frame, in_r, seconds, show

NARROW, WIDE, BUDGET = (500, 10), (100, 20_000), 0.2
FEW = {"n_estimators": 5, "random_state": 1}


def narrow_calls(data, file):
    """Give each twin under its R call, which peers.R runs as it is written."""
    cox, hazard = sb.Cox().fit(FORMULA, data), sb.HazardDSA(**FEW).fit(FORMULA, data)
    row = data[:1]
    return {
        "ridge_cox(f, data)": lambda: sb.Cox().fit(FORMULA, data),
        "hazard_dsa(f, data, n_estimators = 5, random_state = 1)": (
            lambda: sb.HazardDSA(**FEW).fit(FORMULA, data)
        ),
        "survival_dsa(f, data, n_estimators = 5, random_state = 1)": (
            lambda: sb.SurvivalDSA(**FEW).fit(FORMULA, data)
        ),
        "bagged_survival_trees(f, data)": lambda: sb.BaggedSurvivalTrees().fit(FORMULA, data),
        'ipcw(f, data, censoring = "cox")': lambda: sb.ipcw(FORMULA, data, censoring="cox"),
        "predict(cox, row)": lambda: cox.predict(row),
        'predict(cox, data, "survival")': lambda: cox.predict_survival(data),
        "importance_table(hazard)": hazard.importance,
        'hazard_ratios(hazard, "x1")': lambda: hazard.hazard_ratios("x1"),
        'partial_dependence(cox, data, "x1")': lambda: cox.partial_dependence(data, "x1"),
        "compare_models(cox, data, times = 1)": lambda: sb.compare(cox, data, times=1),
        "validate_fits(cox, data, times = 1)": lambda: sb.validate(cox, data, times=1),
        "instability(cox, data, time = 1, n_refits = 20)": (
            lambda: sb.instability(cox, FORMULA, data, time=1, n_refits=20)
        ),
        "recalibrate(cox, data)": lambda: cox.recalibrate(data),
        "explain_predictions(cox, row, time = 1)": lambda: cox.explain(row, time=1),
        "equation(cox)": cox.equation,
        "save_survbag(cox, file)": lambda: cox.save(file),
        "load_survbag(file)": lambda: sb.load(file),
    }


def wide_calls(data, file):
    cox, dsa = sb.Cox().fit(FORMULA, data), sb.SurvivalDSA(**FEW).fit(FORMULA, data)
    row = data[:1]
    return {
        "ridge_cox(f, data)": lambda: sb.Cox().fit(FORMULA, data),
        "predict(cox, row)": lambda: cox.predict(row),
        "predict(dsa, row)": lambda: dsa.predict(row),
    }


def table(cases=((NARROW, narrow_calls), (WIDE, wide_calls))):
    rows = {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for shape, make in cases:
            X, y = cohort(*shape, seed=5)
            twins = make(frame(X, y), Path(folder, "model.survbag"))
            in_python = [seconds(work, BUDGET) for work in twins.values()]
            from_r = in_r("package_calls", X, y, calls=list(twins), budget=BUDGET)
            for call, python, r in zip(twins, in_python, from_r, strict=True):
                name = re.sub(r", random_state = 1", "", call)
                rows[f"{shape[0]:,} x {shape[1]:,}", f"`{name}`"] = show(r), show(python)
    return pd.DataFrame(rows, ["R", "Python"]).T.rename_axis(["Data", "Call"])


if __name__ == "__main__":
    print(markdown(table()))
