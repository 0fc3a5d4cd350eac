"""Follow a run to its outcome from a command, and make the attempt here if no worker does."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.output import remark, visible
from agent.core.errors import InputError, Outage
from agent.text.strings import unescape_markdown

if TYPE_CHECKING:
    from agent.core.run import Run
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

_POLL_SECONDS = 0.1
_WORKERS_TURN_SECONDS = 5  # one that is up has been sent a wake-up, and needs far less
_RETRIES_OF_PATIENCE = 2
_REDIS_RESTART_SECONDS = 10


class StillOwed(InputError):
    pass


def follow(services: Services, run: Run, timeout: float | None) -> Run:
    """The ended run. Time at work does not count toward `timeout`: an attempt has a limit of its own."""
    from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

    follower = _Follower(services, run, timeout)
    through_a_restart = Retrying(
        retry=retry_if_exception_type(Outage),
        stop=stop_after_delay(_REDIS_RESTART_SECONDS),
        wait=wait_fixed(_POLL_SECONDS),
        reraise=True,
    )
    while not (run := through_a_restart(follower.look)).outcome:
        time.sleep(_POLL_SECONDS)
    if follower.attempt:
        follower.attempt.join()
    return run


@dataclass
class _Follower:
    services: Services
    run: Run
    timeout: float | None
    attempt: threading.Thread | None = None
    told: str = ""
    idle: float = 0  # seconds in which it could not go on
    offered: float = 0  # seconds in which a worker could have taken it

    def look(self) -> Run:
        from agent.runs.explain import is_alive, standing_of

        services, at_work = self.services, self.attempt is not None and self.attempt.is_alive()
        run = _reread(services, self.run)
        standing = standing_of(services, run)
        if run.outcome or _reread(services, run) != run:  # it moved between the two readings
            return run
        if standing.kind != "ready":
            self._tell((standing.kind == "running" and _progress(services, run)) or standing.words)
        if standing.kind == "running" or at_work:
            return run
        if standing.kind != "ready" or self.attempt:
            if self.idle >= _patience(services, self.timeout, held=standing.kind == "held"):
                raise StillOwed(visible(standing.words))
            self.idle += _POLL_SECONDS
        if standing.kind == "ready":
            self.offered += _POLL_SECONDS
            if self.offered >= _WORKERS_TURN_SECONDS or not is_alive(services, "clones"):
                self._tell("No worker has taken it, so it runs here.")
                self.attempt = _begin(services, run)
        return run

    def _tell(self, words: str) -> None:
        if words != self.told:
            remark(words)
        self.told = words


def whole_answer(services: Services, run: Run) -> str:
    """Settling shortens a long result, once the vault has all of it."""
    from agent.core.files import read_text
    from agent.knowledge.records import RECORD_LIMIT

    note, answer = services.records.root / run.answer_note, run.result
    if answer.endswith("…") and note.is_file():
        answer = read_text(note, 10 * RECORD_LIMIT).partition("\n\n")[2].rstrip("\n")
    return unescape_markdown(answer) if run.day else answer


def answer_of(services: Services, run: Run, timeout: float | None) -> str:
    """Raises InputError unless the run ends done."""
    try:
        run = follow(services, run, timeout)
    except StillOwed as owed:
        raise StillOwed(f"{owed} It stays owed, and `morrow why {run.id}` tells how it goes on.") from None
    except KeyboardInterrupt:
        remark(f"It stays owed, and `morrow why {run.id}` tells how it goes on.")
        raise
    if run.outcome != "done":
        raise InputError(f"{run.id} ended {run.outcome}. {visible(run.error)}")
    return whole_answer(services, run)


@contextmanager
def interruptible() -> Iterator[None]:
    """Take SIGTERM, and a terminal that closes, as Ctrl-C, so that the command can tidy up."""
    before = {each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def _reread(services: Services, run: Run) -> Run:
    current = services.ledger.get(run.id)
    if current is None:
        raise InputError(f"Redis has lost {run.id}.")
    return current


def _patience(services: Services, timeout: float | None, held: bool) -> float:
    if timeout is not None:
        return timeout
    return 0 if held else _RETRIES_OF_PATIENCE * services.settings.loop.retry_seconds


def _progress(services: Services, run: Run) -> str:
    if run.lane != "plan":
        return ""
    count = sum(effect.run == run.id for effect in services.progress.effects(run.keys).values())
    count -= count % 10 * (count > 10)  # a full day would otherwise take hundreds of lines
    return f"{count} slot{'s' * (count > 1)} written so far." if count else ""


def _begin(services: Services, run: Run) -> threading.Thread:
    """The lease makes this safe beside a worker that turns up after all."""
    from agent.clones.work import run_clone
    from agent.core.log import log_and_continue
    from agent.core.run import CLONE_LANES
    from agent.pipeline.commands import run_command
    from agent.pipeline.tick import step

    def work() -> None:
        with log_and_continue("the attempt", run=run.id):
            (run_clone if run.lane in CLONE_LANES else run_command)(services, run.id)
            if _reread(services, run).outcome:
                step(services, "post" if run.message_id else "settle")

    thread = threading.Thread(target=work, daemon=True, name="attempt")
    thread.start()
    return thread
