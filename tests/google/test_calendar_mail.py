import base64

import pytest

from agent.channels.gmail.calendar_mail import hinted_event
from agent.channels.mail.parse import Mail


def link(ids, host="calendar.google.com"):
    eid = base64.urlsafe_b64encode(ids).decode().rstrip("=")
    return f"Details: https://{host}/calendar/event?action=VIEW&eid={eid}&hl=en\n"


@pytest.mark.parametrize(
    ("short", "calendar"),
    [("c1@g", "c1@group.calendar.google.com"), ("ann@m", "ann@gmail.com"), ("ann@example.com", "ann@example.com")],
)
def test_the_link_names_the_event_and_its_calendar(short, calendar):
    text = link(b"broken") + link(f"abc12_20260102T010000Z {short}".encode())
    assert hinted_event(Mail(text=text)) == ("abc12_20260102T010000Z", calendar)


@pytest.mark.parametrize("text", ["", link(b"\xff\xfe a@g"), link(b"../acl a@g"), link(b"abc12 a@g", "evil.com")])
def test_anything_else_is_no_hint(text):
    assert hinted_event(Mail(text=text)) is None
