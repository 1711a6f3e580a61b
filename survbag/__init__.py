"""Survival prediction from censored data with bagged models."""

from survbag.collector import long_lived

with long_lived():
    from survbag import datasets, metrics
    from survbag.censoring.adaptive import AdaptiveCensoring
    from survbag.censoring.cox import CoxCensoring
    from survbag.censoring.custom import CustomCensoring
    from survbag.censoring.hare import HareCensoring
    from survbag.censoring.kaplan_meier import KaplanMeierCensoring
    from survbag.estimators.compare import compare
    from survbag.estimators.cox import Cox
    from survbag.estimators.cox_screen import cox_screen
    from survbag.estimators.dsa_path import dsa_path
    from survbag.estimators.hazard_dsa import HazardDSA
    from survbag.estimators.instability import instability
    from survbag.estimators.ipcw import censoring_diagnostics, ipcw
    from survbag.estimators.kaplan_meier import KaplanMeier
    from survbag.estimators.recalibrated import Recalibrated
    from survbag.estimators.stack import SurvivalStack
    from survbag.estimators.survival_dsa import SurvivalDSA
    from survbag.estimators.trees import BaggedSurvivalTrees
    from survbag.estimators.uncensored_dsa import DSAClassifier, DSARegressor
    from survbag.estimators.validate import validate
    from survbag.inputs.followup import Surv
    from survbag.inputs.landmarks import landmarks
    from survbag.prior.priors import Prior
    from survbag.storage import load

__version__ = "0.2.0"
__all__ = [
    "AdaptiveCensoring",
    "BaggedSurvivalTrees",
    "Cox",
    "CoxCensoring",
    "CustomCensoring",
    "DSAClassifier",
    "DSARegressor",
    "HareCensoring",
    "HazardDSA",
    "KaplanMeier",
    "KaplanMeierCensoring",
    "Prior",
    "Recalibrated",
    "Surv",
    "SurvivalDSA",
    "SurvivalStack",
    "censoring_diagnostics",
    "compare",
    "cox_screen",
    "datasets",
    "dsa_path",
    "instability",
    "ipcw",
    "landmarks",
    "load",
    "metrics",
    "validate",
]
