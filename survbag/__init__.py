"""Survival prediction from censored data with bagged models."""

from importlib import import_module
from typing import Any

_MODULES = {
    "Surv": "inputs.outcome",
    "SurvivalDSA": "estimators.survival_dsa",
    "DSARegressor": "estimators.uncensored_dsa",
    "DSAClassifier": "estimators.uncensored_dsa",
    "dsa_path": "estimators.dsa_path",
    "BaggedSurvivalTrees": "estimators.trees",
    "Prior": "resampling.priors",
    "Cox": "estimators.cox",
    "cox_screen": "estimators.cox_screen",
    "KaplanMeier": "estimators.kaplan_meier",
    "SurvivalStack": "estimators.stack",
    "ipcw": "estimators.ipcw",
    "censoring_diagnostics": "estimators.ipcw",
    "KaplanMeierCensoring": "censoring.kaplan_meier",
    "CoxCensoring": "censoring.cox",
    "HareCensoring": "censoring.hare",
    "CustomCensoring": "censoring.custom",
    "compare": "validation.compare",
    "load": "storage",
}
_SUBMODULES = {"datasets": "datasets", "metrics": "validation.metrics"}


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"survbag.{_SUBMODULES[name]}")
    if name in _MODULES:
        return getattr(import_module(f"survbag.{_MODULES[name]}"), name)
    raise AttributeError(name)
