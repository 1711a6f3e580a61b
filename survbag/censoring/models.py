"""From the ``censoring=`` argument to a model, and from a model's notes to a warning."""

import warnings
from collections.abc import Mapping
from typing import Any

from survbag.censoring.base import CensoringModel
from survbag.censoring.kaplan_meier import KaplanMeierCensoring
from survbag.inputs.arguments import check_choice

MOST_NOTES = 5


def censoring_model(censoring: Any) -> CensoringModel:
    """Turn a name or an object into a censoring model."""
    if isinstance(censoring, CensoringModel):
        return censoring
    check_choice("censoring", censoring, ("km",))
    return KaplanMeierCensoring()


def describe_notes(notes: Mapping[str, int]) -> str:
    """List the commonest notes on one line, each with the number of fits that it concerns."""
    ranked = sorted(notes.items(), key=lambda item: -item[1])
    shown = [f"{note} ({count} fit{'s' * (count != 1)})" for note, count in ranked[:MOST_NOTES]]
    hidden = len(ranked) - len(shown)
    return "; ".join(shown) + (f"; and {hidden} more" if hidden else "")


def warn_once(notes: Mapping[str, int]) -> None:
    """Raise one warning for all the notes of many fits, if there are any."""
    if notes:
        warnings.warn(f"Censoring model: {describe_notes(notes)}", UserWarning, stacklevel=3)
