"""`morrow timer`: once-only tasks, set the way that a clone sets them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.connect import with_ledger
from agent.cli.output import AsJson, remark, show, show_json, table
from agent.cli.when import FORMS, parse_when
from agent.core.errors import InputError, Outage
from agent.text.strings import one_line

if TYPE_CHECKING:
    from agent.agenda.timers import Timer
    from agent.wiring import Services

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
    """Set a timer. It fires once, and its answer is mailed to you."""
    import secrets

    from agent.agenda.markers import Provenance
    from agent.core.grant import OWNER
    from agent.pipeline.ask import as_description
    from agent.runs.conditions import try_condition
    from agent.runs.explain import local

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
    show(f"Armed for {local(services, timer.start)}, as timer {timer.key}. {finding}".strip())


@group.command("list")
def list_timers(as_json: AsJson = False) -> None:
    """List the timers that have not fired, as the calendar has them now."""
    from agent.runs.explain import local

    with with_ledger() as services:
        try:
            timers = _current(services)
        except Outage as outage:
            remark(f"{outage}. This is what the ledger last knew.")
            timers = services.timers.table.open()
    timers.sort(key=lambda timer: timer.start)
    if as_json:
        return show_json([_fields(timer) for timer in timers], services.settings.zone)
    rows = [(local(services, timer.start), timer.state, timer.key, one_line(timer.title, 80)) for timer in timers]
    show(table(("FIRES", "STATE", "ID", "TITLE"), rows) if rows else "No timers.")


@group.command()
def cancel(timer: Annotated[str, typer.Argument(help="Its id, the start of its id, or its whole title.")]) -> None:
    """Cancel a timer, and delete its event."""
    from agent.pipeline.reconcile import cancel_timer
    from agent.runs.lookup import folded

    wanted = folded(timer)
    with with_ledger() as services:
        found = [
            each
            for each in _current(services)
            if folded(each.title) == wanted or (len(wanted) >= _SHORTEST_ID and each.key.startswith(wanted))
        ]
        if len(found) != 1:
            count = f"{len(found)} timers match" if found else "No timer matches"
            raise InputError(f"{count} {one_line(timer, 80)!r}. `morrow timer list` shows their ids.")
        services.writer.cancel(found[0].key)
        cancel_timer(services, found[0])
    show(f"Cancelled “{one_line(found[0].title)}”.")


@group.command()
def audit(as_json: AsJson = False) -> None:
    """Compare the ledger's timers with the calendar, and mend each difference."""
    from agent.pipeline.reconcile import reconcile

    with with_ledger() as services:
        differences = reconcile(services)
        titles = {key: timer.title for key, _ in differences if (timer := services.timers.table.get(key))}
    if as_json:
        return show_json([{"id": key, "title": titles.get(key, ""), "difference": what} for key, what in differences])
    rows = [(key, what, one_line(titles.get(key, ""), 80)) for key, what in differences]
    show(table(("ID", "DIFFERENCE", "TITLE"), rows) if rows else "The ledger and the calendar agree.")


def _current(services: Services) -> list[Timer]:
    from agent.agenda.markers import KIND
    from agent.pipeline.reconcile import reconcile

    reconcile(services)
    events = services.calendar.events(services.clock(), having=(KIND, "timer"), instances=False)
    titles = {event.id: event.title for event in events}
    return [
        each.model_copy(update={"title": titles.get(each.key, each.title)}) for each in services.timers.table.open()
    ]


def _fields(timer: Timer) -> dict[str, object]:
    return {"id": timer.key, "title": timer.title, "start": timer.start, "state": timer.state, "link": timer.link}
