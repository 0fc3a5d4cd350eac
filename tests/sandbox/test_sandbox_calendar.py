from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent.sandbox import Sandbox

CALENDAR = Sandbox.calendar_id
NINE = datetime(2027, 1, 5, 9, tzinfo=UTC)
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
SLOT = {"start": {"dateTime": "2027-01-05T17:00:00+08:00"}, "end": {"dateTime": "2027-01-05T17:05:00+08:00"}}


@pytest.fixture
def events(connect):
    return connect("calendar", "v3").events()


def pages(events, **query):
    query = {key: value.isoformat() if isinstance(value, datetime) else value for key, value in query.items()}
    request = events.list(calendarId=CALENDAR, **query)
    while request:
        page = request.execute()
        yield page["items"]
        request = events.list_next(request, page)


def listed(events, **query):
    return [event for page in pages(events, **query) for event in page]


def titles(events, **query):
    return [event.get("summary") for event in listed(events, **query)]


def test_an_inserted_event_is_the_accounts_and_comes_back_in_the_calendars_zone(sandbox, events):
    event = events.insert(calendarId=CALENDAR, body=SLOT | {"creator": {"email": sandbox.owner}}).execute()
    assert event["creator"] == {"email": sandbox.account}
    assert event["organizer"] == {"email": CALENDAR, "self": True}
    assert event["start"] == {"dateTime": "2027-01-05T09:00:00Z"}
    assert sandbox.calendar.events() == [event]


@pytest.mark.parametrize(
    "error",
    [
        {"id": "wxyz1"},
        {"id": "abc"},
        {"start": {"dateTime": "2027-01-05T09:00:00"}},
        {"start": {"date": "2027-01-05"}},
        {"end": {"dateTime": "2027-01-04T09:00:00Z"}},
        {"end": None},
        {"colorId": "12"},
        {"recurrence": ["RRULE:FREQ=DAILY"]},
        {"start": SLOT["start"] | {"timeZone": "UTC"}, "recurrence": ["RRULE:FREQ=SOMETIMES"]},
        {"extendedProperties": {"private": {f"k{n}": "v" for n in range(301)}}},
        {"extendedProperties": {"private": {f"k{n}": "v" * 1024 for n in range(32)}}},
    ],
)
def test_a_bad_event_is_refused(sandbox, events, refusal, error):
    assert refusal(events.insert(calendarId=CALENDAR, body=SLOT | error)) == 400
    assert sandbox.calendar.events() == []


def test_a_deleted_event_leaves_a_tombstone_until_it_is_purged(sandbox, events, refusal):
    insert = events.insert(calendarId=CALENDAR, body=SLOT | {"id": "abcde"})
    insert.execute()
    events.delete(calendarId=CALENDAR, eventId="abcde").execute()
    assert events.get(calendarId=CALENDAR, eventId="abcde").execute()["status"] == "cancelled"
    assert (refusal(insert), refusal(events.delete(calendarId=CALENDAR, eventId="abcde"))) == (409, 410)
    assert (len(listed(events)), len(listed(events, showDeleted=True))) == (0, 1)
    sandbox.calendar.delete("abcde", bare=True)
    assert listed(events, showDeleted=True) == [{"id": "abcde", "status": "cancelled"}]
    sandbox.calendar.purge("abcde")
    assert refusal(events.get(calendarId=CALENDAR, eventId="abcde")) == 404
    assert insert.execute()["status"] == "confirmed"


def test_list_is_an_overlap_query_with_exclusive_bounds(sandbox, events):
    sandbox.calendar.add("ended", NINE - 5 * MINUTE)
    sandbox.calendar.add("running", NINE - 4 * MINUTE)
    sandbox.calendar.add("holiday", NINE - 9 * DAY, minutes=14 * 24 * 60, all_day=True)
    sandbox.calendar.add("next", NINE + MINUTE)
    sandbox.calendar.add("focus", NINE, eventType="focusTime")
    assert titles(events, timeMin=NINE, timeMax=NINE + MINUTE) == ["holiday", "running", "focus"]
    assert titles(events, timeMin=NINE, timeMax=NINE + MINUTE, eventTypes="default") == ["holiday", "running"]


@pytest.mark.parametrize(
    "query",
    [
        {"timeMin": "2027-01-05T09:00:00"},
        {"timeMin": NINE.isoformat(), "timeMax": NINE.isoformat()},
        {"orderBy": "startTime"},
        {"pageToken": "nonsense"},
        {"privateExtendedProperty": ["a=1", "b=2"]},
    ],
)
def test_a_bad_list_is_refused(events, refusal, query):
    assert refusal(events.list(calendarId=CALENDAR, **query)) == 400


