"""`morrow runs`, `why`, `retry`, `undo` and `trace`: what is in the ledger."""

from typing import Annotated, Literal

import typer

from agent.admin.terminal import remark, show
from agent.cli.ledger import with_ledger
from agent.cli.output import AsJson, show_json, table
from agent.cli.run_finder import RunFinder, state_of
from agent.cli.wait import Timeout, answer_of, interruptible
from agent.core.calendar import Calendar
from agent.core.run import Run
from agent.pipeline.look_back import LONGEST_LOOK_BACK
from agent.runs.explain import local_time
from agent.runs.lookup import every_run
from agent.runs.traces import draw
from agent.text.strings import one_line, unescape_markdown
from agent.wiring import Services

app = typer.Typer()

Named = Annotated[list[str], typer.Argument(metavar="RUN-OR-TITLE", help="A run's id, or words from its title.")]
State = Literal["owed", "done", "failed", "missed", "skipped", "cancelled", "refused"]

_ROWS = 30
_FIELDS = (
    *("id", "title", "outcome", "trigger", "due", "ended", "attempts", "waiting", "not_before", "result", "error"),
    *("sensor", "cost", "duration_ms", "settled", "answer_note", "event_id", "message_id", "root", "successor"),
)


@app.command()
def runs(
    as_json: AsJson = False,
    limit: Annotated[
        int | None, typer.Option(min=1, help=f"The most to list. By default {_ROWS} in the table, and all as JSON.")
    ] = None,
    outcome: Annotated[State | None, typer.Option(help="Only runs that ended so, or that are owed.")] = None,
) -> None:
    """List what is owed, then what has ended, newest first."""

    with with_ledger() as services:
        found = [run for run in every_run(services.ledger) if outcome in (None, run.outcome or "owed")]
    if as_json:
        return show_json([_fields(run) for run in found[:limit]], services.settings.zone)
    shown = found[: limit or _ROWS]
    rows = [
        (
            local_time(run.due, services.settings.zone),
            run.outcome or "owed",
            one_line(run.title, 40),
            f"${run.cost:.4f}",
            run.id,
            one_line(run.error or run.waiting or (unescape_markdown(run.result) if run.day else run.result), 60),
        )
        for run in shown
    ]
    show(table(("DUE", "OUTCOME", "TITLE", "COST", "ID", "NOTE"), rows) if rows else "No runs.")
    if len(found) > len(shown):
        remark(f"{len(found) - len(shown):,} more; --limit shows them.")


@app.command()
def why(name: Named, as_json: AsJson = False) -> None:
    """Say why something ran, did not run, or is waiting.

    Events that have no run are looked up in the calendar, from 35 days back to three months ahead.
    """

    with with_ledger() as services:
        finder = _finder(services, services.calendar)
        found = finder.matching(" ".join(name))
        chosen = finder.choose(found)
        if isinstance(chosen.subject, Run):
            lines = services.run_explainer.explain(chosen.subject)
        else:
            # Asking must not fix the install time of a Morrow that has never started.
            installed = services.state.read().installed or services.clock()
            earliest = max(services.clock() - LONGEST_LOOK_BACK, installed - services.settings.loop.late)
            lines = services.event_explainer.explain(chosen.subject, chosen.when, earliest)
    others = [each for each in found if each is not chosen]
    if as_json:
        facts = {"id": chosen.id, "title": chosen.title, "state": state_of(chosen), "why": lines}
        return show_json(facts | {"others": [each.id for each in others]})
    show(f"{one_line(chosen.title)} ({chosen.id})", *lines)
    if others:
        show("", "Others with this title:", finder.table(others))


@app.command()
def retry(
    name: Named,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the outcome, and print the answer.")] = False,
    timeout: Timeout = None,
) -> None:
    """Run a failed or missed task, mail or plan again, without repeating its effects."""

    with interruptible(), with_ledger() as services:
        finder = _finder(services)
        found = finder.matching(" ".join(name))
        failed = [each for each in found if state_of(each) in ("failed", "missed")]
        if len(failed) > 1:  # this acts, so it does not guess
            raise finder.ambiguous(failed)
        successor = services.retrier.retry(finder.choose_run(failed or found))
        if wait:
            return show(answer_of(services, successor, timeout))
        show(f"Retrying “{one_line(successor.title)}” as {successor.id}.", services.standings.of(successor).words)


@app.command()
def undo(
    name: Named,
    only_list: Annotated[bool, typer.Option("--list", help="Only list the run's changes.")] = False,
) -> None:
    """Take back what a run labelled, archived, marked and drafted in your own mailboxes."""

    with with_ledger() as services:
        finder, log, words = _finder(services), services.inbox_changes, services.settings.translate
        found = finder.matching(" ".join(name))
        changed = [each for each in found if isinstance(each.subject, Run) and log.of(each.subject.keys)]
        if len({each.subject.keys for each in changed if isinstance(each.subject, Run)}) > 1:
            raise finder.ambiguous(changed)  # this acts, so it does not guess
        run = finder.choose_run(changed[:1] or found)
        summary = [] if only_list else [words(services.undo_inbox_changes(run).summary)]
        rows = [
            (each.mail.account, words(f"accounts.state_{each.state}"), words(each.description))
            for each in log.of(run.keys)
        ]
    lines = [*([table(("ACCOUNT", "STATE", "CHANGE"), rows)] if rows else []), *summary]
    show(*lines or [words("accounts.nothing_to_undo")])


@app.command()
def trace(name: Named, as_json: AsJson = False) -> None:
    """Draw a run's tree of clones, with what each was asked, called and cost."""

    with with_ledger() as services:
        finder = _finder(services)
        run = finder.choose_run(finder.matching(" ".join(name)))
    traces = services.traces.read(run)
    if as_json:
        return show_json(_fields(run) | {"clones": [each.summary() for each in traces]}, services.settings.zone)
    days = services.settings.clones.trace_days
    none = f"It has no trace: no clone has worked on it, or its traces were removed after {days} days."
    show(f"{one_line(run.title)} ({run.id}): {run.outcome or 'owed'}, ${run.cost:.4f}", *(draw(traces) or [none]))


def _fields(run: Run) -> dict[str, object]:
    return {name: getattr(run, name) for name in _FIELDS}


def _finder(services: Services, calendar: Calendar | None = None) -> RunFinder:
    return RunFinder(services.ledger, calendar, services.settings.zone, services.clock())
