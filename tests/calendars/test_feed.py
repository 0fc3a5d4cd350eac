"""A calendar at a secret .ics address."""

import pytest

from agent.admin.doctor.checklist import list_checks
from agent.agenda.listing import event_line
from agent.core.errors import InputError, Outage
from tests.support.appointments import SHANGHAI, jan

PATH = "/pages/private-5f2c9e/basic.ics"
EVENTS = """\
BEGIN:VTIMEZONE
TZID:Customized Time Zone
BEGIN:STANDARD
DTSTART:16010101T000000
TZOFFSETFROM:+0300
TZOFFSETTO:+0300
END:STANDARD
END:VTIMEZONE
BEGIN:VEVENT
UID:weekly
SUMMARY:周会
DTSTART;TZID=W. Europe Standard Time:20200107T090000
DTEND;TZID=W. Europe Standard Time:20200107T100000
RRULE:FREQ=WEEKLY
END:VEVENT
BEGIN:VEVENT
SUMMARY:No UID
DTSTART;TZID="Customized Time Zone":20270106T090000
DURATION:PT30M
END:VEVENT
BEGIN:VEVENT
UID:weekly
SUMMARY:周会, moved
RECURRENCE-ID;TZID=W. Europe Standard Time:20270112T090000
DTSTART:20270107T020000Z
DTEND:20270107T030000Z
ORGANIZER;EMAIL=boss@example.org:/1234/principal/
ATTENDEE;PARTSTAT=ACCEPTED;EMAIL=Owner@example.com:/5678/principal/
END:VEVENT
BEGIN:VEVENT
UID:off
SUMMARY:Called off
STATUS:CANCELLED
DTSTART:20270106T020000Z
END:VEVENT
BEGIN:VEVENT
UID:broken-long-ago
DTSTART;TZID=Nowhere:20150106T090000
END:VEVENT
"""
BROKEN = "BEGIN:VEVENT\nUID:broken\nDTSTART;TZID=Nowhere:20270108T090000\nEND:VEVENT\n"


def feed(events=EVENTS):
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{events}END:VCALENDAR\n".encode()


@pytest.fixture
def world(new_world):
    return new_world.configure(accounts={"work": {"ics_url": new_world.sandbox.url + PATH}})


def listing(world, content, status=200):
    world.sandbox.pages[PATH] = status, content, {"Content-Type": "application/octet-stream"}
    return world.services.appointments.between(jan(4), jan(15))


@pytest.mark.parametrize(
    "content",
    [
        feed(),
        b"\xef\xbb\xbf" + feed().replace(b"\n", b"\r\n").replace("周".encode(), b"\xe5\r\n \x91\xa8"),
        feed().replace(b":VEVENT\n", b":vevent \n"),
    ],
    ids=["plain", "as Windows saves it, folded inside a character", "untidy"],
)
def test_a_feed_is_read_with_its_zones_series_and_changes(world, content):
    found = listing(world, content)
    assert [event_line(each, SHANGHAI, whole=True) for each in found.events] == [
        "2027-01-05 16:00-17:00 周会",
        "2027-01-06 14:00-14:30 No UID",
        "2027-01-07 10:00-11:00 周会, moved [owner's answer: accepted] [organizer: boss@example.org]",
    ]
    assert found.gaps == []


def test_two_zones_of_one_name_each_keep_their_own_time(world):
    contents = feed(), feed().replace(b"+0300", b"+0500")
    starts = [each.start for content in contents for each in listing(world, content).events if each.title == "No UID"]
    assert starts == [jan(6, 14), jan(6, 12)]


def test_a_broken_event_is_named_and_spoils_no_other(world):
    found = listing(world, feed(EVENTS + BROKEN))
    assert len(found.events) == 3
    assert [gap.words("en") for gap in found.gaps] == [
        "One appointment in the calendar work cannot be read, and may fall in this time."
    ]
    findings = list_checks(world.services, timeout=5, send_alert=False)["appointments"]()
    assert [each.level for each in findings] == ["warning", "ok"]


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b"<html>Sign in</html>", 200, "not an iCalendar file"),
        (b"", 200, "not an iCalendar file"),
        (feed()[:400], 200, "cut short"),
        (b"", 404, "no longer valid"),
        (b"", 503, "failed"),
    ],
)
def test_a_feed_that_does_not_arrive_whole_is_not_a_free_day(world, content, status, cause):
    with pytest.raises(Outage, match=cause) as caught:
        listing(world, content, status)
    assert "private-5f2c9e" not in str(caught.value)
    world.services.account_probes.run()
    assert cause in world.services.account_vitals.trouble("work", "ics").cause.words("en")


def test_a_password_goes_only_to_a_feed_on_the_accounts_own_server(world, radicale):
    client = radicale.new_calendar()
    client.add("Dentist", jan(6, 14))
    account = {"ics_url": client.url, "username": radicale.username, "password": radicale.password}
    world.configure(accounts={"work": account})
    assert [each.title for each in world.services.appointments.between(jan(6), jan(7)).events] == ["Dentist"]
    world.configure(accounts={"work": account | {"carddav_url": client.url.replace("127.0.0.1", "localhost")}})
    with pytest.raises(Outage, match="401"):
        world.services.appointments.between(jan(6), jan(7))


def test_asking_where_to_add_does_not_make_a_feed_that_is_down_look_well(world):
    with pytest.raises(Outage):
        listing(world, b"", 503)
    with pytest.raises(InputError, match="may only read"):
        world.services.appointments.calendar_for_new("")
    assert world.services.account_vitals.trouble("work", "ics")


@pytest.mark.parametrize(
    ("start", "rule", "zone_rule"),
    [
        ("20200101T090000", "FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "FREQ=YEARLY"),
        ("20200101T090000", "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30", "FREQ=YEARLY"),
        ("00020101T090000", "FREQ=HOURLY;COUNT=999999999", "FREQ=YEARLY"),
        ("20200101T090000", "FREQ=DAILY", "FREQ=SECONDLY"),
    ],
)
def test_a_rule_that_would_take_hours_to_expand_is_named_as_unreadable(world, start, rule, zone_rule):
    name = zone_rule.replace("=", " ")
    part = f"DTSTART:16010101T000000\nRRULE:{zone_rule}\nTZOFFSETFROM:+0300\nTZOFFSETTO:+0300"
    zone = f"BEGIN:VTIMEZONE\nTZID:{name}\nBEGIN:STANDARD\n{part}\nEND:STANDARD\nEND:VTIMEZONE\n"
    found = listing(world, feed(f"{zone}BEGIN:VEVENT\nUID:a\nDTSTART;TZID={name}:{start}\nRRULE:{rule}\nEND:VEVENT\n"))
    assert (len(found.events), len(found.damaged)) == (0, 1)