def test_short_and_empty_pages_still_give_every_event_once(sandbox, events):
    ids = [sandbox.calendar.add("task", NINE + n // 3 * MINUTE)["id"] for n in range(260)]
    assert [len(page) for page in pages(events)] == [250, 10]
    sandbox.calendar.page_size, sandbox.calendar.empty_pages = 100, True
    assert [len(page) for page in pages(events, maxResults=2500)] == [0, 100, 0, 100, 0, 60]
    for order in ("startTime", "updated"):
        assert sorted(event["id"] for event in listed(events, singleEvents=True, orderBy=order)) == sorted(ids)


def test_fields_leaves_out_what_was_not_asked_for(sandbox, events):
    sandbox.calendar.add("first", NINE)
    sandbox.calendar.add("second", NINE + MINUTE)
    page = events.list(calendarId=CALENDAR, maxResults=1, fields="items(creator/email,summary),timeZone").execute()
    assert page == {"timeZone": "UTC", "items": [{"summary": "first", "creator": {"email": sandbox.owner}}]}


def test_properties_merge_by_key_and_are_cut_silently(sandbox, events):
    id = sandbox.calendar.add("task", NINE, extendedProperties={"private": {"kept": "1", "gone": "1"}})["id"]
    patch = {"extendedProperties": {"private": {"k" * 45: "x", "long": "v" * 1025, "gone": None}}}
    event = events.patch(calendarId=CALENDAR, eventId=id, body=patch).execute()
    assert event["extendedProperties"] == {"private": {"kept": "1", "long": "v" * 1024}}
    assert titles(events, privateExtendedProperty="kept=1") == ["task"]
    assert titles(events, privateExtendedProperty="gone=1") == []


def test_a_stale_etag_changes_nothing(sandbox, events, refusal):
    event = sandbox.calendar.add("task", NINE)
    patch = events.patch(calendarId=CALENDAR, eventId=event["id"], body={"location": "done"})
    patch.headers["If-Match"] = event["etag"]
    edited = sandbox.calendar.edit(event["id"], title="edited")
    assert refusal(patch) == 412
    assert sandbox.calendar.get(event["id"]) == edited
    patch.headers["If-Match"] = edited["etag"]
    assert patch.execute()["location"] == "done"


def test_updated_min_finds_edits_and_deletions(sandbox, events):
    ids = [sandbox.calendar.add(title, NINE + n * DAY)["id"] for n, title in enumerate(("same", "moved", "deleted"))]
    sandbox.clock = lambda: NINE + 2 * MINUTE
    sandbox.calendar.edit(ids[1], start=NINE - DAY)
    sandbox.calendar.delete(ids[2])
    assert titles(events, updatedMin=NINE + MINUTE) == ["moved", "deleted"]


def test_a_series_keeps_its_wall_clock_time_across_a_clock_change(sandbox, events):
    start = datetime(2027, 3, 27, 9, tzinfo=ZoneInfo("Europe/Berlin"))
    rules = ["RRULE:FREQ=DAILY;UNTIL=20270331", "EXDATE;TZID=Europe/Berlin:20270329T090000"]
    id = sandbox.calendar.add("daily", start, recurrence=rules)["id"]
    found = [event["id"].removeprefix(id) for event in listed(events, singleEvents=True)]
    assert found == ["_20270327T080000Z", "_20270328T070000Z", "_20270330T070000Z"]
    assert [event["id"] for event in listed(events)] == [id]


def test_instances_are_moved_deleted_and_patched_one_by_one(sandbox, events, refusal):
    id = sandbox.calendar.add("daily", NINE, recurrence="FREQ=DAILY")["id"]
    window = {"singleEvents": True, "timeMin": NINE, "timeMax": NINE + 4 * DAY}
    first, second, third, fourth = (event["id"] for event in listed(events, **window))
    moved = sandbox.calendar.edit(first, start=NINE + 3 * DAY + MINUTE)
    sandbox.calendar.delete(second)
    events.patch(calendarId=CALENDAR, eventId=third, body={"colorId": "2"}).execute()
    assert moved["originalStartTime"]["dateTime"] == "2027-01-05T09:00:00Z"
    found = [(event["id"], event.get("colorId")) for event in listed(events, **window)]
    assert found == [(third, "2"), (fourth, None), (first, None)]
    assert refusal(events.get(calendarId=CALENDAR, eventId=f"{id}_20270105T100000Z")) == 404
    sandbox.calendar.delete(id)
    assert listed(events, **window) == []
    assert events.get(calendarId=CALENDAR, eventId=fourth).execute()["status"] == "cancelled"


def test_an_all_day_series_has_dates_only(sandbox, events):
    id = sandbox.calendar.add("bins", NINE, all_day=True, recurrence="FREQ=WEEKLY;COUNT=2")["id"]
    second = events.get(calendarId=CALENDAR, eventId=f"{id}_20270112").execute()
    assert (second["start"], second["end"]) == ({"date": "2027-01-12"}, {"date": "2027-01-13"})


def test_someone_elses_calendar_is_read_only_and_an_unknown_one_is_not_found(sandbox, events, refusal):
    sandbox.calendar.add("dentist", NINE, calendar_id=sandbox.owner)
    assert len(events.list(calendarId=sandbox.owner).execute()["items"]) == 1
    assert refusal(events.insert(calendarId=sandbox.owner, body=SLOT)) == 403
    assert refusal(events.list(calendarId="nobody@example.com")) == 404


def test_a_new_calendar_can_be_shared_and_listed(sandbox, connect):
    service = connect("calendar", "v3")
    id = service.calendars().insert(body={"summary": "New", "timeZone": "Asia/Shanghai"}).execute()["id"]
    service.acl().insert(calendarId=id, body={"role": "writer", "scope": {"type": "user", "value": "a@b.c"}}).execute()
    assert [rule["id"] for rule in service.acl().list(calendarId=id).execute()["items"]] == ["user:a@b.c"]
    assert service.calendars().get(calendarId=id).execute()["timeZone"] == "Asia/Shanghai"
    assert id in [entry["id"] for entry in service.calendarList().list().execute()["items"]]
