"""Run a model's Python or shell in a workspace: confined, or not at all."""

import os
import shutil
import stat
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Literal

from agent.core.settings.workspace import WorkspaceLimits
from agent.text.catalog import Reason, reason
from agent.workspace.folders import FileInfo, Workspace, remove_all
from agent.workspace.jobs import PATH, Job, JobResult, Limits, always_readable, run_job
from agent.workspace.self_check import confinement_problem
from agent.workspace.usage import DEEPEST, walk

Language = Literal["python", "shell"]

# scripts/code-libraries.sh fills this folder. Morrow imports nothing from it, so it can arrive while Morrow runs.
LIBRARIES = Path(sys.prefix, "code-libraries")
_LIBRARY_NAMES = {
    "pandas": "pandas",
    "matplotlib": "matplotlib",
    "openpyxl": "openpyxl",
    "docx": "python-docx",
    "pptx": "python-pptx",
    "reportlab": "reportlab",
}
_CHINESE_FONT = "share/fonts/wqy-microhei.ttc"
# Node and git stop when they are refused their settings in /etc.
_NO_SYSTEM_SETTINGS = {"OPENSSL_CONF": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}


@dataclass(frozen=True)
class CodeResult:
    job: JobResult
    changed: list[FileInfo]
    deleted: list[str]
    is_full: bool = False  # the workspace is still past its size, so the next job would be stopped too


class CodeRunner:
    def __init__(self, home: Path, settings: WorkspaceLimits, libraries: Path = LIBRARIES, zone: str = "UTC") -> None:
        self._home = home
        self._zone = zone
        self._libraries = libraries
        self.limits = Limits(
            seconds=settings.code_seconds,
            memory=settings.code_memory_megabytes * 2**20,
            disk=settings.megabytes * 2**20,
        )

    def problem(self) -> Reason | None:
        """Why no code can be run here, and how to mend it."""
        for folder in (*always_readable(), str(self._libraries)):
            if self._home.resolve().is_relative_to(Path(folder).resolve()):
                return reason("workspace.home_is_readable", folder=folder)
        return confinement_problem()

    def libraries(self) -> list[str]:
        return [name for module, name in _LIBRARY_NAMES.items() if (self._libraries / module).is_dir()]

    def has_module(self, name: str) -> bool:
        folders = [str(self._libraries), *filter(_job_can_read, filter(None, sys.path))]
        return name in sys.stdlib_module_names or PathFinder.find_spec(name, folders) is not None

    def has_program(self, name: str) -> bool:
        found = shutil.which(name, path=PATH)
        return found is not None and _job_can_read(found)

    def has_chinese_font(self) -> bool:
        return (self._libraries / _CHINESE_FONT).exists()

    def run(
        self, workspace: Workspace, code: str, language: Language, readable: Sequence[Path], cancel: threading.Event
    ) -> CodeResult:
        scratch = workspace.root / "scratch"
        with workspace.lock():
            remove_all(filter(Path.exists, [scratch]))  # a killed worker leaves one
            scratch.mkdir()
            script = scratch / ("job.py" if language == "python" else "job.sh")
            script.write_text(code, encoding="utf-8", errors="replace")
            shell = shutil.which("bash", path=PATH) or "/bin/sh"  # models write for bash
            command = [sys.executable if language == "python" else shell, str(script)]
            before, entries = workspace.files(), {path: status for path, status, _ in walk(workspace.folder)}
            job = Job(
                command,
                workspace.folder,
                scratch,
                [self._libraries, *readable],
                self._environment(workspace),
                self.limits,
            )
            result = run_job(job, cancel)
            # Left in place, what a job added past the limit would stop every later job.
            overflow = _created_since(entries, workspace.folder) if result.exceeded in ("disk", "files") else []
            remove_all([scratch, *overflow])
            after = workspace.files()
        left, unchanged = {file.path for file in after}, set(before)
        changed = [file for file in after if file not in unchanged]
        deleted = [file.path for file in before if file.path not in left]
        return CodeResult(result, changed, deleted, sum(file.size for file in after) > self.limits.disk)

    def _environment(self, workspace: Workspace) -> dict[str, str]:
        return {
            "PYTHONPATH": f"{self._libraries}:{workspace.folder}",
            "XDG_DATA_HOME": str(self._libraries / "share"),  # where matplotlib looks for fonts
            "MATPLOTLIBRC": str(self._libraries / "share"),
            "MPLBACKEND": "agg",
            "TZ": self._zone,
            **_NO_SYSTEM_SETTINGS,
            **({"CHINESE_FONT": str(self._libraries / _CHINESE_FONT)} if self.has_chinese_font() else {}),
        }


def _created_since(before: dict[Path, os.stat_result], folder: Path) -> list[Path]:
    """A file that was only moved is not new, and nor are the folders that now hold it."""

    def identity(status: os.stat_result) -> tuple[int, int]:
        return status.st_ino, status.st_mtime_ns  # a deleted file's inode is used again

    old, now = {identity(status) for status in before.values()}, list(walk(folder))
    moved = [path for path, it, depth in now if stat.S_ISREG(it.st_mode) and identity(it) in old and depth <= DEEPEST]
    kept = {*before, *moved, *(parent for path in moved for parent in path.parents)}
    return [path for path, _, _ in now if path not in kept]


def _job_can_read(path: str) -> bool:
    return any(Path(os.path.realpath(path)).is_relative_to(os.path.realpath(each)) for each in always_readable())
