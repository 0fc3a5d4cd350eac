"""The `code` toolset."""

import asyncio
import threading
from dataclasses import replace
from pathlib import Path

from agent.clones.clone import Clone
from agent.clones.tool import Result, Tool, tool
from agent.clones.toolsets.workspace import file_lines
from agent.core.errors import InputError
from agent.knowledge.skills import Skills
from agent.models.messages import ToolCall, ToolResult
from agent.workspace.code import CodeResult, CodeRunner, Language
from agent.workspace.folders import Workspace, Workspaces
from agent.workspace.jobs import Limits
from agent.workspace.usage import DEEPEST

_LONGEST_CODE = 200_000


class CodeTools:
    def __init__(self, runner: CodeRunner, workspaces: Workspaces, skills: Skills) -> None:
        self._runner = runner
        self._workspaces = workspaces
        self._skills = skills

    def offered(self) -> list[Tool]:
        """Nothing where code cannot be confined."""
        return [] if self._runner.problem() else [replace(self.run_code, details=self._installed)]

    def _installed(self) -> str:
        libraries = self._runner.libraries()
        has = f"Python has {', '.join(libraries)}." if libraries else "Python has only its standard library."
        if "openpyxl" in libraries:
            has += " Write values in sheets: no formula is calculated."
        if self._runner.has_chinese_font():
            has += " For Chinese in a PDF, register the font file $CHINESE_FONT."
        return has

    @tool(reads="mixed", sensitive=True)
    async def run_code(self, clone: Clone, code: str, language: Language = "python") -> Result:
        """Run code in your workspace, with no network. Print what you need to see. Only files last between calls."""
        if len(code) > _LONGEST_CODE:
            raise InputError(f"Code holds {_LONGEST_CODE:,} characters at most.")
        attempt, workspace = clone.attempt, self._workspaces.of(clone.run)
        checkpoint = f"job:{clone.role.path}:{clone.call_id}"
        saved = attempt.checkpoint(checkpoint)
        if saved is None:
            attempt.check_not_paused()
            if clone.run.grant.exposed:
                workspace.mark_exposed()
            attempt.save_checkpoint(checkpoint, "")  # found empty after a crash, it means that the job was cut off
            finished = await self._run(clone, workspace, code, language)
            answer = ToolResult(
                call_id=clone.call_id, text=_report(finished, self._runner.limits), is_error=not finished.job.succeeded
            )
            attempt.save_checkpoint(checkpoint, answer.model_dump_json())
        else:
            answer = ToolResult.model_validate_json(saved) if saved else _interrupted(clone, workspace)
        return Result(answer.text, is_error=answer.is_error, outside_text=workspace.is_exposed, written_by_run=True)

    async def _run(self, clone: Clone, workspace: Workspace, code: str, language: Language) -> CodeResult:
        cancel = threading.Event()
        try:
            return await asyncio.to_thread(
                self._runner.run, workspace, code, language, self._loaded_skills(clone), cancel
            )
        finally:
            cancel.set()  # the attempt's time limit cancels this task, but not its thread

    def _loaded_skills(self, clone: Clone) -> list[Path]:
        calls = (part for part in clone.conversation.model_parts() if isinstance(part, ToolCall))
        names = {str(call.arguments.get("name")) for call in calls if call.name == "read_skill"}
        if "skills" not in clone.role.toolsets:  # it may have written such a call all the same
            names = set()
        if clone.attempt.task:
            names.add(clone.attempt.task.directives.skill)
        return [folder for name in names if (folder := self._skills.folder_of(name))]


def _interrupted(clone: Clone, workspace: Workspace) -> ToolResult:
    text = (
        "Morrow restarted while this code ran. It was not run again, and any file may be missing or half written. "
        f"The workspace now holds:\n{file_lines(workspace.files())}"
    )
    return ToolResult(call_id=clone.call_id, text=text, is_error=True)


def _report(result: CodeResult, limits: Limits) -> str:
    job, removed = result.job, "The files that it created were removed."
    stopped = {
        "time": f"it ran for more than {limits.seconds:g} seconds. Do less in one call.",
        "memory": f"it used more than {limits.memory // 2**20} MiB of memory. Work in pieces.",
        "processes": f"it had more than {limits.processes} processes and threads.",
        "disk": f"the workspace passed {limits.disk // 2**20} MiB. {removed}",
        "files": f"the workspace passed {limits.files:,} files, or folders {DEEPEST} deep. {removed}",
        "output": f"it printed more than {limits.output // 2**20} MiB. Write to a file instead.",
        "cancelled": "the run is over.",
    }
    parts = [job.output.strip()]
    if job.exceeded:
        parts.append(f"Stopped: {stopped[job.exceeded]}")
    elif job.status:
        parts.append(f"It ended with status {job.status}.")
    if result.is_full:
        parts.append("The workspace is still too full for code to run. Make room with list_files and delete_file.")
    if result.changed:
        parts.append(f"Written:\n{file_lines(result.changed)}")
    if result.deleted:
        parts.append(f"Deleted: {', '.join(result.deleted)}")
    return "\n".join(filter(None, parts)) or "It printed nothing and changed no file."
