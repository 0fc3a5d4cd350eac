"""The owner changes tasks through Morrow, on every kind of calendar."""

from datetime import timedelta

import pytest

from agent.agenda.markers import Provenance
from agent.agenda.task import read_task
from agent.core.errors import InputError
from agent.core.grant import OWNER, PLANNER

TIMER = "c" * 32


def test_an_added_task_runs_once_as_the_owners_even_after_a_double_click(world):
    for _ in range(2):
        world.services.owner_tasks.add("Report", world.later(minutes=1), 5, "Is <b>x</b> & y bold?", id="form-1")
    world.tick(3)
    assert [(run.trigger, run.grant, run.outcome) for run in world.runs()] == [("calendar", OWNER, "done")]
    task = read_task(world.services.calendar.get(world.run("Report").event_id), world.settings)
    assert (task.body, task.notify) == ("Is <b>x</b> & y bold?", True)


def test_an_added_task_that_is_made_recurring_repeats(world, phone):
    event = world.services.owner_tasks.add("Daily", world.later(minutes=1), 5, "notify: no")
    phone.edit(event.id, rrule="FREQ=DAILY")
    world.tick(2)
    world.skip(days=1, minutes=-1)
    world.tick()
    assert [(run.grant, run.outcome) for run in world.runs()] == [(OWNER, "done")] * 2


def test_an_edit_moves_and_rewords_a_timer_and_does_not_widen_its_grant(world):
    world.configure(commands={"backup": "true"})
    services, narrow = world.services, PLANNER.narrowed(["vault"]).after_outside_text()
    services.timers.set(Provenance(event=TIMER, trigger="timer", grant=narrow), "Old", world.later(hours=1), "")
    with pytest.raises(InputError, match="run: is allowed only"):
        services.owner_tasks.edit(TIMER, "", "New", "run: backup", world.later(minutes=1), 5)
    services.owner_tasks.edit(TIMER, "", "New", "tools: vault, mail", world.later(minutes=1), 5)
    assert [(timer.title, timer.start) for timer in services.timers.table.open()] == [("New", world.later(minutes=1))]
    world.tick(2)
    assert [(run.title, run.grant, run.outcome) for run in world.runs()] == [("New", narrow, "done")]


def test_rewording_a_finished_task_does_not_run_it_again(world, phone):
    start = world.later(seconds=30)
    uid = phone.add("Report", start, "notify: no")
    world.tick(2)
    world.services.owner_tasks.edit(uid, "", "Renamed", "notify: no", start.replace(second=0), 5)
    world.tick(2)
    assert (world.outcomes(), phone.get(uid)["summary"]) == (["done"], "Renamed")


def test_what_cannot_be_saved_is_refused_with_its_cause_and_changes_nothing(world, phone):
    tasks, calendar, start = world.services.owner_tasks, world.services.calendar, world.later(hours=1)
    event = calendar.get(phone.add("Mine", start))
    invitation = phone.add("Win", start, organizer="mailto:eve@example.org")
    phone.edit(event.id, summary="Changed on the phone")
    before = calendar.events()
    for cause, change in {
        "changed while you were editing": lambda: tasks.edit(event.id, event.etag, "New", "", start, 5),
        "not an invitation": lambda: tasks.edit(invitation, "", "New", "", start, 5),
        "no longer on the calendar": lambda: tasks.edit(TIMER, "", "New", "", start, 5),
        "in the past": lambda: tasks.add("New", start - timedelta(days=1), 5),
        "title is empty": lambda: tasks.add(" ", start, 5),
        "from 1 to 1,440 minutes": lambda: tasks.add("New", start, 0),
        "late: 2h": lambda: tasks.add("New", start, 5, "late: soon"),
    }.items():
        with pytest.raises(InputError, match=cause):
            change()
    assert calendar.events() == before


def test_a_deleted_task_does_not_run(world, phone):
    world.services.owner_tasks.delete(phone.add("Report", world.later(minutes=1)))
    world.tick(2)
    assert (world.runs(), phone.events()) == ([], [])
