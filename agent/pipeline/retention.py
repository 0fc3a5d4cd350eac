"""Delete the files that have outlived `workspace.keep_days`."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from agent.core.channel import OutgoingMessage
from agent.store.files import FileStore
from agent.workspace.folders import Workspaces


def prune_files(
    workspaces: Workspaces, files: FileStore, waiting: Iterable[object], keep_days: int, now: datetime
) -> None:
    """`waiting` is what is queued or held for approval. Its attachments stay, however old."""
    before = now - timedelta(days=keep_days)
    workspaces.prune(before)
    files.prune(before, [file for each in waiting if isinstance(each, OutgoingMessage) for file in each.attachments])
