"""Progress by goal, for the evening message. No model writes it."""

from dataclasses import dataclass
from datetime import date, timedelta

from agent.core.run import Run, stable_key
from agent.core.settings import Settings
from agent.knowledge.projects import STALLED_DAYS, Project, Projects
from agent.knowledge.vault import Vault
from agent.knowledge.words import keywords
from agent.store.flags import Flags
from agent.text.strings import escape_markdown, one_line

_REMEMBERED = timedelta(days=400)
_GOALS_NAMED = 5  # of those with no project
_STEM = 5  # letters, so that "install" meets "installer"


@dataclass(frozen=True)
class GoalLine:
    checked: str  # Markdown that holds no outside text
    detail: str = ""  # what the project's note says
    exposed: bool = False  # whether `detail` is outside text


class GoalProgress:
    def __init__(self, projects: Projects, vault: Vault, flags: Flags, settings: Settings) -> None:
        self._projects = projects
        self._vault = vault
        self._flags = flags
        self._settings = settings

    def lines(self, runs: list[Run], today: date) -> list[GoalLine]:
        """`runs` are those that ended since the last evening message."""
        projects, translate = self._projects.all(), self._settings.translate
        lines = [self._about(project, runs, today) for project in projects if project.is_active]
        named = {stem for project in projects for stem in _stems(project.name)}
        unworked = [goal for goal in self._vault.planning_notes().goals() if named.isdisjoint(_stems(goal))]
        stalled = [goal for goal in unworked if (today - self._first_seen(goal, today)).days >= STALLED_DAYS]
        return lines + [
            GoalLine(f"**{escape_markdown(one_line(goal, 80))}** {translate('projects.no_project')}")
            for goal in stalled[:_GOALS_NAMED]
        ]

    def _about(self, project: Project, runs: list[Run], today: date) -> GoalLine:
        translate = self._settings.translate
        count = sum(run.project == project.name and run.finding in ("answered", "partly") for run in runs)
        moved = project.moved if project.moved and project.moved <= today else self._first_seen(project.path, today)
        if count:
            news = translate("projects.moved", count=count)
        elif (today - moved).days >= STALLED_DAYS:
            news = translate("projects.stalled", since=moved)
        else:
            news = translate("projects.no_news")
        if project.finding == "needs_owner":
            news += f" {translate('projects.needs_you')}"
        detail = escape_markdown(one_line(project.stands, 240))
        if project.waiting_for:
            detail += " " + translate("projects.waiting", who=escape_markdown(one_line(project.waiting_for, 120)))
        return GoalLine(f"**{escape_markdown(project.name)}** {news}", detail.strip(), project.exposed and bool(detail))

    def _first_seen(self, what: str, today: date) -> date:
        flag = f"goal-seen:{stable_key(what)}"
        self._flags.set_once(flag, str(today), _REMEMBERED)
        seen = self._flags.value_as_time(flag)
        return seen.date() if seen else today


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in keywords(text)}
