"""The closed set of classes that a file can hold."""

from importlib import import_module

# Files hold the names alone, so a class can move. List only classes that hold no patients' rows
# and whose methods run nothing that their fields name.
_HOMES = {
    "Cox": "estimators.cox",
    "KaplanMeier": "estimators.kaplan_meier",
    "SurvivalStack": "estimators.stack",
    "SurvivalDSA": "estimators.survival_dsa",
    "DSARegressor": "estimators.uncensored_dsa",
    "DSAClassifier": "estimators.uncensored_dsa",
    "BaggedSurvivalTrees": "estimators.trees",
    "NotSaved": "storage.encoding",
    "DSAFit": "dsa.procedure",
    "Polynomial": "dsa.polynomial",
    "Basis": "dsa.basis",
    "Effect": "dsa.importance",
    "Effects": "dsa.importance",
    "Link": "dsa.calibration",
    "ScoreCurves": "dsa.calibration",
    "Forest": "trees.forest",
    "ExactPrior": "prior.exact",
    "KaplanMeierCensoring": "censoring.kaplan_meier",
    "CoxCensoring": "censoring.cox",
    "HareCensoring": "censoring.hare",
    "CustomCensoring": "censoring.custom",
    "CensoringDiagnostics": "censoring.diagnostics",
    "Target": "dsa.losses.targets",
    "Prior": "prior.priors",
    "Regressors": "prior.regressors",
    "RiskScore": "prior.risk_score",
    "CoxFit": "survival.cox.ridge",
    "Curve": "survival.curves",
    "Design": "inputs.design",
    "Atoms": "inputs.formula.atoms",
    "Scaling": "inputs.scaling",
}


def is_known(kind: type) -> bool:
    """Tell whether a file can hold instances of exactly this class."""
    return kind.__name__ in _HOMES and known_class(kind.__name__) is kind


def known_class(name: str) -> type:
    """Find the class that a file's name for it stands for."""
    if name not in _HOMES:
        raise ValueError(f"it names the unknown class {name!r}")
    return getattr(import_module(f"survbag.{_HOMES[name]}"), name)
