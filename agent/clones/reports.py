"""What a task leaves for later work: a checked value for the planner, and its project's note."""

from agent.agenda.markers import provenance_of
from agent.agenda.task import Task, grant_of
from agent.clones.clone import ROOT, Clone
from agent.clones.conversation import Conversation, Ending, read_checkpoint
from agent.clones.shown_urls import ShownUrls
from agent.clones.tool import Tool, tool
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import Finding
from agent.core.secrets import Redactor
from agent.knowledge.projects import Project, Projects, Report, same_project
from agent.models.messages import ToolCall
from agent.runs.attempt import Attempt
from agent.store.ledger import Ledger
from agent.store.notices import Notices
from agent.text.strings import escape_markdown

_REPORT = "report"  # a checkpoint


class TaskReports:
    def __init__(
        self, projects: Projects, ledger: Ledger, urls: ShownUrls, notices: Notices, redact: Redactor, clock: Clock
    ) -> None:
        self._projects = projects
        self._ledger = ledger
        self._urls = urls
        self._notices = notices
        self._redact = redact
        self._clock = clock

    def begin(self, attempt: Attempt, task: Task) -> Project | None:
        """The task's project: the one that it names, or else that of the run that set it."""
        provenance, grant = provenance_of(task.event), grant_of(task.event)
        parent = self._ledger.get(provenance.parent) if provenance and provenance.parent else None
        inherited = parent.project if parent else ""
        name, project = task.directives.project or inherited, None
        # Naming a project reads and writes a note, so it must not be a way round a grant that lacks the vault.
        if name and (grant.tools is None or "vault" in grant.tools or same_project(name, inherited)):
            may_start = bool(task.directives.project) and not grant.exposed
            today = attempt.settings.date_at(self._clock())
            project = self._projects.start(name, today) if may_start else self._projects.get(name)
        attempt.save(lambda run: run.join_project(project.name if project else ""))
        return project

    def sources(self, project: Project | None) -> list[str]:
        return self._urls.among(project.text) if project and project.exposed else []

    def tools(self, attempt: Attempt) -> list[Tool]:
        """Only where the planner will build on the result."""
        grant = attempt.run.grant
        is_planned = grant.origin == "planner" and grant.tools != frozenset()
        return [self.report_result] if attempt.run.project or is_planned else []

    @tool(reads="own", speaks=True)
    def report_result(
        self,
        clone: Clone,
        finding: Finding,
        stands: str | None = None,
        next: str | None = None,
        waiting_for: str | None = None,
    ) -> str:
        """Before you end, tell the planner how far you got. The rest replace those parts of the project's note."""
        stands, next, waiting_for = (text and self._redact(text) for text in (stands, next, waiting_for))
        report = Report(finding=finding, stands=stands, next=next, waiting_for=waiting_for)
        clone.attempt.save_checkpoint(_REPORT, report.model_dump_json())
        return "Noted. Your last words are kept as what was found."

    def conclude(self, attempt: Attempt, ending: Ending) -> None:
        """Safe to repeat. A task that reported nothing answered if it finished, and met a dead end if it gave up."""
        conversation, saved = read_checkpoint(attempt.checkpoint(ROOT)), attempt.checkpoint(_REPORT)
        if conversation is None or not (ending.done or _gave_up(conversation)):
            return
        report = Report.model_validate_json(saved) if saved else Report(finding="answered")
        if not ending.done and report.finding == "answered":
            report = report.model_copy(update={"finding": "dead_end"})
        report = report.model_copy(update={"found": self._redact(ending.text)})
        attempt.save(lambda run: run.record_finding(report.finding))
        if attempt.run.grant.exposed:
            self._urls.record(report.model_dump(), conversation)
        if attempt.run.project:
            self._update_project(attempt, report)

    def _update_project(self, attempt: Attempt, report: Report) -> None:
        run, settings = attempt.run, attempt.settings
        project = self._projects.get(run.project)
        if project is None:  # the owner has deleted it meanwhile
            return
        try:
            self._projects.update(
                project.path,
                report,
                key=f"{run.id}\n{run.edition}",
                today=settings.date_at(self._clock()),
                title=self._redact(run.title),
                exposed=run.grant.exposed,
            )
        except InputError as error:
            why = escape_markdown(settings.translate(error.reason))
            text = settings.translate("projects.not_updated", path=escape_markdown(project.path), why=why)
            self._notices.tell(f"project:{run.id}", text)


def _gave_up(conversation: Conversation) -> bool:
    return any(isinstance(part, ToolCall) and part.name == "give_up" for part in conversation.model_parts())
