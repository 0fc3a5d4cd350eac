from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from agent.agenda.markers import Provenance
from agent.agenda.timers import MAX_GENERATIONS
from agent.clones.toolsets.calendar import TIMERS_A_RUN
from agent.core.errors import Outage
from agent.core.grant import OWNER
from agent.core.run import stable_key
from agent.sandbox import call, steps
from agent.sandbox.script import calls

QUIET = "notify: no\n"


def title_of(request):
    return request.prompt.partition("Task: ")[2].split("\n")[0]


def fired(world):
    return Counter(title_of(request) for request in world.claude.requests if not request.turn)


def play(world, **scripts):
    world.claude.script = lambda request: scripts.get(title_of(request), steps())(request)


def arm(world, title="Timer", description="", **span):
    """As the command line does."""
    provenance = Provenance(event=stable_key(title), trigger="timer", grant=OWNER)
    return world.services.timers.set(provenance, title, world.later(**span or {"minutes": 10}), description)


def state(world, timer):
    return world.services.timers.table.get(timer.key).state


def schedule(world, start, description="", parent="", **more):
    """What a clone is told when it sets a timer."""
    play(world, Parent=steps(call("schedule_task", title="Timer", start=start, description=description, **more)))
    world.task("Parent", QUIET + parent)
    world.tick()
    return world.claude.requests[-1].results[0]


def test_24_timers_from_every_path_fire_once_across_restarts_and_three_days(world):
    world.configure(verify={"private_hosts": ["127.0.0.1"]})
    world.sandbox.pages["/pages/bid"] = "Open"
    verify = f'verify: {world.sandbox.url}/pages/bid contains "Open"'
    given = [
        {"title": f"Clone {n}", "start": world.later(hours=8 * n + 5).isoformat(), "description": verify * (n % 2)}
        for n in range(8)
    ]
    topics = ["invoice", "lease", "visa", "parcel", "audit", "refund", "roof", "piano"]
    promises = {topic: steps(f"I will check the {topic} tomorrow.") for topic in topics}
    play(world, Parent=steps(calls(*(("schedule_task", each) for each in given))), **promises)
    for title in ("Parent", *topics):
        world.task(title, QUIET)
    for n in range(8):
        arm(world, f"Owner {n}", verify * (n % 2), hours=8 * n + 3)
    world.tick()
    assert len(world.services.timers.table.open()) == 24
    world.sandbox.pages["/pages/bid"] = "Closed"
    world.claude.requests.clear()
    for _ in range(6):
        world.skip(hours=12)
        world.restart()
        world.boot()
    timers = [run for run in world.runs() if run.trigger != "calendar"]
    assert Counter(run.outcome for run in timers) == {"done": 16, "skipped": 8}
    assert fired(world) == Counter(run.title for run in timers if run.outcome == "done")
    assert world.services.timers.table.open() == []
    world.tick(3)
    assert "".join(mail.text for mail in world.gmail.sent).count("skipped") == 8


@pytest.mark.parametrize(
    "start", ["2027-01-06T09:00", "2027-01-06 9:00", "2027-01-06T09：00:00.5", "2027-01-06t03:30z"]
)
def test_a_time_with_no_offset_is_the_owners(world, start):
    world.configure(owner={"timezone": "Asia/Kolkata"})
    assert schedule(world, start).startswith("Armed for 2027-01-06 09:00")
    assert [timer.start for timer in world.services.timers.table.open()] == [datetime(2027, 1, 6, 3, 30, tzinfo=UTC)]


@pytest.mark.parametrize(
    ("start", "more", "said"),
    [
        ("2027-01-04T09:00", {}, "is in the past"),
        ("2027-03-28T02:30", {}, "the clock change skips it"),
        ("2027-01-06T09:00", {"recurrence": "RRULE:FREQ=DAILY"}, "recurrence"),
        ("2027-01-06T09:00", {"description": "run: backup", "parent": "tools: calendar"}, "owner's own tasks"),
    ],
)
def test_a_timer_that_cannot_be_is_an_error_that_says_why(world, start, more, said):
    world.configure(owner={"timezone": "Europe/Berlin"}, commands={"backup": "true"})
    assert said in schedule(world, start, **more)
    assert len(world.calendar.events()) == 1


def test_a_narrow_clones_timer_gains_no_tool(world):
    schedule(world, world.later(minutes=2).isoformat(), "tools: calendar, mail, memory", parent="tools: calendar")
    world.tick()
    parent, timer = world.claude.requests[0], world.claude.requests[-1]
    assert (title_of(timer), timer.tools) == ("Timer", parent.tools)


def test_a_copy_of_morrows_event_has_the_least_grant(world):
    original = world.calendar.get(arm(world, hours=5).key)
    world.task("Copy", creator=world.sandbox.account, extendedProperties=original["extendedProperties"])
    world.tick()
    grant = world.run("Copy").grant
    assert (grant.tools, grant.commands, grant.exposed) == (frozenset(), False, True)


