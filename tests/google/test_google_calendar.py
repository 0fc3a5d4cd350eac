import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import structlog

from agent.calendars.google.appointments import GoogleAppointments
from agent.calendars.google.calendar import CalendarInfo
from agent.core.errors import Duplicate, Outage, Rejected, Stale

START = datetime(2027, 1, 5, 1, 0, 30, tzinfo=UTC)
END = START + timedelta(minutes=5)
DAY = timedelta(days=1)


def titles(events):
    return [event.title for event in events]


def test_an_inserted_event_reads_back_and_rings_nobody(sandbox, calendar):
    made = calendar.insert("abcde", "骑行 <b>", "line\nline", START, END, {"grant": "a=b&c"})
    assert made == calendar.get("abcde")
    assert (made.title, made.description, made.start, made.end) == ("骑行 <b>", "line\nline", START, END)
    assert (made.creator, made.organized_here, made.properties) == (sandbox.account, True, {"grant": "a=b&c"})
    stored = sandbox.calendar.get("abcde")
    assert stored["reminders"] == {"useDefault": False}
    assert stored["start"]["timeZone"] == "Asia/Shanghai"
    assert "attendees" not in stored


def test_an_insert_whose_answer_was_lost_is_a_duplicate_not_a_second_event(sandbox, calendar):
    sandbox.drop("calendar.events.insert")
    with pytest.raises(Duplicate):
        calendar.insert("abcde", "Task", "", START, END, {})
    assert len(sandbox.calendar.events()) == 1


@pytest.mark.parametrize(
    ("description", "properties"), [("d" * 8193, {}), ("", {"k" * 45: ""}), ("", {"k": "v" * 1025})], ids=range(3)
)
def test_text_that_google_would_silently_cut_is_refused(sandbox, calendar, description, properties):
    with pytest.raises(Rejected, match="at most"):
        calendar.insert("abcde", "Task", description, START, END, properties)
    assert sandbox.calendar.events() == []


def test_a_list_reads_past_short_and_empty_pages(sandbox, calendar):
    sandbox.calendar.page_size, sandbox.calendar.empty_pages = 2, True
    for number in range(5):
        sandbox.calendar.add(str(number), START + timedelta(minutes=number))
    sandbox.calendar.add("Tomorrow", START + DAY)
    sandbox.calendar.add("Focus", START, eventType="focusTime")
    assert titles(calendar.events(START, END)) == list("01234")


def test_a_failure_on_a_later_page_is_not_a_short_list(sandbox, calendar):
    sandbox.calendar.page_size = 1
    for _ in range(2):
        sandbox.calendar.add("Task", START)
    sandbox.fail("calendar.events.list", skip=1)
    with pytest.raises(Outage):
        calendar.events(START, END)


def test_a_task_is_listed_within_the_second_that_it_starts(sandbox, calendar):
    sandbox.calendar.add("Due", START)
    assert titles(calendar.events(START - DAY, START + timedelta(milliseconds=3))) == ["Due"]
    assert calendar.events(START - DAY, START) == []
    assert calendar.events(END, END) == []


def test_a_missing_calendar_does_not_look_empty(session, settings):
    with pytest.raises(Rejected, match="404"):
        GoogleAppointments(session, settings, "gone@group.calendar.google.com").events(START, END)


def test_a_series_comes_as_instances_or_as_itself(sandbox, calendar):
    series = sandbox.calendar.add("Daily", START, recurrence="FREQ=DAILY")["id"]
    instances = calendar.events(START, START + 2 * DAY)
    assert [(each.series_id, each.original_start) for each in instances] == [(series, START), (series, START + DAY)]
    assert [(each.id, each.recurs) for each in calendar.events(instances=False)] == [(series, True)]


def test_an_all_day_event_spans_the_owners_midnights(sandbox, calendar):
    event = calendar.get(sandbox.calendar.add("Holiday", START, all_day=True)["id"])
    midnight = datetime(2027, 1, 4, 16, tzinfo=UTC)
    assert (event.all_day, event.start, event.end) == (True, midnight, midnight + DAY)


def test_an_invitation_is_not_organized_here_whoever_created_it(sandbox, calendar):
    event = calendar.get(sandbox.calendar.add("Win", START, creator=sandbox.account, organizer="Eve@example.org")["id"])
    assert (event.organizer, event.organized_here) == ("eve@example.org", False)


def test_a_deleted_event_is_a_tombstone_until_no_trace_is_left(sandbox, calendar):
    event_id = sandbox.calendar.add("Task", START)["id"]
    sandbox.calendar.delete(event_id, bare=True)
    assert (calendar.get(event_id).deleted, calendar.get(event_id).start) == (True, None)
    since = sandbox.clock() - DAY
    assert calendar.events(updated_since=since) == []
    assert [event.id for event in calendar.events(updated_since=since, deleted=True)] == [event_id]
    calendar.delete(event_id)
    sandbox.calendar.purge(event_id)
    calendar.delete(event_id)
    assert calendar.get(event_id) is None


