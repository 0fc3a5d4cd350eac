"""What the clones queue does with a run."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from agent.clones.assignments import Assignments
from agent.clones.budget import Budget, RunAllowance
from agent.clones.conversation import Ending
from agent.clones.judge import skip_unless_yes
from agent.clones.loop import CloneLoop
from agent.clones.planner.run import Planner
from agent.clones.reports import TaskReports
from agent.core.errors import Outage
from agent.messaging.approvals import Approvals
from agent.models.session import Models, ModelSession
from agent.runs.attempt import Attempt
from agent.runs.execute import Executor
from agent.runs.interrupts import Ended
from agent.store.notices import Notices
from agent.text.catalog import reason


class CloneRunner:
    def __init__(
        self,
        executor: Executor,
        models: Models,
        budget: Budget,
        loop: CloneLoop,
        assignments: Assignments,
        reports: TaskReports,
        planner: Planner,
        notices: Notices,
        approvals: Approvals,
        following_new_mail: Callable[[Attempt], AbstractContextManager[None]],
    ) -> None:
        self._executor = executor
        self._models = models
        self._budget = budget
        self._loop = loop
        self._assignments = assignments
        self._reports = reports
        self._planner = planner
        self._notices = notices
        self._approvals = approvals
        self._following_new_mail = following_new_mail

    def run(self, run_id: str) -> None:
        self._executor.execute(run_id, self._attempt)
        with suppress(Outage):  # the next tick asks
            self._approvals.ask_waiting()

    def _attempt(self, attempt: Attempt) -> str:
        with self._following_new_mail(attempt):
            return asyncio.run(self._within_time_limit(attempt))

    async def _within_time_limit(self, attempt: Attempt) -> str:
        seconds = attempt.settings.clones.max_seconds
        allowance = RunAllowance(self._budget, attempt.lease, attempt.run)
        try:
            async with asyncio.timeout(seconds) as limit, self._models.session(allowance) as models:
                ending = await self._work(attempt, models)
        except TimeoutError:
            if not limit.expired():
                raise
            raise Ended("failed", reason("clones.time_limit", seconds=f"{seconds:g}")) from None
        if not ending.done:
            raise Ended("failed", ending.cause or ending.text)
        return ending.text

    async def _work(self, attempt: Attempt, models: ModelSession) -> Ending:
        task = attempt.task
        if attempt.run.day:
            return await self._planner.plan(attempt, models, attempt.run.day)
        if task is None:
            return await self._loop.run(attempt, models, self._assignments.for_message(attempt))
        if task.directives.only_if:
            judgement = await self._loop.run(attempt, models, self._assignments.for_judge(attempt, task))
            skip_unless_yes(attempt, task.directives.only_if, judgement, self._notices)
        ending = await self._loop.run(attempt, models, self._assignments.for_task(attempt, task))
        self._reports.conclude(attempt, ending)
        return ending