def test_a_timer_set_by_mail_answers_in_that_thread(world):
    timer = call("schedule_task", title="Timer", start=world.later(minutes=3).isoformat())
    play(world, **{"": steps(timer, "Set."), "Timer": steps("Time for tea.")})
    thread = world.gmail.get(world.gmail.deliver("Remind me")).thread_id
    world.tick(4)
    assert [(mail.text.strip(), mail.thread_id) for mail in world.gmail.sent] == [
        ("Set.", thread),
        ("Time for tea.", thread),
    ]


def test_a_reminder_that_sets_itself_again_stops_and_the_owner_is_told(world):
    def again(request):
        return "Done." if request.turn else call("schedule_task", title="Nag", start=world.later(minutes=1).isoformat())

    world.claude.script = again
    world.task("Nag", QUIET)
    world.tick(MAX_GENERATIONS + 5)
    assert fired(world) == {"Nag": 1 + MAX_GENERATIONS}
    assert ["stopped at the limit" in mail.text for mail in world.gmail.sent] == [True]


def test_a_run_sets_a_limited_number_of_timers(world):
    many = [{"title": f"T{n}", "start": "2027-01-06T09:00"} for n in range(TIMERS_A_RUN + 1)]
    world.claude.script = steps(calls(*(("schedule_task", each) for each in many)))
    world.task("Parent", QUIET)
    world.tick()
    assert len(world.services.timers.table.open()) == TIMERS_A_RUN
    assert len(world.claude.requests[-1].errors) == 1


def test_a_clone_can_move_a_timer_back_and_a_cancelled_one_is_not_called_armed(world):
    set_it = call("schedule_task", title="Timer", start="2027-01-06T09:00")
    starts = []

    def script(request):
        if request.turn in (0, 5):
            return set_it
        if request.turn == 6:
            return "Done."
        (event,) = [each for each in world.calendar.events() if each["summary"] == "Timer"]
        starts.append(world.services.calendar.get(event["id"]).start.hour)
        moves = ["2027-01-06T10:00", "2027-01-06T11:00", "2027-01-06T10:00", "cancel"]
        return call("change_task", id=event["id"], start=moves[request.turn - 1])

    world.claude.script = script
    world.task("Parent", QUIET)
    world.tick()
    assert starts == [1, 2, 3, 2]
    assert world.claude.requests[-1].errors[0].startswith("Not armed")
    assert world.services.timers.table.open() == []


def test_a_deleted_timer_is_cancelled_once_and_stays_deleted(world):
    timer = arm(world)
    world.calendar.delete(timer.key, bare=True)
    assert world.services.timer_audit.reconcile() == [(timer.key, "deleted: cancelled")]
    world.tick(100)
    assert (world.outcomes(), world.calendar.events(), fired(world)) == (["cancelled"], [], {})


@pytest.mark.parametrize("minutes", [2, 12])
def test_a_moved_timer_is_followed(world, minutes):
    timer, start = arm(world), world.later(minutes=minutes)
    world.calendar.edit(timer.key, start=start)
    world.tick(minutes)
    assert [(run.due, run.outcome) for run in world.runs()] == [(start, "done")]
    assert state(world, timer) == "fired"


@pytest.mark.parametrize("ticks_before", [0, 2])
def test_a_timer_that_gains_a_recurrence_fires_once_and_the_owner_hears_why(world, ticks_before):
    timer = arm(world, minutes=1)
    world.tick(ticks_before)
    world.calendar.edit(timer.key, recurrence="FREQ=DAILY")
    for _ in range(3):
        world.tick(4)
        world.skip(days=1)
    assert (fired(world), state(world, timer)) == ({"Timer": 1}, "fired")
    assert ["fires once" in mail.text for mail in world.gmail.sent] == [True]


def test_deleting_the_first_instance_of_such_a_timer_cancels_it(world):
    timer = arm(world, minutes=1)
    world.calendar.edit(timer.key, recurrence="FREQ=DAILY")
    world.calendar.delete(f"{timer.key}_{timer.start:%Y%m%dT%H%M%SZ}")
    world.tick(4)
    assert (world.outcomes(), state(world, timer)) == (["cancelled"], "cancelled")


def test_a_timer_that_never_arrived_is_created_and_fires_even_after_its_time(world):
    fault = world.sandbox.fail("calendar.events.insert", 503)
    with pytest.raises(Outage):
        arm(world)
    fault.clear()
    world.stopped = {"audit"}
    world.skip(hours=3)
    world.tick(2)
    assert fired(world) == {"Timer": 1}


def test_a_timer_that_vanished_is_reported(world):
    world.calendar.purge(arm(world, days=2).key)
    world.skip(hours=1)
    world.tick(4)
    assert world.outcomes() == ["failed"]
    assert ["vanished" in mail.text for mail in world.gmail.sent] == [True]


def test_timers_outlive_a_wipe(world):
    timer = arm(world)
    world.wipe()
    world.tick()
    assert state(world, timer) == "armed"
    world.now += timedelta(minutes=10)
    world.tick(2)
    assert fired(world) == {"Timer": 1}
