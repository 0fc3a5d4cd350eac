"""Everything on the first page. A part that cannot be read is left out, and the rest is still shown."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal

from agent.agenda.timers import Timer
from agent.core.clock import day_span
from agent.core.log import log_and_continue
from agent.core.run import Run
from agent.core.state import State
from agent.messaging.approvals import Approval
from agent.store.table import Table
from agent.watch.health import Health
from agent.web.listing import Listing, Seen
from agent.web.timeline import Day, timeline
from agent.wiring import Services

DAYS_SHOWN = 30


@dataclass(frozen=True)
class Link:
    """One day of the chain."""

    day: date
    state: str  # "planned", "backfilled", "pending", "broken" or "off"
    run_id: str


@dataclass(frozen=True)
class Spending:
    days: dict[date, Decimal]  # oldest first
    month: Decimal


@dataclass
class Glance:
    health: Health
    seen: Seen
    state: State = field(default_factory=State)
    days: list[Day] = field(default_factory=list)
    chain: list[Link] | None = None
    spending: Spending | None = None
    timers: list[Timer] | None = None
    held: list[Approval] | None = None


def glance(services: Services, listing: Listing) -> Glance:
    at = Glance(services.status.health(), listing.read())
    with log_and_continue("reading the state for the page"):
        at.state = services.state.read()
    if all(check.ok for check in at.health.checks if check.name == "redis"):
        with log_and_continue("reading the ledger for the page"):
            month = [services.today() - timedelta(days=back) for back in reversed(range(DAYS_SHOWN))]
            at.held = services.approvals.held()
            # Not through `services.timers`, which would load Google's library.
            at.timers = sorted(Table(services.store, "timer", Timer).open(), key=lambda timer: timer.start)
            at.spending = Spending(
                {day: services.spend.of_day(day) for day in month}, services.spend.of_month(month[-1])
            )
            at.chain = [_link(services, day, at.state.installed) for day in month]
            at.days = timeline(services, at.seen.events, read_ledger=True)
    at.days = at.days or timeline(services, at.seen.events, read_ledger=False)
    return at


def _link(services: Services, day: date, installed: datetime | None) -> Link:
    ledger, flag = services.ledger, services.flags.value(f"chain:{day}")
    runs: list[Run] = [*ledger.line(f"plan:{day}"), *ledger.line(f"plan:{day}:backfill")]
    done = [run for run in runs if run.outcome == "done"]
    expected = services.settings.plan.enabled and installed and installed < day_span(day, services.settings.zone)[1]
    if flag == "backfilled" or (done and done[-1].trigger == "backfill"):
        state = "backfilled"
    elif flag == "ok" or done:
        state = "planned"
    elif any(run.outcome is None for run in runs):
        state = "pending"
    elif runs or (expected and day < services.today()):
        state = "broken"
    else:
        state = "pending" if expected else "off"
    return Link(day, state, (done or runs)[-1].id if runs else "")
