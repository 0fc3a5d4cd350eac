"""`morrow plan` and `morrow ask`: start a run now and wait for it."""

from typing import Annotated

import typer

from agent.admin.terminal import remark, show
from agent.cli.ledger import with_ledger
from agent.cli.wait import Timeout, answer_of, interruptible, preview_of
from agent.core.clock import parse_day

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

    word = date.strip().lower()
    day = None if word in ("today", "今天", "tomorrow", "明天") else parse_day(date)
    with interruptible(), with_ledger() as services:
        day = services.today() if word in ("today", "今天") else day
        run = services.plans.request_preview(day) if dry_run else services.plans.request(day)
        remark(f"Planning {run.day} ({run.id}).")
        if dry_run:
            show(preview_of(services, run, timeout)[1], "", "This was a dry run: nothing was written to the calendar.")
        else:
            show(answer_of(services, run, timeout))


@app.command()
def ask(
    question: Annotated[list[str], typer.Argument(help="What to do. Directives may come first, a line each.")],
    timeout: Timeout = None,
) -> None:
    """Run one task of yours now, and print the answer.

    It goes on the calendar like any other task. Exits 1 unless it is done.
    """

    with interruptible(), with_ledger() as services:
        show(answer_of(services, services.asker.ask(" ".join(question)), timeout))
