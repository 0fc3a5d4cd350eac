"""Run the planner for one day, and check what it wrote."""

import time
from datetime import date

from agent.agenda.slots import slots_of
from agent.clones.assignment import Assignment
from agent.clones.clone import ROOT, Role
from agent.clones.conversation import Ending, read_checkpoint
from agent.clones.loop import CloneLoop
from agent.clones.planner.prompt import FirstPassPrompt
from agent.clones.planner.second_pass import SecondPass
from agent.clones.planner.tools import PlannerTools, listed, written_by
from agent.clones.toolsets.general import read_more
from agent.core.clock import Clock
from agent.core.log import log_and_continue
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.knowledge.layout import DAYS
from agent.knowledge.vault import Vault
from agent.models.session import ModelSession
from agent.runs.attempt import Attempt
from agent.text.catalog import reason

_MAX_TOKENS = 32_000  # 228 tasks in one call, and the thinking before it
_SHARE_OF_TIME_LEFT = 0.8  # the second pass must stop before the run's own limit fails the whole plan


class Planner:
    def __init__(
        self,
        loop: CloneLoop,
        prompt: FirstPassPrompt,
        tools: PlannerTools,
        second_pass: SecondPass,
        vault: Vault,
        redact: Redactor,
        clock: Clock,
    ) -> None:
        self._loop = loop
        self._prompt = prompt
        self._tools = tools
        self._second_pass = second_pass
        self._vault = vault
        self._redact = redact
        self._clock = clock

    async def plan(self, attempt: Attempt, models: ModelSession, day: date) -> Ending:
        settings = attempt.settings
        if not attempt.run.started and not any(slot > self._clock() for slot in slots_of(day, settings).values()):
            return Ending(done=True, text=settings.translate("clones.no_slot_left"))
        deadline = time.monotonic() + settings.clones.max_seconds
        first = await self._first_pass(attempt, models, day)
        if not first.done or attempt.run.trigger == "preview" or not settings.plan.max_added:
            return first
        more = await self._second_pass.run(attempt, models, day, _SHARE_OF_TIME_LEFT * (deadline - time.monotonic()))
        return Ending(done=True, text=f"{first.text}\n\n{more}".strip())

    async def _first_pass(self, attempt: Attempt, models: ModelSession, day: date) -> Ending:
        is_preview = attempt.run.trigger == "preview"
        assignment = Assignment(
            Role(ROOT, "deep"),
            lambda: self._prompt.opening(day, report_problems=not is_preview),
            tools=(self._tools.plan_tasks, self._tools.declare_short_day, read_more),
            max_tokens=_MAX_TOKENS,
        )
        ending = await self._loop.run(attempt, models, assignment)
        if not ending.done:
            return ending
        if is_preview:
            saved = read_checkpoint(attempt.checkpoint(ROOT))
            return _summary(
                attempt, {name: title for name, (_, title) in (saved.previewed if saved else {}).items()}, ending
            )
        written = written_by(attempt, second_pass=False)
        if lost := self._tools.count_missing(day, written.keys()):
            return Ending.failed(reason("clones.plan_not_read_back", count=lost))
        titles = {effect.result: effect.summary for effect in written.values()}
        summary = _summary(attempt, titles, ending, self._tools.count_others(day, attempt.run.id))
        with log_and_continue("writing the day's note", run=attempt.run.id):  # the run's answer has the same text
            note = f"## {attempt.run.title}\n\n{self._redact(summary.text)}\n"
            self._vault.append(f"{DAYS}{day}.md", note, key=stable_key(attempt.run.id, "reasons"), exposed=False)
        return summary


def _summary(attempt: Attempt, titles: dict[str, str], ending: Ending, others: int = 0) -> Ending:
    translate = attempt.settings.translate
    heading = translate("clones.planned", count=len(titles))
    if others:
        heading = translate("clones.planned_more", count=others + len(titles), added=len(titles))
    if attempt.run.short_on_purpose:
        heading = f"{heading} {translate('projects.short_on_purpose')}"
    return Ending(done=True, text="\n\n".join(part for part in (heading, ending.text, listed(titles)) if part))
