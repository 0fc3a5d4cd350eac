"""Delete the files that have outlived `workspace.keep_days`."""

from collections.abc import Iterable
from datetime import timedelta

from agent.core.channel import OutgoingMessage
from agent.core.clock import system_clock
from agent.store.files import FileStore
from agent.workspace.folders import Workspaces


def prune_files(workspaces: Workspaces, files: FileStore, waiting: Iterable[object], keep_days: int) -> None:
    """`waiting` is what is queued or held for approval. Its attachments stay, however old."""
    before = system_clock() - timedelta(days=keep_days)  # the clock that dated the files
    workspaces.prune(before)
    files.prune(before, [file for each in waiting if isinstance(each, OutgoingMessage) for file in each.attachments])
