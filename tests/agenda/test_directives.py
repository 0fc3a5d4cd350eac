from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agent.agenda.directives import ALWAYS, MAX_VALUE, Check, Directives, read_directives
from agent.agenda.sanitiser import sanitise
from agent.core.errors import InputError

seeded = settings(derandomize=True, database=None, deadline=None)
URL = "https://shop.example/lot?id=1"
WRAPPED = "https://www.google.com/url?q=https://shop.example/lot?id%3D1&amp;sa=D"
OPEN = Directives(verify=Check(URL, contains="Open"))
TWO_HOURS = Directives(late=timedelta(hours=2))


def read(description):
    return read_directives(sanitise(description).text)


def test_every_directive_is_read_and_the_body_is_left():
    directives, body = read(
        f'model: light\ntools: Web, vault\n\nskill: morning-briefing\nlate: always\nverify: {URL} contains "Open"\n'
        "only if: Bo has not replied\nwatch: 15m\nnotify: no\n\nBid.\nmodel: deep"
    )
    assert body == "Bid.\nmodel: deep"
    assert directives == Directives(
        model="light",
        tools=("web", "vault"),
        skill="morning-briefing",
        late=ALWAYS,
        verify=Check(URL, "Open"),
        only_if="Bo has not replied",
        watch=timedelta(minutes=15),
        notify=False,
    )


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        *[
            (line, TWO_HOURS)
            for line in (
                "LATE : 2 hours",
                "late：２小时",
                "**late:** 2h",
                "**late**: 2h",
                "**late: 2h**",
                "- late: 2h.",
            )
        ],
        ("<b>Late</b>:&nbsp;2h", TWO_HOURS),
        ("late: 2h\nlate: 120m", TWO_HOURS),
        (f"verify：{URL} contains “Open”", OPEN),
        (f"Verify: {URL}，CONTAINS「Open」", OPEN),
        (f"verify: <{URL}> contains 'Open'", OPEN),
        (f"verify: [{URL}]({URL}) contains Open", OPEN),
        (f'verify: [the lot]({URL}) contains "Open"', OPEN),
        (f'verify: <a href="{URL}">the lot</a> contains &quot;Open&quot;', OPEN),
        (
            f'verify: <a href="{WRAPPED}">{URL}</a> contains "Open"',
            OPEN,
        ),
        (f'verify: {URL} lacks "It\'s gone" and contains "A, B"', Directives(verify=Check(URL, "A, B", "It's gone"))),
        ("verify: https://wiki.example/Tea_(meal)", Directives(verify=Check("https://wiki.example/Tea_(meal)"))),
        ("tools：web，vault、web", Directives(tools=("web", "vault"))),
        ("tools: None", Directives(tools=())),
        ("notify: 是", Directives(notify=True)),
        ("notify：否", Directives(notify=False)),
        ("Only  If：客户还没回复", Directives(only_if="客户还没回复")),
        ("run: Backup", Directives(run="backup")),
    ],
)
def test_a_directive_as_people_type_it_reads_as_the_clean_form(typed, clean):
    assert read(typed + "\nDo it.") == (clean, "Do it.")


@pytest.mark.parametrize(
    "text", ["", "Note: call first\nlate: 2h", "Later: the shop", "Date: 2d", URL, "注意：先打电话"]
)
def test_prose_is_not_a_directive(text):
    assert read(text) == (Directives(), text)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("model: huge", "`model: light` or `model: deep`"),
        ("late: soon", "`late: 2h`"),
        ("late: -2h", "`late: 2h`"),
        ("late:", "`late: 2h`"),
        ("tools:", "`tools: none`"),
        ("tools: none, web", "`tools: none`"),
        ("skill: ../notes", "`skill: morning-briefing`"),
        ("notify: maybe", "`notify: yes`"),
        ("run: backup --all", "`run: backup`"),
        ("only if:", "`only if: the client"),
        ("verify: the shop is open", "`verify: https://"),
        ("verify: ftp://shop.example", "`verify: https://"),
        ("verify: https://shop.example:port/", "`verify: https://"),
        (f'verify: {URL} has "Open"', "`verify: https://"),
        (f'verify: {URL} contains ""', "`verify: https://"),
        (f'verify: {URL} contains "Open', "`verify: https://"),
        (f'verify: {URL} contains "Open" or "Live"', "`verify: https://"),
        (f'verify: {URL} contains "Open" contains "Live"', "`verify: https://"),
        (f"verify: {URL}\nwatch: 0s", "`watch: 15m`"),
        ("watch: 15m", "needs a page"),
        ("run: backup\nonly if: it rains", "use `verify:` with `run:`"),
        ("late: 2h\nlate: 3h", "twice"),
        (f"verfy: {URL}", "did you mean `verify:`"),
    ],
)
def test_a_bad_directive_is_refused_with_the_right_form(text, advice):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert advice in str(refusal.value)


def test_a_password_in_an_address_is_refused_and_not_repeated():
    with pytest.raises(InputError) as refusal:
        read("verify: https://bo:hunter2@shop.example/")
    assert "hunter2" not in str(refusal.value)


def test_a_value_past_the_limit_is_refused():
    assert len(read("only if: " + "a" * MAX_VALUE)[0].only_if) == MAX_VALUE
    with pytest.raises(InputError, match="longer than 4,000"):
        read("only if: " + "a" * (MAX_VALUE + 1))


phrases = st.just("") | st.from_regex(r"[a-c中]([a-c中:,'*<]{1,4} ?){0,3}[a-c]", fullmatch=True)


@seeded
@given(phrases, phrases, phrases)
@example("", "a','a", "")
def test_conditions_read_back_as_themselves(contains, lacks, only_if):
    inherited = Directives(verify=Check(URL, contains, lacks), only_if=only_if)
    assert read_directives(inherited.conditions() + "\n\nGo on.") == (inherited, "Go on.")


PIECES = [
    "verify:",
    "late：",
    "tools:",
    "only if:",
    "watch:",
    "\n",
    " ",
    URL,
    "http://[",
    "contains",
    '"',
    "**",
    "2h",
    "(",
]


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join))
def test_any_text_is_refused_or_keeps_its_body(text):
    with suppress(InputError):
        assert text.rstrip().endswith(read_directives(text)[1])
