"""Delete the files that have outlived `workspace.keep_days`."""

from collections.abc import Collection
from datetime import timedelta

from agent.core.channel import StoredFile
from agent.core.clock import system_clock
from agent.store.files import FileStore
from agent.workspace.folders import Workspaces


def prune_files(workspaces: Workspaces, files: FileStore, in_use: Collection[StoredFile], keep_days: int) -> None:
    """Those that are `in_use` stay, however old."""
    before = system_clock() - timedelta(days=keep_days)  # the clock that dated the files
    workspaces.prune(before)
    files.prune(before, in_use)
