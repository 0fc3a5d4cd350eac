"""`morrow timer`: once-only tasks, set the way that a clone sets them."""

import secrets
from datetime import datetime
from typing import Annotated

import typer

from agent.admin.terminal import remark, show
from agent.agenda.markers import KIND, Provenance
from agent.agenda.sanitiser import as_description
from agent.agenda.timers import Timer
from agent.cli.ledger import with_ledger
from agent.cli.output import AsJson, show_json, table
from agent.cli.when import FORMS, parse_when
from agent.core.calendar import Calendar
from agent.core.errors import InputError, Outage
from agent.core.grant import OWNER
from agent.runs.conditions import try_condition
from agent.runs.explain import local_time
from agent.runs.lookup import folded
from agent.text.strings import one_line

app = typer.Typer()
group = typer.Typer(help="Set, list and cancel once-only tasks.", no_args_is_help=True)
app.add_typer(group, name="timer")

_SHORTEST_ID = 6


@group.command()
def add(
    title: Annotated[str, typer.Argument(help="What to do.")],
    at: Annotated[str, typer.Option("--at", "--in", metavar="WHEN", help=f"When it fires: {FORMS}.")],
    description: Annotated[str, typer.Option("--description", "-d", help="More to say, directives first.")] = "",
    verify: Annotated[str, typer.Option(help='Act only if a page still says so: URL contains "words".')] = "",
    only_if: Annotated[str, typer.Option(help="Act only if this still holds, as a light clone judges.")] = "",
    as_json: AsJson = False,
) -> None:
    """Set a timer. It fires once, and its answer is sent to you."""

    conditions = [f"{name}: {text}" for name, text in (("verify", verify), ("only if", only_if)) if text]
    description = as_description("\n".join([*conditions, description]))
    provenance = Provenance(event=secrets.token_hex(16), trigger="timer", grant=OWNER.handed_down(), notify=True)
    with with_ledger() as services:
        start = parse_when(at, services.clock(), services.settings.zone)
        services.timers.check(provenance, title, start, description)
        finding = try_condition(description, services.settings)
        try:
            timer = services.timers.set(provenance, title, start, description)
        except Outage as outage:
            if services.timers.table.get(provenance.event) is None:
                raise
            raise InputError(
                f"{outage}. Timer {provenance.event} is recorded but not armed yet. Morrow arms it as soon as the "
                "calendar answers, so do not add it again."
            ) from None
    if as_json:
        return show_json(_fields(timer) | {"condition": finding}, services.settings.zone)
    show(f"Armed for {local_time(timer.start, services.settings.zone)}, as timer {timer.key}. {finding}".strip())


@group.command("list")
def list_timers(as_json: AsJson = False) -> None:
    """List the timers that have not fired, as the calendar has them now."""

    with with_ledger() as services:
        try:
            services.timer_audit.reconcile()
            timers = _as_titled_now(services.timers.table.open(), services.calendar, services.clock())
        except Outage as outage:
            remark(f"{outage}. This is what the ledger last knew.")
            timers = services.timers.table.open()
    timers.sort(key=lambda timer: timer.start)
    if as_json:
        return show_json([_fields(timer) for timer in timers], services.settings.zone)
    rows = [
        (local_time(timer.start, services.settings.zone), timer.state, timer.key, one_line(timer.title, 80))
        for timer in timers
    ]
    show(table(("FIRES", "STATE", "ID", "TITLE"), rows) if rows else "No timers.")


@group.command()
def cancel(timer: Annotated[str, typer.Argument(help="Its id, the start of its id, or its whole title.")]) -> None:
    """Cancel a timer, and delete its event."""

    wanted = folded(timer)
    with with_ledger() as services:
        services.timer_audit.reconcile()
        found = [
            each
            for each in _as_titled_now(services.timers.table.open(), services.calendar, services.clock())
            if folded(each.title) == wanted or (len(wanted) >= _SHORTEST_ID and each.key.startswith(wanted))
        ]
        if len(found) != 1:
            count = f"{len(found)} timers match" if found else "No timer matches"
            raise InputError(f"{count} {one_line(timer, 80)!r}. `morrow timer list` shows their ids.")
        services.writer.cancel(found[0].key)
        services.timer_audit.record_cancelled(found[0])
    show(f"Cancelled “{one_line(found[0].title)}”.")


@group.command()
def audit(as_json: AsJson = False) -> None:
    """Compare the ledger's timers with the calendar, and repair each difference."""

    with with_ledger() as services:
        differences = services.timer_audit.reconcile()
        titles = {key: timer.title for key, _ in differences if (timer := services.timers.table.get(key))}
    if as_json:
        return show_json([{"id": key, "title": titles.get(key, ""), "difference": what} for key, what in differences])
    rows = [(key, what, one_line(titles.get(key, ""), 80)) for key, what in differences]
    show(table(("ID", "DIFFERENCE", "TITLE"), rows) if rows else "The ledger and the calendar agree.")


def _as_titled_now(timers: list[Timer], calendar: Calendar, now: datetime) -> list[Timer]:
    """The owner may have renamed a timer's event."""
    titles = {event.id: event.title for event in calendar.events(now, having=(KIND, "timer"), instances=False)}
    return [each.model_copy(update={"title": titles.get(each.key, each.title)}) for each in timers]


def _fields(timer: Timer) -> dict[str, object]:
    return {"id": timer.key, "title": timer.title, "start": timer.start, "state": timer.state, "link": timer.link}
