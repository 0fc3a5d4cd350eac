"""Models, toolsets and the clone runner."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from agent.wiring.pipeline import PipelineParts

if TYPE_CHECKING:
    from agent.clones.answering import Answers
    from agent.clones.attaching import Attacher
    from agent.clones.budget import Budget
    from agent.clones.condense import Condenser
    from agent.clones.instructions import Instructions
    from agent.clones.loop import CloneLoop
    from agent.clones.new_mail import NewMail
    from agent.clones.planner.run import Planner
    from agent.clones.prompting import Prompts
    from agent.clones.runner import CloneRunner
    from agent.clones.tool import Tool
    from agent.models.session import Models
    from agent.runs.traces import Traces


class CloneParts(PipelineParts):
    @cached_property
    def toolsets(self) -> dict[str, list[Tool]]:
        """Each built-in toolset, by the name that `tools:` grants."""
        from agent.clones.tool import tools_of
        from agent.clones.toolsets.calendar import ListingTools, TaskTools
        from agent.clones.toolsets.code import CodeTools
        from agent.clones.toolsets.mail import MailTools, ReplyTools
        from agent.clones.toolsets.memory import MemoryTools
        from agent.clones.toolsets.people import PeopleTools
        from agent.clones.toolsets.phone import PhoneTools
        from agent.clones.toolsets.recurring import SeriesScheduler
        from agent.clones.toolsets.rules import RuleTools
        from agent.clones.toolsets.settings import SettingsTools
        from agent.clones.toolsets.skills import SkillTools
        from agent.clones.toolsets.spawn import SpawnTools
        from agent.clones.toolsets.vault import VaultTools
        from agent.clones.toolsets.web import PageTools
        from agent.clones.toolsets.workspace import FileReader, WorkspaceTools
        from agent.store.phone import Phone

        series = SeriesScheduler(self.recurring_tasks, self.sender, self.flags)
        settings = SettingsTools(self.preferences, self.sender)
        tasks = TaskTools(
            self.calendar,
            self.task_changes,
            self.sender,
            self.timers,
            series,
            self.flags,
            self.notices,
            self.redact,
            self.clock,
        )
        reader = FileReader(self.workspaces, self.vault, self.vault_files, self.condenser)
        workspace = tools_of(reader, WorkspaceTools(self.workspaces, self.vault_files, self.redact))
        mail = [MailTools(self.mailbox, self._answers)] if self.settings.has_mail else []
        people = [PeopleTools(self.directories)] if self.directories else []
        rules = RuleTools(self.rules, self.owner_words, self.sender, self.notices, self.redact)
        return {
            "calendar": tools_of(
                ListingTools(self.calendar, self.appointments), tasks, settings, *self._appointment_tools(), *people
            ),
            "clones": tools_of(SpawnTools(self.flags)),
            "code": [*workspace, *CodeTools(self.code_runner, self.workspaces, self.skills).offered()],
            "files": tools_of(reader),
            "inbox": tools_of(*self._inbox_tools()),
            "mail": tools_of(ReplyTools(self._answers), *self._waiting_tools(), *mail, *people),
            "memory": tools_of(MemoryTools(self.memory, self.owner_words, self.redact, self.clock)),
            "phone": tools_of(PhoneTools(Phone(self.store), self.clock)),
            "skills": tools_of(SkillTools(self.skills)),
            "vault": tools_of(reader, VaultTools(self.vault, self.sender, self.redact), rules),
            "web": tools_of(PageTools(self.settings.verify.private_hosts), *self._search_tools()),
            "workspace": workspace,
        }

    @cached_property
    def models(self) -> Models:
        from agent.models.availability import Availability
        from agent.models.session import Models

        availability = Availability(self.vitals, self.flags, self.notices, self.redact, self.settings, self.clock)
        return Models(availability, self.settings)

    @cached_property
    def budget(self) -> Budget:
        from agent.clones.budget import Budget

        return Budget(self.spend, self.ledger, self.flags, self.notices, self.vitals, self.settings, self.clock)

    @cached_property
    def traces(self) -> Traces:
        from agent.runs.traces import Traces

        return Traces(self.records, self.redact)

    @cached_property
    def condenser(self) -> Condenser:
        from agent.clones.condense import Condenser

        return Condenser(self._prompts, self.flags, self.redact, self.settings)

    @cached_property
    def clone_runner(self) -> CloneRunner:
        from agent.clones.assignments import Assignments
        from agent.clones.gate import Gate
        from agent.clones.held_calls import HeldCalls
        from agent.clones.loop import CloneLoop
        from agent.clones.mcp.sign_ins import SignIns, report_lapse
        from agent.clones.reports import TaskReports
        from agent.clones.runner import CloneRunner
        from agent.clones.shown_urls import ShownUrls
        from agent.clones.toolbox import Toolbox
        from agent.clones.toolsets.held import HeldTools
        from agent.clones.toolsets.outsider import OutsiderTools
        from agent.clones.toolsets.plans import PlanTools
        from agent.clones.toolsets.waiting import AnswerTools
        from agent.clones.url_origins import UrlOrigins
        from agent.runs.conditions import without_inbox

        reports = TaskReports(self.projects, self.ledger, ShownUrls(self.flags), self.notices, self.redact, self.clock)
        outsider = OutsiderTools(self.sender, self.notices)
        assignments = Assignments(
            self._prompts,
            self._instructions,
            reports,
            PlanTools(self.plans, self.vault, self.clock),
            self.skills,
            self.memory,
            self.run_messages,
            self._answers,
            outsider,
            self.workspaces,
            self.approved_calls,
            self.hook_calls,
            HeldTools(self.approvals, self.held_replies),
            AnswerTools(self.waits, self.run_messages),
        )
        sign_ins = SignIns(self.mcp_tokens, partial(report_lapse, self.notices, self.settings, self.clock))
        toolbox = Toolbox(self.toolsets, sign_ins, self.settings, self.redact)
        gate = Gate(self.redact, HeldCalls(self.sender, self.redact), UrlOrigins(self.flags))
        loop = CloneLoop(toolbox, gate, self.traces, assignments.for_child)
        return CloneRunner(
            self.executor,
            self.models,
            self.budget,
            loop,
            assignments,
            reports,
            self._planner(loop),
            self.notices,
            self.approvals,
            self._new_mail.following if self.has_inbox else without_inbox,
        )

    def _appointment_tools(self) -> list[object]:
        from agent.clones.toolsets.appointments import AppointmentTools, FreeTimeTools

        tools: list[object] = [FreeTimeTools(self.appointments, self.clock)] if self.appointments.names else []
        if self.may_write_appointments:
            tools.append(AppointmentTools(self.appointments, self.sender, self.flags, self.redact, self.clock))
        return tools

    def _inbox_tools(self) -> list[object]:
        if not self.has_inbox:
            return []
        from agent.clones.toolsets.inbox import InboxReading, InboxSorting
        from agent.clones.toolsets.inbox_writing import InboxWriting
        from agent.inboxes.editor import MailEditor

        inboxes, clock = self.inboxes, self.clock
        editor = MailEditor(inboxes, self.inbox_changes, self.files.load)
        return [
            InboxReading(inboxes, self._new_mail, self.workspaces, clock),
            InboxSorting(inboxes, editor),
            InboxWriting(inboxes, editor, self.sender, self.attacher, self._is_morrows_address, self.redact, clock),
        ]

    def _is_morrows_address(self, address: str) -> bool:
        from agent.channels.mail.addresses import same_mailbox

        return self.settings.has_mail and same_mailbox(address, self.own_address())

    @cached_property
    def _new_mail(self) -> NewMail:
        from agent.clones.new_mail import NewMail

        return NewMail(self.inboxes, self.flags, self.clock)

    def _waiting_tools(self) -> list[object]:
        from agent.clones.toolsets.waiting import Parking, QuestionTools, ReplyWaitTools

        parking = Parking(self.waits, self.channels, self.workspaces, self.flags, self.clock)
        replies = [ReplyWaitTools(parking, self.waits, self.sender, self.clock)] if self.settings.has_mail else []
        return [QuestionTools(parking, self.waits, self.sender, self.limits, self.redact, self.clock), *replies]

    def _search_tools(self) -> list[object]:
        if not self.settings.search.provider:
            return []
        from agent.clones.toolsets.search import SearchTools
        from agent.search.client import SearchClient

        return [SearchTools(SearchClient(self.settings.search), self.budget, self.notices)]

    def _planner(self, loop: CloneLoop) -> Planner:
        from agent.clones.planner.capacity import DayCapacity
        from agent.clones.planner.history import WorkHistory
        from agent.clones.planner.naming import Names
        from agent.clones.planner.prompt import DayPrompt, FirstPassPrompt, SecondPassPrompt
        from agent.clones.planner.results import ExposedResults
        from agent.clones.planner.run import Planner
        from agent.clones.planner.second_pass import SecondPass
        from agent.clones.planner.sources import PlanningSources
        from agent.clones.planner.tools import PlannerTools
        from agent.clones.planner.toolsets import describe_toolsets
        from agent.clones.shown_urls import ShownUrls

        settings, clock, ledger, projects = self.settings, self.clock, self.ledger, self.projects
        names, capacity = Names(ledger), DayCapacity(self.budget, ledger, settings, clock)
        sources = PlanningSources(
            self.vault, self.memory, self.calendar, self.timers, self.appointments, names, self.notices, settings, clock
        )
        history = WorkHistory(ledger, self.progress, self.plans, self.owner_words, settings, clock)
        toolsets = describe_toolsets(self.toolsets, settings)
        day = DayPrompt(self._prompts, self._instructions, sources, history, toolsets, settings, clock)
        tools = PlannerTools(self.calendar, self.writer, self.plans, projects, capacity, clock)
        second_prompt = SecondPassPrompt(day, sources, projects, names, ShownUrls(self.flags), settings)
        results = ExposedResults(ledger, self.records, self.flags, clock)
        second_pass = SecondPass(loop, second_prompt, tools, results, self.notices)
        return Planner(
            loop, FirstPassPrompt(day, projects, capacity), tools, second_pass, self.vault, self.redact, clock
        )

    @cached_property
    def attacher(self) -> Attacher:
        from agent.clones.attaching import Attacher

        return Attacher(self.workspaces, self.files, self.redact)

    @cached_property
    def _instructions(self) -> Instructions:
        from agent.clones.instructions import Instructions

        return Instructions(self._prompts, self.rules, self.skills, self.notices, self.redact, self.settings)

    @cached_property
    def _prompts(self) -> Prompts:
        from agent.clones.prompting import Prompts

        return Prompts(self.settings, self.clock)

    @cached_property
    def _answers(self) -> Answers:
        from agent.clones.answering import Answers

        return Answers(
            self.sender, self.attacher, self.limits, self.follow_ups, self.notices, self.settings, self.clock
        )
