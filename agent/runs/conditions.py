"""Test a task's condition before every attempt. One that cannot be tested never acts."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NoReturn

from agent.agenda.task import Task, read_description
from agent.core.errors import InputError
from agent.core.run import WATCHING
from agent.core.settings import Settings
from agent.fetch.verify import check_page
from agent.runs.attempt import Attempt
from agent.runs.interrupts import Ended, Waiting
from agent.text.catalog import Reason, reason

LONGEST_UNTESTABLE = timedelta(days=1)


def verify(attempt: Attempt, task: Task, now: datetime) -> None:
    check, watch = task.directives.verify, task.directives.watch
    if check is None:
        return
    try:
        seen = check_page(check, attempt.settings.verify.private_hosts)
    except InputError as error:
        raise Ended("refused", error.reason) from None
    if seen.holds is None:
        _try_later(attempt, seen.evidence, watch, now)
    attempt.save(lambda run: run.set_untestable_since(None))
    if not seen.holds and watch and not attempt.run.started:
        raise Waiting(reason(WATCHING, evidence=seen.evidence), now + watch)
    if not seen.holds:
        raise Ended("skipped", reason("runs.condition_false", evidence=seen.evidence))
    attempt.page = seen.text


@contextmanager
def without_inbox(attempt: Attempt) -> Iterator[None]:
    if attempt.task and attempt.task.directives.if_new_mail:
        raise Ended("refused", reason("accounts.no_inbox"))
    yield


def try_condition(description: str, settings: Settings) -> str:
    """What a new timer's condition says now. Empty when it has none."""
    directives = read_description(description)[0]
    if directives.verify is None:
        return "Its condition is judged when it fires." if directives.only_if else ""
    seen = check_page(directives.verify, settings.verify.private_hosts)
    state = "cannot be tested" if seen.holds is None else "holds" if seen.holds else "does not hold"
    return f"Its condition {state} now: {seen.evidence.words('en')}"


def _try_later(attempt: Attempt, evidence: Reason, watch: timedelta | None, now: datetime) -> NoReturn:
    since = attempt.run.untestable_since or now
    if now - since >= LONGEST_UNTESTABLE:
        raise Ended("missed", reason("runs.condition_untestable_for_a_day", evidence=evidence))
    attempt.save(lambda run: run.set_untestable_since(since))
    # Someone else's server: ask less often the longer it has been down.
    pause = min(max(attempt.settings.retry, (now - since) / 4), watch or 15 * attempt.settings.retry)
    raise Waiting(reason("runs.condition_untestable", evidence=evidence), now + pause)