@pytest.mark.parametrize("event_id", ["", ".", ".."])
def test_an_id_that_would_name_the_calendar_itself_is_never_sent(canned, event_id):
    calendar = canned(b'{"id": "the calendar"}')
    calendar.delete(event_id)
    assert calendar.get(event_id) is None
    assert canned.seen == []


def test_a_patch_changes_only_what_it_names_and_can_be_found_by_its_property(calendar):
    made = calendar.insert("abcde", "Task", "Do it", START, END, {"grant": "g"})
    calendar.insert("fghij", "Other", "", START, END, {"run": "other"})
    span = (START + DAY, END + DAY)
    event = calendar.patch("abcde", etag=made.etag, span=span, outcome="done", location="done", properties={"run": "r"})
    assert (event.start, event.location, event.description) == (START + DAY, "done", "Do it")
    assert event.properties == {"grant": "g", "run": "r"}
    assert calendar.events(having=("run", "r")) == [event]


def test_a_patch_after_the_owners_edit_is_stale(sandbox, calendar):
    event = calendar.get(sandbox.calendar.add("Task", START)["id"])
    sandbox.calendar.edit(event.id, title="Changed")
    with pytest.raises(Stale):
        calendar.patch(event.id, etag=event.etag, location="done")


def test_a_patch_whose_answer_was_lost_is_not_called_stale(sandbox, calendar):
    event = calendar.get(sandbox.calendar.add("Task", START)["id"])
    sandbox.drop("calendar.events.patch")
    with pytest.raises(Outage):
        calendar.patch(event.id, etag=event.etag, location="done")


def test_malformed_events_do_not_spoil_the_list(canned):
    good = {"id": "good", "summary": "half \ud83d", "description": None, "start": {"dateTime": START.isoformat()}}
    flaws = [{"id": None}, {"start": None}, {"start": {"dateTime": "soon"}}, {"summary": 7}, {"organizer": "x"}]
    flaws += [{"start": {"date": "0001-01-01"}}, {"start": {"dateTime": "2027-01-05T09:00", "timeZone": "Mars"}}]
    items = [None, "text", *(good | {"id": "bad"} | flaw for flaw in flaws), good]
    (event,) = canned(json.dumps({"items": items}).encode()).events()
    assert (event.id, event.title, event.description) == ("good", "half ?", "")


def test_a_malformed_event_is_logged_on_standard_error_before_logging_is_set_up(canned, capfd):
    before = structlog.get_config()
    structlog.reset_defaults()
    try:
        canned(json.dumps({"items": [None]}).encode()).events()
    finally:
        structlog.configure(**before)
    printed = capfd.readouterr()
    assert (printed.out, "malformed" in printed.err) == ("", True)


def test_a_new_calendar_is_shared_with_its_owner(sandbox, calendar):
    calendar_id = calendar.create_calendar("Morrow 日程")
    calendar.share(calendar_id, "Someone@example.com")
    sandbox.calendar.by_id[calendar_id].acl["reader"] = {"role": "reader", "scope": {"type": "default"}}
    assert calendar.describe(calendar_id) == CalendarInfo("Morrow 日程", "owner")
    assert set(calendar.writers(calendar_id)) - {sandbox.account} == {"someone@example.com"}
    sandbox.calendar.by_id[calendar_id].acl["reader"]["role"] = "writer"
    assert "everyone" in calendar.writers(calendar_id)


def test_own_calendars_leave_out_the_main_one_and_those_of_others(sandbox, calendar):
    sandbox.calendar.create(sandbox.account, "Morrow")
    sandbox.calendar.create("theirs", "Morrow", role="writer")
    sandbox.calendar.create("another", "Holidays")
    assert calendar.own_calendars("Morrow") == [sandbox.calendar_id]


def test_a_calendar_is_not_created_twice_when_the_answer_is_lost(sandbox, calendar):
    sandbox.drop("calendar.calendars.insert")
    with pytest.raises(Outage):
        calendar.create_calendar("Morrow")
    assert sandbox.count("calendar.calendars.insert") == 1


@pytest.fixture
def corpus():
    if not os.environ.get("MORROW_CORPUS"):
        pytest.skip("MORROW_CORPUS is not set")
    return Path(os.environ["MORROW_CORPUS"]) / "calendar"


@pytest.mark.parametrize(
    ("name", "kind"), [("403_rate_limit", Outage), ("409", Duplicate), ("410", Rejected), ("412", Stale)]
)
def test_public_error_bodies_are_understood(corpus, canned, name, kind):
    with pytest.raises(kind):
        canned((corpus / "google_calendar" / f"{name}.json").read_bytes(), int(name[:3])).events()


def test_every_public_event_is_read(corpus, canned):
    files = [file for file in corpus.glob("*/*.json") if not file.name[0].isdigit()]
    assert files
    for file in files:
        content = json.loads(file.read_bytes())
        for item in content if isinstance(content, list) else content.get("items", [content]):
            event = canned(json.dumps(item).encode()).get("abcde")
            assert (event.id, event.title) == (item["id"], item.get("summary", "")), file
            assert event.deleted == (item["status"] == "cancelled")
            assert event.all_day == ("date" in item.get("start", {}))
            if written := item.get("start", {}).get("dateTime"):
                assert event.start == datetime.fromisoformat(written)
