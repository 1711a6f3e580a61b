"""The migration of a file of format 1, which stored classes field by field, to format 2."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

DTYPES = re.compile(r"[<|][biufU][1-9]\d*")
TABLES = {
    "Index": ("labels", "name"),
    "Series": ("values", "index", "name"),
    "DataFrame": ("values", "index", "columns"),
}
# Arguments that came later, where the default would refit another model.
ADDED = {"SurvivalDSA": {"basis": "polynomial"}}


class Migration:
    """Rewrites the JSON, and collects the `arrays`. `member` gives the bytes of one."""

    def __init__(self, member: Callable[[str], bytes]) -> None:
        self.member = member
        self.arrays: dict[str, np.ndarray] = {}
        self.design: Any = None

    def document(self, old: dict[str, Any]) -> dict[str, Any]:
        """Give the new manifest."""
        return self._plain(old["model"]) | {"design": self.design}

    def _plain(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return [self._plain(item) for item in node] if isinstance(node, list) else node
        ((tag, body),) = node.items()
        match tag, body:
            case "array", [name, dtype, shape, order] if DTYPES.fullmatch(dtype):
                if name not in self.arrays:
                    flat = np.frombuffer(self.member(name), dtype)
                    self.arrays[name] = flat.reshape(shape, order=order).copy(order)
                return self.arrays[name].tolist() if "U" in dtype else name
            case ("float" | "tuple", inner) | ("objects", [_, inner]):
                return self._plain(inner)
            case "dict", pairs:
                return {str(key): self._plain(value) for key, value in pairs}
            case "RangeIndex", [start, stop, step, name]:
                return {"name": name, "labels": [*range(start, stop, step)[:1_000_000]]}
            case (("Index" | "Series" | "DataFrame"), parts):
                return dict(zip(TABLES[tag], self._plain(parts), strict=True))
            case "record", ["Design", fields]:
                self.design = self._fields(fields)
                return None
            case "record", ["Columns", fields]:
                return self._basis(self._fields(fields))
            case "record", [_, fields]:
                return {k: v for k, v in self._fields(fields).items() if k != "design"}
            case "estimator", [name, arguments, state]:
                return _model(name, _arguments(arguments), self._fields(state))
        raise ValueError(f"it holds an unreadable {tag!r}")

    def _basis(self, basis: dict[str, Any]) -> dict[str, Any]:
        """Name each of a polynomial's columns by its feature and level, not by its place."""
        name, owner = basis.pop("source"), self.arrays[self.design["column_feature"]]
        column = self.arrays[name]
        level = column - owner.searchsorted(owner[column]) + 1
        level[self.arrays[self.design["n_levels"]][owner[column]] == 0] = -1
        for key, array in {"feature": owner[column], "level": level, "hinge": 0 * level}.items():
            basis[key], self.arrays[f"{name} {key}"] = f"{name} {key}", array
        return basis

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {name.strip("_"): self._plain(node) for name, node in fields.items()}


def _arguments(node: Any) -> Any:
    match node:
        case {"record": ["NotSaved", {"kind": kind}]}:
            return {"not saved": kind}
        case {"record": [name, arguments]} | {"estimator": [name, arguments, _]}:
            return {"object": [name, _arguments(arguments) | ADDED.get(name, {})]}
        case dict():
            return {key: _arguments(value) for key, value in node.items()}
    return [_arguments(item) for item in node] if isinstance(node, list) else node


def _model(name: str, arguments: dict[str, Any], report: dict[str, Any]) -> dict[str, Any]:
    """Take the predictor out of an estimator's old attributes; the rest are its report."""
    take, facts = report.pop, dict[str, str]()
    for part in ("data_facts", "procedure", "ensemble_facts", "stack_facts"):
        facts |= {label: str(fact) for label, fact in take(part, {}).items()}
    del report["design"], report["n_features_in"]
    if name == "KaplanMeier":
        predictor = {"kind": "one curve", "curve": take("curve")}
    elif name == "Cox":
        fit = take("model")
        predictor = {"kind": "proportional hazards", "scaling": take("scaling")}
        predictor |= {"coef": fit.pop("coef"), "baseline": fit.pop("baseline")}
        report |= fit
    elif name == "BaggedSurvivalTrees":
        trees = take("forest")
        predictor = {"kind": "forest", "prior": trees.pop("prior")}
        predictor["trees"] = {key: trees.pop(key) for key in ("times", "roots", "is_factor")}
        predictor["trees"]["nodes"] = trees
    elif name == "SurvivalStack":
        members = [model["predictor"] for model in report["estimators"].values()]
        predictor = {"kind": "mixture", "members": members, "risk_times": take("risk_times")}
        predictor["weights"] = take("weights")["values"]
    else:
        report["search"] = take("dsa")
        if name == "DSAClassifier":
            report["levels"] = take("classes")
        predictor = {"polynomial": report["search"].pop("polynomial")}
        if take("horizon", None) is not None:
            predictor |= {
                "kind": "polynomial",
                "target": take("target"),
                "calibration": take("curves"),
            }
    return {
        "estimator": name,
        "arguments": arguments | ADDED.get(name, {}),
        "predictor": predictor,
        "report": report | {"facts": facts},
    }
