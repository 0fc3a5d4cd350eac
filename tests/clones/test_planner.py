import re
from datetime import UTC, date, datetime, time, timedelta

import pytest

from agent.agenda.slots import slots_of
from agent.agenda.writer import EventWriter
from agent.core.clock import at
from agent.core.errors import InputError
from agent.knowledge.layout import GOALS
from agent.sandbox import call, steps
from tests.support.world import Crash

TODAY, TOMORROW = date(2027, 1, 5), date(2027, 1, 6)


def slots(*starts):
    return [{"start": start, "title": f"Task at {start}"} for start in starts]


SIX = slots(*(f"{hour}:00" for hour in range(11, 17)))


def plans(world, tasks=SIX, others=None):
    planner = steps(call("plan_tasks", tasks=tasks), "Because the goals say so.")
    world.claude.script = lambda request: (planner if "plan_tasks" in request.tools else others or steps())(request)


def plan_now(world, day=None):
    run = world.services.plans.request(day)
    world.drain()
    return world.services.ledger.get(run.id)


def go_to(world, day, when):
    """The next tick falls at this time."""
    world.now = at(day, time.fromisoformat(when), world.settings.zone) - world.settings.tick


def titles(world):
    return [event["summary"] for event in world.calendar.events()]


def outcomes(world):
    return {run.id: run.outcome for run in world.runs("plan:")}


def flag(world, day=TODAY):
    return world.services.flags.value(f"chain:{day}")


@pytest.fixture
def planning(world):
    """Planning is on, and an empty day is enough for the chain check."""
    plans(world)
    return world.configure(plan={"enabled": True, "min_events": 0})


def test_an_empty_day_is_backfilled_and_tomorrow_is_planned(world):
    plans(world.configure(plan={"enabled": True}))
    world.tick(2)
    assert flag(world) == "backfilled"
    go_to(world, TODAY, "20:44")
    world.tick()
    assert len(titles(world)) == 6
    world.tick(3)
    assert outcomes(world) == {"plan:2027-01-05:backfill": "done", "plan:2027-01-06": "done"}
    assert len(titles(world)) == 12
    assert not any(event["reminders"]["useDefault"] for event in world.calendar.events())
    assert "Because the goals say so." in (world.home / "vault/days/2027-01-06.md").read_text()


def test_one_call_fills_all_228_slots(planning):
    plans(planning, slots(*slots_of(TOMORROW, planning.settings)))
    assert plan_now(planning).outcome == "done"
    assert len(titles(planning)) == planning.sandbox.count("calendar.events.insert") == 228
    assert planning.sandbox.count("calendar") < 228 + 20  # no call for each slot but its insert


def test_good_slots_are_kept_and_the_others_are_named(planning):
    planning.calendar.add("The owner's", at(TODAY, time(12), planning.settings.zone))
    bad = [{"start": "13:00", "title": "Shell", "description": "run: backup"}, {"start": "14:00"}, "15:00"]
    plans(planning, [*slots("11:00", "09:00", "11:02", "23:00", "12:00", "noon"), *bad])
    plan_now(planning, TODAY)
    head, *problems = planning.claude.requests[-1].results[0].split("\n")
    assert head == "Kept 1 of 9."
    reasons = ["past", "not a slot", "not a slot", "taken", "not a time", "owner's own", "title", "task 9"]
    assert [reason in line for reason, line in zip(reasons, problems, strict=True)] == [True] * 8


def test_a_strangers_invitation_takes_no_slot(planning):
    stranger = {"creator": "x@example.org", "organizer": "x@example.org"}
    planning.calendar.add("All week", planning.later(hours=5), minutes=7 * 1440, **stranger)
    assert plan_now(planning).result.startswith("6 tasks planned.")


@pytest.mark.parametrize("forgotten_by", ["nobody", "Redis", "Google"])
def test_planning_again_adds_no_duplicate_and_brings_nothing_back(planning, forgotten_by):
    plan_now(planning)
    deleted, moved, *_ = planning.calendar.events()
    planning.calendar.delete(deleted["id"], bare=True)
    planning.calendar.edit(moved["id"], start=planning.later(days=3))
    if forgotten_by == "Redis":
        planning.wipe()
    if forgotten_by == "Google":
        planning.calendar.purge(deleted["id"])
    before = planning.calendar.events()
    assert plan_now(planning).outcome == "done"
    assert planning.calendar.events() == before


