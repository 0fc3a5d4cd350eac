"""Did it all happen? Only the ledger, the calendar, the mailbox and the vault are asked."""

from datetime import date

from agent.admin.demo import script as story
from agent.admin.demo.scenes import Tour
from agent.core.run import Run


def lacking(tour: Tour, *, scripted: bool) -> list[str]:
    """What the records do not show. A real model may plan little, work alone or give a task up, but not everything."""
    facts = _whatever_the_model_does(tour) | (_as_scripted(tour) if scripted else {})
    return [fact for fact, holds in facts.items() if not holds]


def _whatever_the_model_does(tour: Tour) -> dict[str, bool]:
    tasks = {*tour.dragged, *tour.added.values()}
    return {
        "today's backfill": _is(tour.run_of(f"plan:{tour.today}:backfill"), "done"),
        "tomorrow's plan": _is(tour.run_of(f"plan:{tour.tomorrow}"), "done"),
        "a task that is done": any(_is(tour.run_of(event_id), "done") for event_id in tasks),
        "each task's outcome on its event": all(_is_stamped(tour, event_id) for event_id in tasks),
        "one answer to the mail": _is(tour.run_of(tour.question), "done") and len(tour.answers()) == 1,
    }


def _as_scripted(tour: Tour) -> dict[str, bool]:
    fanned, setter, forgetful = (
        tour.run_of(tour.added[title]) for title in (story.FAN_OUT, story.SET_TIMER, story.FORGETFUL)
    )
    timers = [event["id"] for event in tour.made_by(setter)] if setter else []
    least = tour.services.settings.plan.min_events
    return {
        "today's events": len(_on_the_calendar(tour, tour.today)) >= least,
        "tomorrow's events": len(_on_the_calendar(tour, tour.tomorrow)) >= least,
        "every task done": all(_is(tour.run_of(each), "done") for each in (*tour.dragged, *tour.added.values())),
        "the children's traces": fanned is not None and len(tour.traces(fanned)) > 1,
        "a timer that stood down": len(timers) == 1
        and _is(tour.run_of(timers[0]), "skipped")
        and _is_stamped(tour, timers[0]),
        "one repaired follow-up": forgetful is not None
        and forgetful.sensor == "remediated:calendar"
        and len(tour.made_by(forgetful)) == 1,
    }


def _on_the_calendar(tour: Tour, day: date) -> list[str]:
    return [event.id for event in tour.planned(day) if not event.deleted]


def _is(run: Run | None, outcome: str) -> bool:
    return run is not None and run.outcome == outcome


def _is_stamped(tour: Tour, event_id: str) -> bool:
    run = tour.run_of(event_id)
    return run is not None and tour.sandbox.calendar.get(event_id).get("location", "").startswith(f"{run.outcome}")
