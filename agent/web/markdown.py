"""A model's Markdown on the page."""

import html
import re
from functools import lru_cache

from markupsafe import Markup

from agent.text.markdown import render_markdown
from agent.text.strings import one_line

# These read the renderer's own output, in which every other "<" and quote is escaped.
_ALIGNMENT = re.compile(r'(<t[dh]) style="text-align:(\w+)"')
_TAG = re.compile(r"<[^>]*>")
_SUMMARY_SOURCE, _LONGEST_SUMMARY = 400, 160


def to_html(markdown: str) -> Markup:
    """A cell's alignment becomes a class, since the content policy forbids inline styles."""
    return Markup(_ALIGNMENT.sub(r'\1 class="\2"', render_markdown(markdown)))


def summary(markdown: str) -> str:
    """Its opening words, with no markup."""
    return _plain(markdown[:_SUMMARY_SOURCE])


@lru_cache(maxsize=1024)  # an open page asks for the same day's summaries every few seconds
def _plain(markdown: str) -> str:
    return one_line(html.unescape(_TAG.sub("", render_markdown(markdown))), _LONGEST_SUMMARY)
