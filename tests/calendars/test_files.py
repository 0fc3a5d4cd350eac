"""iCalendar files as apps really write them."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent.calendars.ical.document import Document, Unreadable
from agent.calendars.ical.editing import Editor

BERLIN, DAY, MINUTE = ZoneInfo("Europe/Berlin"), timedelta(days=1), timedelta(minutes=1)
OWN_ZONE = """BEGIN:VTIMEZONE\nTZID:Customized Time Zone\nBEGIN:STANDARD\nDTSTART:16010101T000000
TZOFFSETFROM:+0530\nTZOFFSETTO:+0530\nEND:STANDARD\nEND:VTIMEZONE\n"""


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def file(*events, uid="u", before=""):
    parts = "".join(f"BEGIN:VEVENT\nUID:{uid}\nSUMMARY:Task\n{each}\nEND:VEVENT\n" for each in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{before}{parts}END:VCALENDAR\n"


def starts(text, start, end):
    return sorted(event.start for event in Document(text, BERLIN).between(start, end))


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("DTSTART:20270105T090000Z", utc(2027, 1, 5, 9)),
        ("DTSTART:20270105T090000", utc(2027, 1, 5, 8)),
        ("DTSTART;TZID=Asia/Shanghai:20270105T090000", utc(2027, 1, 5, 1)),
        ("DTSTART;TZID=China Standard Time:20270105T090000", utc(2027, 1, 5, 1)),
        ("DTSTART;TZID=Customized Time Zone:20270105T090000", utc(2027, 1, 5, 3, 30)),
    ],
)
@pytest.mark.parametrize("rest", ["", "\nDURATION:PT5M", "\nRRULE:FREQ=DAILY"])
def test_a_time_is_read_in_its_zone_and_survives_a_stamp(start, expected, rest):
    text = file(start + rest, before=OWN_ZONE)
    (event,) = Document(text, BERLIN).between(expected - MINUTE, expected + MINUTE)
    stamped = Editor(text, BERLIN, expected).change(event.original_start, {"LOCATION": "done"}, None, {})
    (again,) = Document(stamped, BERLIN).between(expected - MINUTE, expected + MINUTE)
    assert (event.start, again.start, again.id, again.location) == (expected, expected, event.id, "done")


@pytest.mark.parametrize("zone", [";TZID=Europe/Berlin", ""])
@pytest.mark.parametrize(("day", "hours"), [(utc(2027, 3, 27), [1, 1, 0]), (utc(2027, 10, 30), [0, 0, 1])])
def test_a_series_in_the_changing_hour_comes_once_a_day_across_both_clock_changes(zone, day, hours):
    document = Document(file(f"DTSTART{zone}:20270101T023000\nDURATION:PT1M\nRRULE:FREQ=DAILY"), BERLIN)
    ticks = [day + step * 20 * MINUTE for step in range(3 * 72)]
    found = [event for tick in ticks for event in document.between(tick, tick + 20 * MINUTE)]
    assert [event.start for event in found] == [
        day + n * DAY + (60 * hour + 30) * MINUTE for n, hour in enumerate(hours)
    ]
    assert [document.instance(event.original_start) for event in found] == found


def test_a_whole_day_spans_the_owners_midnights():
    event = Document(file("DTSTART;VALUE=DATE:20270105"), BERLIN).whole()
    assert (event.all_day, event.start, event.end) == (True, utc(2027, 1, 4, 23), utc(2027, 1, 5, 23))


def test_a_change_to_this_and_all_later_instances_moves_each():
    change = "RECURRENCE-ID;RANGE=THISANDFUTURE:20270106T090000Z\nDTSTART:20270106T110000Z"
    document = Document(file("DTSTART:20270105T090000Z\nRRULE:FREQ=DAILY;COUNT=3", change), BERLIN)
    found = document.between(utc(2027, 1, 1), utc(2027, 2, 1))
    assert [(event.original_start.day, event.start.hour) for event in found] == [(5, 9), (6, 11), (7, 11)]
    assert [document.instance(event.original_start) for event in found] == found


def test_a_series_of_minutes_from_long_ago_keeps_its_rhythm():
    text = file("DTSTART:19900101T000300Z\nDURATION:PT1M\nRRULE:FREQ=MINUTELY;INTERVAL=10")
    assert starts(text, utc(2027, 1, 5, 9), utc(2027, 1, 5, 9, 20)) == [utc(2027, 1, 5, 9, 3), utc(2027, 1, 5, 9, 13)]


def test_old_stamps_leave_a_series_but_an_instance_that_the_owner_moved_stays():
    first, text = utc(2027, 1, 5, 9), file("DTSTART:20270105T090000Z\nDURATION:PT5M\nRRULE:FREQ=WEEKLY")
    text = Editor(text, BERLIN, first).change(first, {}, (first + DAY, first + DAY + MINUTE), {})
    for moment in (first + 7 * week * DAY for week in range(1, 12)):
        text = Editor(text, BERLIN, moment).change(moment, {"LOCATION": "done"}, None, {})
    assert text.count("LOCATION:done") == 5
    assert starts(text, first, first + 8 * DAY) == [first + DAY, first + 7 * DAY]


def test_a_reminder_by_mail_makes_no_invitation_and_a_stamp_keeps_it():
    alarm = "BEGIN:VALARM\nACTION:EMAIL\nTRIGGER:-PT5M\nATTENDEE:mailto:owner@example.com\nEND:VALARM"
    text = file(f"DTSTART:20270105T090000Z\nX-APPLE-TRAVEL:yes\n{alarm}")
    stamped = Editor(text, BERLIN, utc(2027, 1, 5)).change(None, {"LOCATION": "done"}, None, {})
    assert Document(stamped, BERLIN).whole().author == "owner"
    assert all(line in stamped for line in ("ACTION:EMAIL", "X-APPLE-TRAVEL:yes"))


@pytest.mark.parametrize("uid", ["a/../b", "a b", "a_20270105T090000Z", "日程", "x" * 300])
def test_any_uid_gives_a_plain_id(uid):
    assert Document(file("DTSTART:20270105T090000Z", uid=uid), BERLIN).whole().id.isalnum()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<html>",
        file("DTSTART:soon"),
        file("LOCATION:no start"),
        file("DTSTART;TZID=Mars/Olympus:20270105T090000"),
        file("DTSTART:20270105T090000Z\nRRULE:FREQ=SOMETIMES"),
        file("DTSTART:20270105T090000Z\nRRULE:FREQ=DAILY;INTERVAL=0"),
        file("DTSTART:20270105T090000Z\nRRULE:FREQ=SECONDLY"),
    ],
)
def test_a_file_that_makes_no_sense_is_unreadable_and_not_guessed_at(text):
    with pytest.raises(Unreadable):
        starts(text, utc(2027, 1, 5), utc(2027, 1, 5, 15))
