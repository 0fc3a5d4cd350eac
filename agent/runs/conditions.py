"""Test a task's condition before every attempt. One that cannot be tested never acts."""

from datetime import timedelta
from typing import NoReturn

from agent.agenda.directives import read_directives
from agent.agenda.page import look
from agent.agenda.sanitiser import sanitise
from agent.agenda.task import Task
from agent.core.errors import InputError
from agent.core.settings import Settings
from agent.runs.attempt import Attempt
from agent.runs.interrupts import Ended, Waiting

LONGEST_UNTESTABLE = timedelta(days=1)


def verify(attempt: Attempt, task: Task) -> None:
    check, watch = task.directives.verify, task.directives.watch
    if check is None:
        return
    try:
        seen = look(check, attempt.settings.verify.private_hosts)
    except InputError as error:
        raise Ended("refused", str(error)) from None
    if seen.holds is None:
        _try_later(attempt, seen.evidence, watch)
    attempt.save(untestable_since=None)
    if not seen.holds and watch and not attempt.run.started:
        raise Waiting(f"watching: {seen.evidence}", attempt.services.clock() + watch)
    if not seen.holds:
        raise Ended("skipped", attempt.settings.say(seen.evidence, f"条件不成立：{seen.evidence}"))
    attempt.page = seen.text


def try_condition(description: str, settings: Settings) -> str:
    """What a new timer's condition says now. Empty when it has none."""
    directives = read_directives(sanitise(description).text)[0]
    if directives.verify is None:
        return "Its condition is judged when it fires." if directives.only_if else ""
    seen = look(directives.verify, settings.verify.private_hosts)
    state = "cannot be tested" if seen.holds is None else "holds" if seen.holds else "does not hold"
    return f"Its condition {state} now: {seen.evidence}"


def _try_later(attempt: Attempt, evidence: str, watch: timedelta | None) -> NoReturn:
    now = attempt.services.clock()
    since = attempt.run.untestable_since or now
    if now - since >= LONGEST_UNTESTABLE:
        reason = attempt.settings.say("Its condition could not be tested for a day: ", "一整天都无法检验其条件：")
        raise Ended("missed", reason + evidence)
    attempt.save(untestable_since=since)
    # Someone else's server: ask less often the longer it has been down.
    pause = min(max(attempt.settings.retry, (now - since) / 4), watch or 15 * attempt.settings.retry)
    raise Waiting(f"its condition cannot be tested: {evidence}", now + pause)
