"""Verify from the ledger, the calendar, the mailbox and the vault that every scene happened."""

from datetime import date

from agent.admin.demo import script
from agent.admin.demo.scenes import Demo
from agent.core.run import Run


def missing_results(demo: Demo, *, scripted: bool) -> list[str]:
    """What the records do not show. A real model may plan little, work alone or give a task up, but not everything."""
    facts = _with_any_model(demo) | (_with_the_script(demo) if scripted else {})
    return [fact for fact, holds in facts.items() if not holds]


def _with_any_model(demo: Demo) -> dict[str, bool]:
    tasks = {*demo.dragged, *demo.added.values()}
    return {
        "today's backfill": _is(demo.run_of(f"plan:{demo.today}:backfill"), "done"),
        "tomorrow's plan": _is(demo.run_of(f"plan:{demo.tomorrow}"), "done"),
        "a task that is done": any(_is(demo.run_of(event_id), "done") for event_id in tasks),
        "each task's outcome on its event": all(_is_stamped(demo, event_id) for event_id in tasks),
        "one answer to the mail": _is(demo.run_of(demo.question), "done") and len(demo.answers()) == 1,
    }


def _with_the_script(demo: Demo) -> dict[str, bool]:
    fanned, setter, forgetful = (
        demo.run_of(demo.added[title]) for title in (script.FAN_OUT, script.SET_TIMER, script.FORGETFUL)
    )
    timers = [event["id"] for event in demo.made_by(setter)] if setter else []
    least = demo.services.settings.plan.min_events
    return {
        "today's events": len(_on_the_calendar(demo, demo.today)) >= least,
        "tomorrow's events": len(_on_the_calendar(demo, demo.tomorrow)) >= least,
        "every task done": all(_is(demo.run_of(each), "done") for each in (*demo.dragged, *demo.added.values())),
        "the children's traces": fanned is not None and len(demo.traces(fanned)) > 1,
        "a timer that stood down": len(timers) == 1
        and _is(demo.run_of(timers[0]), "skipped")
        and _is_stamped(demo, timers[0]),
        "one repaired follow-up": forgetful is not None
        and forgetful.sensor == "remediated:calendar"
        and len(demo.made_by(forgetful)) == 1,
    }


def _on_the_calendar(demo: Demo, day: date) -> list[str]:
    return [event.id for event in demo.planned(day) if not event.deleted]


def _is(run: Run | None, outcome: str) -> bool:
    return run is not None and run.outcome == outcome


def _is_stamped(demo: Demo, event_id: str) -> bool:
    run = demo.run_of(event_id)
    return run is not None and demo.sandbox.calendar.get(event_id).get("location", "").startswith(f"{run.outcome}")
