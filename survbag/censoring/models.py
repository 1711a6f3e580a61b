"""From the ``censoring=`` argument to a model, and from a model's notes to a warning."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

from survbag.censoring import bridge
from survbag.censoring.adaptive import AdaptiveCensoring
from survbag.censoring.base import CensoringModel
from survbag.censoring.cox import CoxCensoring
from survbag.censoring.custom import CustomCensoring, is_custom
from survbag.censoring.hare import HareCensoring
from survbag.censoring.kaplan_meier import KaplanMeierCensoring

MOST_NOTES = 5


class _WithoutR(KaplanMeierCensoring):
    def describe(self) -> str:
        return 'Kaplan-Meier ("auto" would have used hare, but R was not available)'


def _automatic() -> CensoringModel:
    try:
        bridge.require("polspline")
    except ImportError as error:
        message = f'censoring="auto" falls back from hare to Kaplan-Meier. {error}'
        warnings.warn(message, UserWarning, stacklevel=4)
        return _WithoutR()
    return HareCensoring()


_NAMED: dict[str, Callable[[], CensoringModel]] = {
    "adaptive": AdaptiveCensoring,
    "km": KaplanMeierCensoring,
    "cox": CoxCensoring,
    "hare": HareCensoring,
    "auto": _automatic,
}


def censoring_model(censoring: Any) -> CensoringModel:
    """Turn a name, a model object, or the user's function or estimator into a censoring model."""
    if isinstance(censoring, CensoringModel):
        return censoring
    if isinstance(censoring, str) and censoring in _NAMED:
        return _NAMED[censoring]()
    if is_custom(censoring):
        return CustomCensoring(censoring)
    raise (ValueError if isinstance(censoring, str) else TypeError)(
        f"censoring must be one of {list(_NAMED)}, a model such as CoxCensoring(), or your own "
        f"function or estimator (see CustomCensoring), not {censoring!r:.80}."
    )


def describe_notes(notes: Mapping[str, int]) -> str:
    """List the commonest notes on one line, each with the number of fits that it concerns."""
    ranked = sorted(notes.items(), key=lambda item: -item[1])
    shown = [f"{note} ({count} fit{'s' * (count != 1)})" for note, count in ranked[:MOST_NOTES]]
    hidden = len(ranked) - len(shown)
    return "; ".join(shown) + (f"; and {hidden} more" if hidden else "")


def warn_once(notes: Mapping[str, int], stacklevel: int = 3) -> None:
    """Raise one warning for all the notes of many fits, if there are any."""
    if notes:
        warnings.warn(
            f"Censoring model: {describe_notes(notes)}", UserWarning, stacklevel=stacklevel
        )
