"""The R package keeps step with the Python source. No R is needed."""

import inspect
import re

import pytest

import survbag as sb
from r.write_help import NOT_OPTIONS, PAGES, options, rewritten


@pytest.mark.parametrize("page", sorted(PAGES.glob("*.Rd")), ids=lambda page: page.name)
def test_a_help_page_has_the_current_options(page):
    text = page.read_text("utf-8")
    assert text == rewritten(text), "Run python r/write_help.py"


def test_every_option_of_every_estimator_is_on_a_page():
    text = "".join(page.read_text("utf-8") for page in PAGES.glob("*.Rd"))
    for name in sb.__all__:
        # Only a fit's own method makes a Recalibrated.
        if hasattr(member := getattr(sb, name), "fit") and name != "Recalibrated":
            (listed,) = re.findall(rf"% options of {name}\n(.*?)% end", text, re.S)
            found = set(re.findall(r"\\item\{\\code\{(\w+)", listed))
            assert found == set(inspect.signature(member).parameters) - NOT_OPTIONS


def test_options_are_spelt_as_in_r():
    text = " ".join(options("SurvivalDSA", []).split())
    assert r"\item{\code{deletion = TRUE}}{(logical) Whether to try these moves.}" in text
    assert r'\code{c("age", "age*sex")}' in text
    assert r"20\% of the rows" in text


def test_both_halves_have_one_version():
    assert f"\nVersion: {sb.__version__}\n" in (PAGES.parent / "DESCRIPTION").read_text()
