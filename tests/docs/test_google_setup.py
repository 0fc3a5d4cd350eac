"""The set-up page warns of what stops people at Google's console."""

from pathlib import Path

import pytest

GOOGLE = " ".join((Path(__file__).parents[2] / "docs/setup.md").read_text().partition("### Google")[2].split())


@pytest.mark.parametrize("words", ["Branding", "home page", "privacy link", "domain", "Test users", "may disable"])
def test_it_says_what_publishing_needs_and_how_to_go_on_without(words):
    assert words in GOOGLE