def test_a_plan_resumes_after_a_crash_in_the_middle(planning, monkeypatch):
    create = EventWriter.create

    def die_at_the_third(*arguments):
        event = create(*arguments)
        if len(titles(planning)) == 3:
            raise Crash
        return event

    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(EventWriter, "create", die_at_the_third)
        plan_now(planning)
    planning.restart()
    planning.tick()
    assert titles(planning) == [task["title"] for task in SIX]
    assert planning.runs("plan:")[0].result.startswith("6 tasks planned.")
    assert [request.turn for request in planning.claude.requests] == [0, 1]


def test_a_plan_that_the_calendar_refuses_is_not_done(planning):
    planning.sandbox.fail("calendar.events.insert", 403, "requiredAccessLevel")
    run = plan_now(planning)
    assert (run.outcome, "requiredAccessLevel" in run.error) == ("failed", True)


def test_a_plan_whose_events_cannot_be_read_back_is_not_done(planning):
    planning.sandbox.before(
        "claude.messages", lambda: planning.calendar.purge(planning.calendar.events()[0]["id"]), skip=1
    )
    assert plan_now(planning).outcome == "failed"


def test_a_past_date_is_never_planned(planning):
    with pytest.raises(InputError, match="cannot be planned"):
        planning.services.plans.request(date(2027, 1, 4))


def test_a_preview_shows_the_whole_plan_and_writes_nothing(planning):
    plans(planning, slots(*slots_of(TOMORROW, planning.settings), "11:00"))
    planning.services.plans.request_preview()
    planning.tick(4)
    (run,) = planning.runs()
    assert (run.settled, run.result.count("Task at")) == (True, 228)
    assert (titles(planning), planning.log(), planning.gmail.sent) == ([], "", [])


def test_with_no_goals_the_model_is_still_asked_and_the_owner_is_told_where_to_write(planning):
    plan_now(planning)
    planning.tick(3)
    assert "no goals" in planning.claude.requests[0].prompt
    assert GOALS in planning.gmail.sent[0].text


def test_the_planner_reads_goals_outcomes_edits_and_appointments(planning):
    world = planning.configure(google={"read_calendars": ["owner@example.com", "unshared@example.com"]})
    world.services.vault.append(GOALS, "Learn the cello", key="goal", exposed=False)
    world.calendar.add("Dentist", world.later(days=1), calendar_id="owner@example.com")
    world.task("Overslept", "late: 1m")
    world.task("Misspelt", "model: huge")
    plan_now(world)
    world.calendar.delete(world.calendar.events()[-1]["id"])
    world.skip(minutes=5)
    world.tick()
    plan_now(world)
    prompt = world.claude.requests[-1].prompt
    wanted = ("Learn the cello", "Dentist", "missed: Overslept", "refused: Misspelt", "deleted: Task at 16:00")
    assert [words for words in wanted if words not in prompt] == []


def test_the_first_pass_never_sees_outside_text(planning):
    world = planning.configure(
        google={"read_calendars": ["owner@example.com"]},
        verify={"private_hosts": ["127.0.0.1"]},
        commands={"fetch": "echo POISON"},
    )
    stranger = {"creator": "x@example.org", "organizer": "x@example.org"}
    world.sandbox.pages["/pages/news"] = "POISON"
    world.task("Read the news", f"verify: {world.sandbox.url}/pages/news")
    world.task("Fetch", "run: fetch")
    world.task("POISON due", **stranger)
    world.calendar.add("POISON invitation", world.later(days=1), **stranger)
    world.calendar.add("POISON meeting", world.later(days=1), calendar_id="owner@example.com", **stranger)
    world.gmail.deliver("POISON", subject="POISON", sender="x@example.org")
    timers = [call("schedule_task", title="POISON", start=start) for start in ("2027-01-06T09:00", "2027-01-05T10:02")]
    reader = steps(*timers, call("remember", text="POISON plan preferences"), "POISON")
    plans(world, others=lambda request: reader(request) if "Read the news" in request.prompt else "POISON")
    world.tick(3)
    plan_now(world)
    seen = [request.text for request in world.claude.requests if "declare_short_day" in request.tools][-1]
    assert ("Read the news" in seen, seen.count("(busy)"), "POISON" in seen) == (True, 2, False)


def test_down_across_the_planning_minute_makes_one_plan(planning):
    planning.now = at(TODAY, time(20, 45, 21), planning.settings.zone)
    planning.boot()
    planning.tick(3)
    planning.wipe()
    planning.tick(2)
    assert (len(planning.claude.requests), len(titles(planning))) == (2, 6)


