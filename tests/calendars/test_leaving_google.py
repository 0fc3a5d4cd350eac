"""A home that moves from Google Calendar to a CalDAV server, with or without Google's export of the old calendar."""

from datetime import datetime

import pytest

from agent.agenda.markers import Provenance
from agent.core.grant import LEAST, OWNER
from tests.support.calendars import ANY_CLOCK

pytestmark = pytest.mark.parametrize("kind", ["google"])
QUIET = "notify: no"


@pytest.fixture
def before(world):
    """Two tasks have just run, and a task and a timer with few tools lie ahead."""
    world.calendar.add("Ran", world.later(minutes=1), QUIET)
    world.calendar.add("Daily", world.later(minutes=1), QUIET, recurrence="FREQ=DAILY")
    world.calendar.add("Ahead", world.later(minutes=8), QUIET)
    grant = OWNER.narrowed(["vault"]).without_commands().handed_down()
    provenance = Provenance(event="c" * 32, trigger="timer", grant=grant)
    world.services.timers.set(provenance, "Timer", world.later(minutes=8), QUIET)
    world.tick(3)
    assert world.outcomes() == ["done", "done"]
    return world


def move(world, phone):
    world.configure(google={"calendar_id": None}, caldav=phone.settings, loop=ANY_CLOCK).boot()
    world.tick(8)
    return sorted((run.title, run.outcome) for run in world.runs())


def test_a_timer_that_stayed_behind_is_reported(before, radicale):
    assert move(before, radicale.new_calendar()) == [("Daily", "done"), ("Ran", "done"), ("Timer", "failed")]
    assert any("Timer" in mail.text for mail in before.gmail.sent)


def test_an_imported_export_repeats_nothing_and_widens_no_grant(before, radicale):
    phone = radicale.new_calendar()
    for event in before.calendar.events():
        if "recurringEventId" not in event:
            repeat = {"rrule": "FREQ=DAILY"} if "recurrence" in event else {}
            start = datetime.fromisoformat(event["start"]["dateTime"]).astimezone(before.settings.zone)
            phone.add(event["summary"], start, QUIET, uid=f"{event['id']}@google.com", **repeat)
    assert move(before, phone) == [(title, "done") for title in ("Ahead", "Daily", "Ran", "Timer")]
    assert (before.run("Ahead").grant, before.run("Timer").grant) == (OWNER, LEAST)
