import pytest


def test_a_timer_fires_once_and_mails_its_answer(world, morrow):
    assert "Armed for 2027-01-05 10:02" in morrow("timer", "add", "Stretch", "--at", "2m").out
    world.tick(5)
    assert [(run.trigger, run.outcome) for run in world.runs()] == [("timer", "done")]
    assert [mail.subject for mail in world.gmail.sent] == ["Stretch"]
    assert morrow("timer", "list", "--json").json == []


def test_the_list_follows_the_calendar_and_the_audit_names_differences(world, morrow):
    moved, deleted, kept = (morrow("timer", "add", name, "--at", "3h", "--json").json["id"] for name in "ABC")
    world.calendar.delete(deleted)
    assert morrow("timer", "audit", "--json").json == [
        {"id": deleted, "title": "B", "difference": "deleted: cancelled"}
    ]
    world.calendar.edit(moved, title="A2", start=world.later(hours=5))
    assert [(each["id"], each["title"], each["start"]) for each in morrow("timer", "list", "--json").json] == [
        (kept, "C", "2027-01-05T13:00:00+08:00"),
        (moved, "A2", "2027-01-05T15:00:00+08:00"),
    ]
    assert "agree" in morrow("timer", "audit").out


def test_a_cancelled_timer_never_fires_and_an_owners_event_is_not_a_timer(world, morrow):
    timer = morrow("timer", "add", "Stretch", "--at", "2m", "--json").json["id"]
    own = world.calendar.add("Mine", world.later(hours=1))["id"]
    assert morrow("timer", "cancel", timer[:8]).code == 0
    assert morrow("timer", "cancel", own).code == 1
    world.tick(4)
    assert world.outcomes() == ["cancelled"] and [event["id"] for event in world.calendar.events()] == [own]


def test_a_condition_is_tried_at_once(world, morrow):
    words = ("timer", "add", "Bid", "--at", "1h", "--verify", f'{world.sandbox.url}/nothing?a=1&b=2 contains "Open"')
    assert "private_hosts" in morrow(*words).err and world.calendar.events() == []
    world.configure(verify={"private_hosts": ["127.0.0.1"]})
    said = morrow(*words)
    assert "Armed" in said.out and "Its condition" in said.out and "404" in said.out


def test_a_timer_set_in_an_outage_is_not_called_armed_and_arrives_later(world, morrow):
    fault = world.sandbox.fail("calendar", 429, retry_after=100)
    said = morrow("timer", "add", "Stretch", "--at", "1h")
    assert said.code == 1 and "not armed yet" in said.err
    fault.clear()
    world.tick(2)
    assert [event["summary"] for event in world.calendar.events()] == ["Stretch"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--at", "2027-01-04T09:00"), "in the past"),
        (("--at", "2027-03-28T02:30"), "skips"),
        (("--at", "1h", "-d", "late: whenever"), "late"),
    ],
)
def test_a_bad_timer_is_refused_with_the_cause(world, morrow, words, cause):
    world.configure(owner={"timezone": "Europe/Berlin"})
    assert cause in morrow("timer", "add", "Stretch", *words).err
    assert world.calendar.events() == []


def test_memories_are_added_found_corrected_and_forgotten(world, morrow):
    ride = morrow("memory", "add", "主人每周六早上在上海骑行", "--json").json["id"]
    tea = morrow("memory", "add", "Likes", "tea", "--json").json["id"]
    morrow("memory", "add", "Likes coffee", "--replaces", tea)
    assert [each["id"] for each in morrow("memory", "search", "骑行", "--json").json] == [ride]
    assert "上海" in morrow("memory", "forget", ride).out
    assert "no memory" in morrow("memory", "forget", ride).err
    assert "timer add" in morrow("memory", "add", "Remind me to call Bo tomorrow").err
    assert morrow("memory", "list").out.splitlines()[1:] == ["3   2027-01-05  command line  Likes coffee"]
