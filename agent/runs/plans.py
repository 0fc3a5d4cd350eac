"""Plan runs: opening one, and knowing what the planner has written for a day."""

from datetime import date, timedelta

from agent.agenda.markers import PLAN, provenance_of
from agent.core.calendar import Event
from agent.core.clock import day_span
from agent.core.errors import InputError
from agent.core.grant import PLANNER
from agent.core.run import Run
from agent.wiring import Services

FURTHEST = timedelta(days=366)


def plan_run(services: Services, day: date, *, backfill: bool = False) -> Run:
    run_id = f"plan:{day}:backfill" if backfill else f"plan:{day}"
    return Run(
        id=run_id,
        root=run_id,
        keys=f"plan:{day}",  # every plan for a date knows what the others wrote
        title=f"{'Backfill' if backfill else 'Plan'} {day}",
        trigger="backfill" if backfill else "plan",
        lane="plan",
        grant=PLANNER,
        due=services.clock(),
        opened=services.clock(),
        late_at=day_span(day, services.settings.zone)[1],
        day=day,
    )


def plannable(services: Services, day: date | None) -> date:
    today = services.today()
    if day and not today <= day <= today + FURTHEST:
        raise InputError(f"{day} cannot be planned: choose a date from {today} to {today + FURTHEST}.")
    return day or today + timedelta(days=1)


def request_plan(services: Services, day: date | None = None) -> Run:
    """An ad hoc plan, tomorrow's by default. A request for a plan that is still owed joins it."""
    run = ensure_owed(services, plan_run(services, plannable(services, day)))
    services.enqueue("wake", "")
    return run


def request_preview(services: Services, day: date | None = None) -> Run:
    """A plan that is only shown. It is a run all the same, so that the budget covers it."""
    plan = plan_run(services, plannable(services, day))
    run_id = f"preview:{plan.day}"
    return ensure_owed(services, plan.but(id=run_id, root=run_id, trigger="preview", title=f"Preview {plan.day}"))


def ensure_owed(services: Services, fresh: Run) -> Run:
    ledger = services.ledger
    if ledger.open(fresh):
        return fresh
    latest = ledger.latest(ledger.get(fresh.id) or fresh)
    if latest.outcome is None:
        return latest
    return ledger.reopen(latest, fresh) or ledger.latest(ledger.get(latest.id) or latest)


def planned_events(services: Services, day: date) -> list[Event]:
    """Wherever the owner has moved them, and deleted ones too for as long as Google shows them."""
    events = services.calendar.events(having=(PLAN, str(day)), deleted=True, instances=False)
    return [event for event in events if event.deleted or provenance_of(event)]


def count_planned(services: Services, day: date) -> int:
    """The ledger remembers the deleted ones that Google has forgotten."""
    return len({event.id for event in planned_events(services, day)} | services.progress.effects(f"plan:{day}").keys())
