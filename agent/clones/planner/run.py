"""Run the planner for one day, and check what it wrote."""

from datetime import date

from agent.agenda.slots import slots_of
from agent.clones.assignment import Assignment
from agent.clones.clone import ROOT, Role
from agent.clones.conversation import Ending, read_checkpoint
from agent.clones.loop import CloneLoop
from agent.clones.planner.prompt import PlannerPrompt
from agent.clones.planner.tools import PlannerTools, written_by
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
from agent.text.strings import escape_markdown

_MAX_TOKENS = 32_000  # 228 tasks in one call, and the thinking before it


class Planner:
    def __init__(
        self, loop: CloneLoop, prompt: PlannerPrompt, tools: PlannerTools, vault: Vault, redact: Redactor, clock: Clock
    ) -> None:
        self._loop = loop
        self._prompt = prompt
        self._tools = tools
        self._vault = vault
        self._redact = redact
        self._clock = clock

    async def plan(self, attempt: Attempt, models: ModelSession, day: date) -> Ending:
        settings, is_preview = attempt.settings, attempt.run.trigger == "preview"
        if not attempt.run.started and not any(slot > self._clock() for slot in slots_of(day, settings).values()):
            return Ending(done=True, text=settings.translate("clones.no_slot_left"))
        assignment = Assignment(
            Role(ROOT, "deep"),
            lambda: self._prompt.opening(day, report_problems=not is_preview),
            tools=(self._tools.plan_tasks, read_more),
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
        written = written_by(attempt)
        if lost := self._tools.count_missing(day, written.keys()):
            return Ending.failed(reason("clones.plan_not_read_back", count=lost))
        titles = {effect.result: effect.summary for effect in written.values()}
        summary = _summary(attempt, titles, ending, self._tools.count_others(day, written.keys()))
        with log_and_continue("writing the day's note", run=attempt.run.id):  # the run's answer has the same text
            note = f"## {attempt.run.title}\n\n{self._redact(summary.text)}\n"
            self._vault.append(f"{DAYS}{day}.md", note, key=stable_key(attempt.run.id, "reasons"), exposed=False)
        return summary


def _summary(attempt: Attempt, titles: dict[str, str], ending: Ending, others: int = 0) -> Ending:
    heading = attempt.settings.translate("clones.planned", count=len(titles))
    if others:
        heading = attempt.settings.translate("clones.planned_more", count=others + len(titles), added=len(titles))
    lines = "\n".join(f"- {name} {escape_markdown(title)}" for name, title in sorted(titles.items()))
    return Ending(done=True, text="\n\n".join(part for part in (heading, ending.text, lines) if part))
