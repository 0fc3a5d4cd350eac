"""`morrow runs`, `why`, `retry` and `trace`: what is in the ledger."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from agent.cli.connect import with_ledger
from agent.cli.output import AsJson, remark, show, show_json, table
from agent.cli.wait import Timeout, answer_of, interruptible
from agent.core.errors import InputError, Outage, Rejected
from agent.text.strings import one_line, unescape_markdown

if TYPE_CHECKING:
    from agent.core.run import Run
    from agent.runs.lookup import Candidate
    from agent.wiring import Services

app = typer.Typer()

Named = Annotated[list[str], typer.Argument(metavar="RUN-OR-TITLE", help="A run's id, or words from its title.")]
State = Literal["owed", "done", "failed", "missed", "skipped", "cancelled", "refused"]

_ROWS = 30
_CANDIDATES_SHOWN = 10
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
    from agent.runs.explain import local
    from agent.runs.lookup import every_run

    with with_ledger() as services:
        found = [run for run in every_run(services) if outcome in (None, run.outcome or "owed")]
    if as_json:
        return show_json([_fields(run) for run in found[:limit]], services.settings.zone)
    shown = found[: limit or _ROWS]
    rows = [
        (
            local(services, run.due),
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
    from agent.core.run import Run
    from agent.pipeline.calendar_sense import LONGEST_LOOK_BACK
    from agent.runs.explain import explain_event, explain_run

    with with_ledger() as services:
        found = _candidates(services, " ".join(name), events=True)
        chosen = _choose(services, found)
        if isinstance(chosen.subject, Run):
            lines = explain_run(services, chosen.subject)
        else:
            # Asking must not fix the install time of a Morrow that has never started.
            installed = services.state.read().installed or services.clock()
            earliest = max(services.clock() - LONGEST_LOOK_BACK, installed - services.settings.loop.late)
            lines = explain_event(services, chosen.subject, chosen.when, earliest)
    others = [each for each in found if each is not chosen]
    if as_json:
        facts = {"id": chosen.id, "title": chosen.title, "state": _state(chosen), "why": lines}
        return show_json(facts | {"others": [each.id for each in others]})
    show(f"{one_line(chosen.title)} ({chosen.id})", *lines)
    if others:
        show("", "Others with this title:", _listed(services, others))


@app.command()
def retry(
    name: Named,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the outcome, and print the answer.")] = False,
    timeout: Timeout = None,
) -> None:
    """Run a failed or missed task, mail or plan again, without repeating its effects."""
    from agent.runs import retry as retrying
    from agent.runs.explain import standing_of

    with interruptible(), with_ledger() as services:
        found = _candidates(services, " ".join(name))
        failed = [each for each in found if _state(each) in ("failed", "missed")]
        if len(failed) > 1:  # this acts, so it does not guess
            raise _ambiguous(services, failed)
        successor = retrying.retry(services, _run_of(_choose(services, failed or found)))
        if wait:
            return show(answer_of(services, successor, timeout))
        show(f"Retrying “{one_line(successor.title)}” as {successor.id}.", standing_of(services, successor).words)


@app.command()
def trace(name: Named, as_json: AsJson = False) -> None:
    """Draw a run's tree of clones, with what each was asked, called and cost."""
    from dataclasses import asdict

    from agent.runs.traces import draw, traces_of

    with with_ledger() as services:
        run = _run_of(_choose(services, _candidates(services, " ".join(name))))
    traces = traces_of(services, run)
    if as_json:
        return show_json(_fields(run) | {"clones": [asdict(each) for each in traces]}, services.settings.zone)
    days = services.settings.clones.trace_days
    none = f"It has no trace: no clone has worked on it, or its traces were removed after {days} days."
    show(f"{one_line(run.title)} ({run.id}): {run.outcome or 'owed'}, ${run.cost:.4f}", *(draw(traces) or [none]))


def _fields(run: Run) -> dict[str, object]:
    return {name: getattr(run, name) for name in _FIELDS}


def _candidates(services: Services, words: str, events: bool = False) -> list[Candidate]:
    from agent.runs.lookup import Candidate, event_candidates, matching, run_candidates

    if run := services.ledger.get(words.strip()):
        return [Candidate(run.id, run.title, run.due, run)]
    known, searched = run_candidates(services), "run"
    if events:
        try:
            known, searched = known + event_candidates(services, known), "run or event"
        except (Outage, Rejected, InputError) as error:
            remark(f"Only the ledger was searched, because the calendar cannot be read. {error}")
    if found := matching(words, known):
        return found
    raise InputError(f"No {searched} matches {one_line(words, 80)!r}. `morrow runs` lists the runs.")


def _choose(services: Services, found: Sequence[Candidate]) -> Candidate:
    from agent.runs.lookup import likeliest

    if chosen := likeliest(found, services.clock()):
        return chosen
    raise _ambiguous(services, found)


def _ambiguous(services: Services, found: Sequence[Candidate]) -> InputError:
    return InputError(f"{len(found)} match. Name one by its id:\n{_listed(services, found)}")


def _listed(services: Services, found: Sequence[Candidate]) -> str:
    from agent.runs.explain import local

    now = services.clock()
    nearest = sorted(found, key=lambda each: abs(each.when - now))[:_CANDIDATES_SHOWN]
    rows = [
        (local(services, each.when), _state(each), one_line(each.title, 50), each.id)
        for each in sorted(nearest, key=lambda each: each.when)
    ]
    more = f"\nand {len(found) - len(rows):,} more" * (len(found) > len(rows))
    return table(("DUE", "OUTCOME", "TITLE", "ID"), rows) + more


def _state(candidate: Candidate) -> str:
    from agent.core.run import Run

    return candidate.subject.outcome or "owed" if isinstance(candidate.subject, Run) else "no run"


def _run_of(candidate: Candidate) -> Run:
    from agent.core.run import Run

    assert isinstance(candidate.subject, Run)
    return candidate.subject
