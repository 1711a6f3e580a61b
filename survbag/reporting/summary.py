"""Summaries: plain text in the manner of R, and tables in a notebook."""

from collections.abc import Mapping
from html import escape

import numpy as np
import pandas as pd

from survbag.inputs.outcome import CENSORED
from survbag.inputs.sample import Sample

MOST_ROWS = 25
LEFT = 'style="text-align: left"'


class Summary(str):
    """Text that shows as itself at a prompt, and as tables in a notebook."""

    # The same content, already escaped. Without it a notebook shows the text.
    markup: str | None = None

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        # The classes keep notebooks from reading dollar signs in names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{_markup(self)}</div>'


class Report(Summary):
    """A summary that remembers its parts."""

    title_line: str
    facts: Mapping[str, object]
    sections: Mapping[str, str]


def summarise(
    title: str, facts: Mapping[str, object], tables: Mapping[str, pd.DataFrame | pd.Series | str]
) -> Report:
    """Lay out a title, one fact a line, and headed tables cut to their first rows.

    For a whole table, or other digits, pass it through `tabulate`.
    """
    sections = {
        heading: table if isinstance(table, str) else tabulate(table, most_rows=MOST_ROWS)
        for heading, table in tables.items()
    }
    text, markup = _body(facts, sections)
    report = Report(f"{title}\n\n{text}")
    report.markup = f"<p><b>{escape(title)}</b></p>{markup}"
    report.title_line, report.facts, report.sections = title, dict(facts), sections
    return report


def tabulate(
    table: pd.DataFrame | pd.Series,
    digits: int = 4,
    most_rows: int | None = None,
    line_width: int | None = None,
) -> Summary:
    """Lay out one table, as a section for `summarise`."""
    shown, number = table.iloc[:most_rows], f"{{:.{digits}g}}".format
    if isinstance(shown, pd.Series):
        text, frame = shown.to_string(float_format=number), shown.to_frame(shown.name or "")
    else:
        text, frame = shown.to_string(float_format=number, line_width=line_width), shown
    markup = frame.to_html(float_format=number, border=0)
    if hidden := len(table) - len(shown):
        text, markup = f"{text}\n... and {hidden} more", f"{markup}<p>... and {hidden} more</p>"
    return _with_markup(text, markup)


def join_causes(facts: Mapping[str, object], summaries: Mapping[str, Report]) -> Summary:
    """Put each cause's summary under the `facts` of the whole, without repeating those."""
    sections = {}
    for cause, summary in summaries.items():
        own = {k: v for k, v in summary.facts.items() if k != "Cause" and facts.get(k) != v}
        text, markup = _body(own, summary.sections, _width(summary.facts))
        sections[f"Hazard of {cause}"] = _with_markup(
            "\n".join(f"  {line}".rstrip() for line in text.split("\n")),
            f'<div style="margin-left: 2em">{markup}</div>',
        )
    return summarise(f"{summary.title_line}, for each of the competing risks", facts, sections)


def _body(
    facts: Mapping[str, object], sections: Mapping[str, str], width: int = 0
) -> tuple[str, str]:
    """Give the text and the markup of what follows a title."""
    width = width or _width(facts)
    lines = "\n".join(f"{label + ':':<{width}} {fact}" for label, fact in facts.items())
    rows = "".join(
        f"<tr><th {LEFT}>{escape(label)}</th><td {LEFT}>{escape(str(fact))}</td></tr>"
        for label, fact in facts.items()
    )
    texts = [f"{heading}:\n{section}" for heading, section in sections.items()]
    markups = [f"<p><b>{escape(h)}</b></p>{_markup(section)}" for h, section in sections.items()]
    return "\n\n".join(filter(None, [lines, *texts])), "".join([f"<table>{rows}</table>", *markups])


def _width(facts: Mapping[str, object]) -> int:
    return max(map(len, facts), default=0) + 1


def _markup(text: str) -> str:
    markup = text.markup if isinstance(text, Summary) else None
    return markup or f"<pre>{escape(text)}</pre>"


def _with_markup(text: str, markup: str) -> Summary:
    summary = Summary(text)
    summary.markup = markup
    return summary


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