def test_down_all_evening_the_day_is_planned_before_its_first_slot(planning):
    go_to(planning, TOMORROW, "00:30")
    planning.tick(2)
    assert outcomes(planning) == {"plan:2027-01-06": "done"}


def test_there_is_no_green_plan_until_the_model_returns(planning):
    fault = planning.sandbox.fail("claude.messages", 503)
    go_to(planning, TODAY, "20:45")
    planning.tick(4)
    assert outcomes(planning) == {"plan:2027-01-06": None}
    fault.clear()
    go_to(planning, TOMORROW, "03:00")
    planning.tick(2)
    assert (outcomes(planning), flag(planning, TOMORROW)) == ({"plan:2027-01-06": "done"}, "ok")


def test_requests_that_failed_by_day_do_not_use_up_the_evening(planning):
    planning.claude.script = steps(call("give_up", reason="No."))
    assert [plan_now(planning).outcome for _ in range(4)] == ["failed"] * 4
    plans(planning)
    go_to(planning, TODAY, "20:45")
    planning.tick()
    assert len(titles(planning)) == 6


def test_the_check_counts_what_the_owner_moved_or_deleted(planning):
    plan_now(planning.configure(plan={"min_events": 6}))
    first, second, *_ = planning.calendar.events()
    planning.calendar.delete(first["id"], bare=True)
    planning.calendar.edit(second["id"], start=planning.later(days=9))
    go_to(planning, TOMORROW, "02:00")
    planning.tick()
    assert (flag(planning, TOMORROW), list(outcomes(planning))) == ("ok", ["plan:2027-01-06"])


def test_a_check_that_cannot_count_backfills_without_duplicates(planning):
    plan_now(planning, TODAY)
    planning.sandbox.fail("calendar.events.list", 503, times=3)
    planning.handle("chain")
    planning.tick(2)
    assert (flag(planning), len(titles(planning))) == ("backfilled", 6)


def test_a_failed_backfill_only_holds_off_the_next_for_half_an_hour(planning):
    planning.configure(plan={"min_events": 5}).claude.script = steps(call("give_up", reason="No."))
    planning.tick(3)
    assert (flag(planning), planning.outcomes("plan:")) == ("failed", ["failed"])
    plans(planning)
    planning.skip(minutes=28)
    planning.tick(2)
    assert (flag(planning), planning.outcomes("plan:")) == ("backfilled", ["failed", "done"])


def test_a_damaged_flag_counts_as_absent(planning):
    planning.configure(plan={"min_events": 5}).redis.client.set(f"morrow:flag:chain:{TODAY}", '{"value": "o')
    planning.tick(2)
    assert flag(planning) == "backfilled"


@pytest.mark.parametrize(
    ("eve", "hours", "kept"), [(date(2027, 3, 27), (19, 18), 2), (date(2027, 10, 30), (18, 19), 3)]
)
def test_the_plan_stays_at_2045_across_berlins_clock_changes(planning, eve, hours, kept):
    world = planning.configure(owner={"timezone": "Europe/Berlin"})
    plans(world, slots("02:30", "03:00", "09:00"))
    due = [datetime.combine(eve + timedelta(days=n), time(hour, 45), UTC) for n, hour in enumerate(hours)]
    for moment in due:
        world.now = moment - 2 * world.settings.tick
        world.tick(3)
    assert [run.opened for run in world.runs("plan:")] == due
    assert len(world.outcomes("task:")) == kept


def test_a_plan_that_is_asked_for_is_made_even_with_nightly_planning_off(world):
    world.services.plans.request()
    world.drain()
    assert world.outcomes("plan:") == ["done"]


def test_a_planner_can_read_on_when_its_list_of_bad_slots_is_cut(planning):
    bad = slots(*(f"{hour}:{minute:02}" for hour in range(11, 20) for minute in range(60) if minute % 5))

    def planner(request):
        if request.turn == 1:
            return call("read_more", result=re.search(r"result='(.*?)'", request.results[0])[1], page=2)
        return "Done." if request.turn else call("plan_tasks", tasks=SIX + bad[:400])

    planning.claude.script = planner
    assert plan_now(planning).outcome == "done"
    first, second = (request.results[0] for request in planning.claude.requests[1:])
    assert ("15:01: " in first, "15:01: " in second) == (False, True)
