import pickle
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context

import survbag as sb
from survbag.reporting.summary import summarise, tabulate

MARKUP = "<img src=x> & co"
SAVED = sorted((Path(__file__).parents[1] / "fixtures" / "format_2").glob("[A-Z]*.survbag"))


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_every_part_of_a_summary_is_escaped():
    table = pd.DataFrame({MARKUP: [MARKUP]}, pd.Index([MARKUP], name=MARKUP))
    sections = {MARKUP: table, "series": table[MARKUP], "text": MARKUP}
    page = Page(summarise(MARKUP, {MARKUP: MARKUP}, sections))
    assert "img" not in page.tags
    assert page.texts.count(MARKUP) == 13


def test_a_summary_is_still_its_text():
    long = pd.Series(np.arange(30) / 7)
    summary = summarise("Title", {"A": 1, "Long": 2}, {"Cut": long, "Whole": tabulate(long, 2)})
    assert repr(summary).startswith("Title\n\nA:    1\nLong: 2\n\nCut:\n0 ")
    assert summary.count("... and 5 more") == summary._repr_html_().count("... and 5 more") == 1
    assert summary.endswith(" 4.1")
    assert pickle.loads(pickle.dumps(summary))._repr_html_() == summary._repr_html_()


def test_a_fit_of_competing_risks_shows_its_tables_with_the_users_text_as_text():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"t": rng.exponential(size=60), "arm": rng.choice(["!", MARKUP], 60)})
    data["end"] = rng.choice(["alive", "<script>", "death"], 60)
    page = Page(sb.Cox(0).fit('Surv(t, end, censored = "alive") ~ arm', data))
    assert {"Hazard of <script>", f"arm{MARKUP}", "exp(coef)"} <= set(page.texts)
    assert not page.tags & {"script", "img", "pre"}


@pytest.mark.parametrize("file", SAVED, ids=lambda file: file.stem)
def test_every_fit_shows_as_its_summary(file):
    fit = sb.load(file)
    assert fit._repr_mimebundle_()["text/html"] == fit.summary()._repr_html_()
    assert "table" in Page(fit).tags
    with config_context(display="text"):
        assert list(fit._repr_mimebundle_()) == ["text/plain"]


def test_a_model_that_is_not_fitted_keeps_its_diagram():
    assert "sk-" in sb.Cox()._repr_mimebundle_()["text/html"]
