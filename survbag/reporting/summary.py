"""Plain-text summaries in the manner of R."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from survbag.inputs.outcome import CENSORED
from survbag.inputs.sample import Sample

MOST_ROWS = 25


class Summary(str):
    """Text that shows as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def summarise(
    title: str, facts: Mapping[str, object], tables: Mapping[str, pd.DataFrame | pd.Series | str]
) -> Summary:
    """Lay out a title, one fact a line, and headed tables cut to their first rows."""
    width = max(map(len, facts), default=0) + 1
    lines = [f"{label + ':':<{width}} {fact}" for label, fact in facts.items()]
    sections = [f"{heading}:\n{_table(table)}" for heading, table in tables.items()]
    return Summary("\n\n".join([title, "\n".join(lines), *sections]))


def _table(table: pd.DataFrame | pd.Series | str) -> str:
    if isinstance(table, str):
        return table
    text = table.head(MOST_ROWS).to_string(float_format=lambda value: f"{value:.4g}")
    hidden = len(table) - MOST_ROWS
    return text if hidden <= 0 else f"{text}\n... and {hidden} more"


def join_causes(facts: Mapping[str, object], summaries: Mapping[str, str]) -> Summary:
    """Put each cause's summary under the `facts` of the whole, without repeating those."""
    told, sections = [f"{label}: {fact}".split() for label, fact in facts.items()], {}
    for cause, summary in summaries.items():
        title, _, *lines = summary.split("\n")
        own = (line for line in lines if line.split() not in told and line[:6] != "Cause:")
        sections[f"Hazard of {cause}"] = "\n".join(f"  {line}".rstrip() for line in own)
    return summarise(f"{title}, for each of the competing risks", facts, sections)


def describe_status(sample: Sample) -> dict[str, str]:
    """Say which labels meant censored, and count each competing cause."""
    causes, labels = sample.outcome.causes, sample.design.status_labels
    counts = np.bincount(sample.outcome.cause, minlength=len(causes) + 1) if causes else [0]
    facts = {
        "Causes": ", ".join(f"{c} ({n})" for c, n in zip(causes, counts[1:], strict=True)),
        "Censored": ", ".join(v for v, code in labels.items() if not code and v != CENSORED),
    }
    return {label: fact for label, fact in facts.items() if fact}


def describe_weights(sample: Sample) -> dict[str, str]:
    """Say how the user's rows were counted, unless each is simply a patient."""
    facts, patient = {}, sample.weights.patient
    if sample.counts is not None:
        facts["Counts"] = f"{len(sample)} rows made from a table of {sample.n_given}"
    if patient is not None:
        n_patients = len(np.unique(patient))
        facts["Copies"] = f"identical rows are kept together, and count as {n_patients} patients"
    if not sample.weights.are_equal:
        facts["Weights"] = f"relative, and worth {sample.weight.sum():.1f} patients of equal weight"
    return facts
