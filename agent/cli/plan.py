"""`morrow plan` and `morrow ask`: start a run now and wait for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.connect import with_ledger
from agent.cli.output import remark, show, visible
from agent.cli.wait import StillOwed, Timeout, answer_of, follow, interruptible, whole_answer
from agent.core.errors import InputError

if TYPE_CHECKING:
    from agent.core.run import Run
    from agent.wiring import Services

app = typer.Typer()


@app.command()
def plan(
    date: Annotated[str, typer.Argument(help="A date such as 2027-01-05, today or tomorrow.")] = "tomorrow",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and write no event.")] = False,
    timeout: Timeout = None,
) -> None:
    """Plan a day now, and print the plan.

    Planning a day again fills only its free slots. Exits 1 unless the plan is done.
    """
    from agent.core.clock import parse_day
    from agent.runs.plans import request_plan, request_preview

    word = date.strip().lower()
    day = None if word in ("today", "今天", "tomorrow", "明天") else parse_day(date)
    with interruptible(), with_ledger() as services:
        day = services.today() if word in ("today", "今天") else day
        run = (request_preview if dry_run else request_plan)(services, day)
        remark(f"Planning {run.day} ({run.id}).")
        show(_preview(services, run, timeout) if dry_run else answer_of(services, run, timeout))


@app.command()
def ask(
    question: Annotated[list[str], typer.Argument(help="What to do. Directives may come first, a line each.")],
    timeout: Timeout = None,
) -> None:
    """Run one task of yours now, and print the answer.

    It goes on the calendar like any other task. Exits 1 unless it is done.
    """
    from agent.pipeline import ask as asking

    with interruptible(), with_ledger() as services:
        show(answer_of(services, asking.ask(services, " ".join(question)), timeout))


def _preview(services: Services, run: Run, timeout: float | None) -> str:
    try:
        services.enqueue("wake", "")
        ended = follow(services, run, timeout)
    except StillOwed as owed:
        raise InputError(f"{owed} The dry run is dropped.") from None
    finally:
        _drop(services, run.id)
    if ended.outcome != "done":
        raise InputError(f"The dry run ended {ended.outcome}. {visible(ended.error)}")
    return f"{whole_answer(services, ended)}\n\nThis was a dry run: nothing was written to the calendar."


def _drop(services: Services, run_id: str) -> None:
    """Nobody would read it. It has no effects, so it is safe to take even from a worker that is at it."""
    from contextlib import suppress

    from agent.runs.interrupts import Ended
    from agent.store.leases import LeaseLost

    changes = Ended("cancelled", "Nobody was waiting for the dry run.", quiet=True).changes(services.clock())
    while (run := services.ledger.get(run_id)) and not run.outcome:
        lease = services.leases.live().get(run.subject)
        if lease and lease.holder == run_id:
            with suppress(LeaseLost):
                services.ledger.save(lease, release=True, **changes)
        else:
            services.ledger.change_unleased(run, **changes)
