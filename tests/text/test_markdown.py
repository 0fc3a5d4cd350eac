import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.text.markdown import render_markdown, render_verbatim
from agent.text.strings import escape_markdown, one_line


def shown(html):
    return unescape(re.sub(r"<[^>]*>", "", html)).replace("\xa0", " ").strip()


@pytest.mark.parametrize(
    "text",
    [
        "2. March: deposit\n15. March: rest",
        "1. first\n1. also first",
        "2027. What a year",
        "5*3*2 = 30",
        "(a+b)*(c+d)*(e+f)",
        "2**3**4",
        "长*宽*高",
        "10~~20 and 30~~40",
        "src/*/tests/*/data",
        "__init__.py and _private_",
        r"C:\docs\*.txt and \\server\share",
        "|a|b|\n|-|-|\n|1|2|3|",
        "|a|b|\n|-|-|\n|1|2|✓|",
        "10\n+ 5\n- 3",
        "> 5 days: no refund",
        ">= 18",
        "prices[2](3)",
        '[terms](https://example.org "void after May")',
        "[due]: Friday",
        "``` pay 40 now\nx\n```",
        "> " * 25 + "deep",
    ],
)
def test_text_that_formatting_would_change_is_shown_as_typed(text):
    assert shown(render_markdown(text)).split() == text.split()


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**Four.** And *so* on", "<strong>Four.</strong> And <em>so</em> on"),
        ("这是**重点**内容", "这是<strong>重点</strong>内容"),
        ("(**all**), ~~none~~.", "(<strong>all</strong>), <s>none</s>."),
        ("1. a\n2. b", "<ol>\n<li>a</li>\n<li>b</li>\n</ol>"),
        ("- 3 apples\n- pears", "<ul>\n<li>3 apples</li>"),
        ("3. **Call** Bo", "3. <strong>Call</strong> Bo"),
        ("> Quoted", "<blockquote>"),
        ("## Plan", "<h2>Plan</h2>"),
        ("[地图](https://example.org/地图?a=1&b=2)", ">地图</a>"),
        ("```python\na < b\n```", "a &lt; b\n</code></pre>"),
        ("|a|b|\n|-|-:|\n|1|", "<td>1</td>"),
    ],
)
def test_formatting_that_is_meant_is_kept(text, html):
    assert html in render_markdown(text)


@pytest.mark.parametrize("render", [render_markdown, render_verbatim])
@pytest.mark.parametrize("lead", ["", "7. "])
def test_html_stays_text_and_no_image_is_fetched(render, lead):
    html = render(f"{lead}<img src=x> ![i](https://example.org/i.png) [j](javascript:alert(1))")
    assert "<img" not in html
    assert 'href="javascript' not in html


ODD_TEXT = st.text("ab12 \n*_~`[]()|\\<>&;#+-.:中", max_size=40)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(ODD_TEXT)
def test_verbatim_text_keeps_every_character(text):
    assert shown(render_verbatim(text)) == text.strip()


@settings(derandomize=True, max_examples=300, deadline=None)
@given(ODD_TEXT)
def test_escaped_text_reads_as_it_was(text):
    assert shown(render_markdown(f"“{escape_markdown(text)}”")) == f"“{one_line(text)}”"
