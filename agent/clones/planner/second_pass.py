"""The planner's second pass: it reads exposed results, and can only add exposed tasks to a plan that already stands."""

import asyncio
from datetime import date

from agent.clones.assignment import Assignment, Opening
from agent.clones.clone import Role
from agent.clones.loop import CloneLoop
from agent.clones.planner.prompt import SecondPassPrompt
from agent.clones.planner.results import ExposedResults
from agent.clones.planner.tools import SECOND_PASS, PlannerTools, listed, written_by
from agent.clones.toolsets.general import read_more
from agent.core.errors import InputError, Outage
from agent.core.log import describe, log
from agent.models.session import ModelSession
from agent.runs.attempt import Attempt
from agent.runs.interrupts import Ended, Waiting
from agent.store.leases import LeaseLost
from agent.store.notices import Notices
from agent.text.catalog import Reason, reason
from agent.text.strings import escape_markdown

# Checkpoints
_READING = "results being read"
_TRIES = "second pass tries"
_MOST_TRIES = 2  # so that a result that kills the worker does not use up the plan's own attempts


class SecondPass:
    def __init__(
        self, loop: CloneLoop, prompt: SecondPassPrompt, tools: PlannerTools, results: ExposedResults, notices: Notices
    ) -> None:
        self._loop = loop
        self._prompt = prompt
        self._tools = tools
        self._results = results
        self._notices = notices

    async def run(self, attempt: Attempt, models: ModelSession, day: date, seconds: float) -> str:
        """What to add to the plan's answer. No failure here fails the plan, and the results then stay unread."""
        translate = attempt.settings.translate
        try:
            async with asyncio.timeout(seconds):
                words = await self._add_tasks(attempt, models, day)
        except LeaseLost:
            raise
        except Exception as error:
            cause = escape_markdown(translate("common.verbatim", text=_cause(error, attempt))).rstrip(".。")
            words = translate("projects.second_pass_failed", day=day, cause=cause)
            self._notices.tell(f"second-pass:{attempt.run.id}", words, exposed=attempt.run.grant.exposed)
        added = {effect.result: effect.summary for effect in written_by(attempt, second_pass=True).values()}
        heading = translate("projects.added", count=len(added)) if added else ""
        return "\n\n".join(part for part in (heading, words, listed(added)) if part)

    async def _add_tasks(self, attempt: Attempt, models: ModelSession, day: date) -> str:
        tries = int(attempt.checkpoint(_TRIES) or 0)
        if tries >= _MOST_TRIES:
            raise Ended("failed", reason("runs.worker_died"))
        results = self._results.unread()
        if not (tries or results):
            return ""
        room = self._tools.room_to_add(day)
        if not (tries or room):
            return attempt.settings.translate("projects.no_room")
        attempt.save_checkpoint(_TRIES, str(tries + 1))

        def opening() -> Opening:
            if any(result.run.grant.read_inbox for result in results):
                attempt.expose_to_inbox()
            attempt.save_checkpoint(_READING, "\n".join(result.run.id for result in results))
            return self._prompt.opening(day, results, room)

        assignment = Assignment(Role(SECOND_PASS, "deep"), opening, tools=(self._tools.plan_tasks, read_more))
        ending = await self._loop.run(attempt, models, assignment)
        if not ending.done:
            raise Ended("failed", ending.cause or ending.text)
        self._results.mark_read((attempt.checkpoint(_READING) or "").splitlines())
        return ending.text


def _cause(error: Exception, attempt: Attempt) -> Reason | str:
    if isinstance(error, TimeoutError):
        return reason("clones.time_limit", seconds=f"{attempt.settings.clones.max_seconds:g}")
    if isinstance(error, Ended | Waiting | InputError):
        return error.reason
    if isinstance(error, Outage):
        return str(error)
    log.warning("the planner's second pass failed", run=attempt.run.id, error=describe(error))
    return describe(error)
