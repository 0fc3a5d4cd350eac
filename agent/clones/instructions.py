"""The system prompts. Nothing in one changes from job to job, so that providers can cache it."""

from collections.abc import Mapping
from datetime import timedelta

from agent.clones.clone import ROOT, Role
from agent.clones.prompting import Prompts
from agent.core.log import log
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.knowledge.rules import Rules
from agent.knowledge.skills import Skills
from agent.store.notices import Notices
from agent.text.strings import escape_markdown

_REMIND_AFTER = timedelta(days=7)


class Instructions:
    def __init__(
        self, prompts: Prompts, rules: Rules, skills: Skills, notices: Notices, redact: Redactor, settings: Settings
    ) -> None:
        self._render = prompts.render
        self._rules = rules
        self._skills = skills
        self._notices = notices
        self._redact = redact
        self._settings = settings

    def for_clone(self, role: Role) -> str:
        has_skills, is_child = "skills" in role.toolsets, role.path != ROOT
        if has_skills and not is_child:
            for problem in self._skills.problems():
                log.warning("a skill is skipped", cause=self._redact(problem.words("en")))
        skills = self._skills.offered() if has_skills else []
        return self._render("system", child=is_child, toolsets=role.toolsets, skills=skills, rules=self._in_force())

    def for_judge(self) -> str:
        return self._render("judge_system", rules=self._in_force())

    def for_planner(self, toolsets: Mapping[str, str], *, second_pass: bool) -> str:
        return self._render(
            "planner_system",
            second_pass=second_pass,
            toolsets=toolsets,
            settings=self._settings,
            skills=self._skills.offered(),
            rules=self._in_force(),
        )

    def _in_force(self) -> str:
        """The rules. The owner hears of any that no run will see."""
        rules, translate = self._rules.read(), self._settings.translate
        for problem in rules.problems:
            text = translate("rules.not_in_force", cause=escape_markdown(translate(problem)))
            self._notices.tell(f"rules:{stable_key(problem.model_dump_json())}", text, quiet_for=_REMIND_AFTER)
        return rules.text
