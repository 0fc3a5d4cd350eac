"""What every calendar does."""

from datetime import timedelta

import pytest

from agent.core.errors import Duplicate, Stale
from tests.support.world import START

ID, OTHER = "a" * 32, "b" * 32
END, HOUR, DAY = START + timedelta(minutes=5), timedelta(hours=1), timedelta(days=1)
AWKWARD = '骑行, a; b: "c" C:\\new\\Notes <b> 😀\nsecond line ' + "long " * 40 + "end"


def starts(events):
    return [(event.title, event.start) for event in events]


def test_an_event_reads_back_as_it_was_written_and_is_morrows(calendar):
    properties = {"morrow_grant": '{"a":"b,c;d\\n"}', "morrow_kind": "timer"}
    made = calendar.insert(ID, "Ride; 骑行, now", AWKWARD, START, END, properties)
    assert [made] == [calendar.get(ID)] == calendar.events(START, END)
    assert (made.id, made.title, made.description, made.start, made.end) == (ID, "Ride; 骑行, now", AWKWARD, START, END)
    assert calendar.patch(ID, location="done").description == AWKWARD
    assert (made.author, made.properties, made.deleted, made.recurs) == ("morrow", properties, False, False)


def test_the_calendar_says_who_wrote_an_event(calendar, phone):
    own = phone.add("Mine", START)
    invitation = phone.add("Win", START, organizer="mailto:eve@example.org")
    assert [(each.author, each.organized_here) for each in map(calendar.get, (own, invitation))] == [
        ("owner", True),
        ("outsider", False),
    ]


def test_a_listing_holds_what_overlaps_its_span_in_order(calendar, phone):
    for title, start in (("Later", START + HOUR), ("Now", START), ("Tomorrow", START + DAY), ("Over", START - HOUR)):
        phone.add(title, start)
    assert starts(calendar.events(START + timedelta(minutes=1), START + DAY)) == [
        ("Now", START),
        ("Later", START + HOUR),
    ]
    assert calendar.events(END, END) == []


def test_an_id_is_used_once_even_after_the_owner_deletes_the_event(calendar, phone):
    calendar.insert(ID, "Task", "", START, END, {"morrow_plan": "today"})
    with pytest.raises(Duplicate):
        calendar.insert(ID, "Again", "", START, END, {})
    phone.delete(ID)
    with pytest.raises(Duplicate):
        calendar.insert(ID, "Task", "", START, END, {})
    assert calendar.get(ID).deleted
    assert phone.events() == calendar.events() == []
    assert [event.id for event in calendar.events(having=("morrow_plan", "today"), deleted=True)] == [ID]


def test_deleting_twice_or_what_never_was_is_no_error(calendar, phone):
    uid = phone.add("Task", START)
    for event_id in (uid, uid, OTHER):
        calendar.delete(event_id)
    assert phone.events() == []
    assert [calendar.get(each) for each in (OTHER, "", "..", "../x")] == [None] * 4


def test_a_patch_changes_only_what_it_names(calendar):
    made = calendar.insert(ID, "Task", "Do it", START, END, {"morrow_grant": "g"})
    calendar.insert(OTHER, "Other", "", START, END, {"morrow_stamp": "other"})
    changes = {"outcome": "done", "location": "done: a, b", "properties": {"morrow_stamp": "s"}}
    event = calendar.patch(ID, etag=made.etag, span=(START + DAY, END + DAY), **changes)
    assert (event.start, event.end, event.location) == (START + DAY, END + DAY, "done: a, b")
    assert (event.title, event.description, event.properties) == (
        "Task",
        "Do it",
        {"morrow_grant": "g", "morrow_stamp": "s"},
    )
    assert calendar.events(having=("morrow_stamp", "s")) == [event]
    event = calendar.patch(ID, title="New", description="")
    assert (event.title, event.description, event.start) == ("New", "", START + DAY)


def test_a_patch_after_the_owners_edit_is_stale(calendar, phone):
    event = calendar.get(phone.add("Task", START))
    phone.edit(event.id, location="Room 4")
    with pytest.raises(Stale):
        calendar.patch(event.id, etag=event.etag, location="done")
    assert calendar.get(event.id).location == "Room 4"


def test_a_series_has_its_moved_instance_at_the_new_time_and_not_its_deleted_one(calendar, phone):
    uid = phone.add("Daily", START, rrule="FREQ=DAILY")
    phone.move_instance(uid, START + DAY, START + 9 * DAY + HOUR)
    phone.delete_instance(uid, START + 2 * DAY)
    assert [each.start for each in calendar.events(START, START + 4 * DAY)] == [START, START + 3 * DAY]
    (moved,) = calendar.events(START + 9 * DAY + HOUR, START + 10 * DAY)
    assert (moved.series_id, moved.original_start, moved.recurs, moved.author) == (uid, START + DAY, False, "owner")
    assert moved == calendar.get(moved.id) == calendar.instance(uid, START + DAY)
    assert calendar.instance(uid, START + 2 * DAY).deleted
    assert (calendar.get(uid).recurs, calendar.get(uid).start) == (True, START)


def test_one_instance_is_stamped_moved_or_deleted_and_the_others_stay(calendar, phone):
    phone.add("Daily", START, "Do it", rrule="FREQ=DAILY;COUNT=4")
    first, second, third, _ = calendar.events(START, START + 9 * DAY)
    calendar.patch(first.id, location="done", properties={"morrow_stamp": "s"})
    calendar.patch(second.id, span=(second.start + HOUR, second.end + HOUR))
    calendar.patch(third.id, location="done")
    calendar.delete(third.id)
    assert [
        (e.start, e.location, dict(e.properties), e.description) for e in calendar.events(START, START + 9 * DAY)
    ] == [
        (START, "done", {"morrow_stamp": "s"}, "Do it"),
        (START + DAY + HOUR, "", {}, "Do it"),
        (START + 3 * DAY, "", {}, "Do it"),
    ]
