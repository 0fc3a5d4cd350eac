"""Tell the owner of the skills and notes that Morrow has to skip."""

from datetime import timedelta

from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.knowledge.skills import Skills
from agent.knowledge.vault import Vault
from agent.store.flags import Flags
from agent.store.notices import Notices
from agent.text.catalog import Reason
from agent.text.strings import escape_markdown

_READ_NOTES_EVERY = timedelta(days=1)  # it reads the whole vault
_REMIND_AFTER = timedelta(days=7)


class KnowledgeCheck:
    def __init__(self, skills: Skills, vault: Vault, flags: Flags, notices: Notices, settings: Settings) -> None:
        self._skills = skills
        self._vault = vault
        self._flags = flags
        self._notices = notices
        self._settings = settings

    def run(self) -> None:
        for problem in self._skills.problems():
            self._tell("knowledge.skill_skipped", problem)
        if self._flags.get("notes-checked"):
            return
        told_by_planner = self._vault.planning_notes().problems if self._settings.plan.enabled else []
        for problem in self._vault.unreadable_notes():
            if problem not in told_by_planner:
                self._tell("knowledge.note_skipped", problem)
        self._flags.set("notes-checked", keep=_READ_NOTES_EVERY)

    def _tell(self, code: str, problem: Reason) -> None:
        text = self._settings.translate(code, cause=escape_markdown(self._settings.translate(problem)))
        self._notices.tell(f"skipped:{stable_key(problem.model_dump_json())}", text, quiet_for=_REMIND_AFTER)
