"""What the commands that wait for a run share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated

import typer

from agent.admin.terminal import remark, visible
from agent.admin.waiter import RunWaiter, StillOwed, Timeouts
from agent.cli.ledger import is_running
from agent.core.errors import InputError
from agent.core.files import read_text
from agent.core.run import CLONE_LANES, Run
from agent.core.wakeups import settling_step
from agent.knowledge.records import RECORD_LIMIT, Records
from agent.store.leases import LeaseLost
from agent.text.catalog import reason
from agent.text.strings import unescape_markdown
from agent.wiring import Services

Timeout = Annotated[
    float | None,
    typer.Option(
        min=0,
        metavar="SECONDS",
        help="How long to wait while it cannot go on. By default, twice loop.retry_seconds in an outage, "
        "and not at all for a pause or the budget.",
    ),
]


def follow(services: Services, run: Run, timeout: float | None) -> Run:
    def attempt(run: Run) -> None:
        if run.lane in CLONE_LANES:
            services.clone_runner.run(run.id)
        else:
            services.run_without_model(run.id)
        if (ended := services.ledger.get(run.id)) and ended.outcome:
            services.step_runner.run(settling_step(run))

    has_worker = partial(is_running, services, "clones")
    waiter = RunWaiter(services.ledger, services.progress, services.standings.of, has_worker, attempt, remark)
    by_default = Timeouts(delayed=2 * services.settings.loop.retry_seconds, held=0)
    return waiter.wait(run.id, by_default if timeout is None else Timeouts(timeout, timeout))


def answer_of(services: Services, run: Run, timeout: float | None) -> str:
    """Raises InputError unless the run ends done."""
    still_owed = f"It stays owed, and `morrow why {run.id}` tells how it goes on."
    try:
        run = follow(services, run, timeout)
    except StillOwed as owed:
        raise StillOwed(f"{owed} {still_owed}") from None
    except KeyboardInterrupt:
        remark(still_owed)
        raise
    if run.outcome != "done":
        raise InputError(f"{run.id} ended {run.outcome}. {visible(run.error)}")
    return _whole_answer(run, services.records)


def preview_of(services: Services, run: Run, timeout: float | None) -> tuple[Run, str]:
    """The finished dry run and its plan. An unfinished one is cancelled, or Morrow would pay for it unread."""
    ledger = services.ledger

    def cancel(run: Run) -> Run:
        return run.end("cancelled", reason("admin.dry_run_abandoned"), services.clock(), quiet=True)

    try:
        services.enqueue("wake", "")
        ended = follow(services, run, timeout)
    except StillOwed as owed:
        raise InputError(f"{owed} The dry run is dropped.") from None
    finally:
        while (current := ledger.get(run.id)) and not current.outcome:
            lease = services.leases.live().get(run.subject)
            if lease and lease.holder == run.id:  # it has no effects, so it is safe to take from a worker
                with suppress(LeaseLost):
                    ledger.save(lease, cancel, release=True)
            else:
                ledger.change_unleased(current, cancel)
    if ended.outcome != "done":
        raise InputError(f"The dry run ended {ended.outcome}. {visible(ended.error)}")
    return ended, _whole_answer(ended, services.records)


@contextmanager
def interruptible() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C, so that the command can tidy up."""
    before = {each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def _whole_answer(run: Run, records: Records) -> str:
    """The ledger keeps only the start of a long result, once the vault has all of it."""
    note, answer = records.root / run.answer_note, run.result
    if answer.endswith("…") and note.is_file():
        answer = read_text(note, 10 * RECORD_LIMIT).partition("\n\n")[2].rstrip("\n")
    return unescape_markdown(answer) if run.day else answer
