"""A label is Gmail's own on Gmail, and an IMAP keyword anywhere else, spelt as Thunderbird spells its tags."""

import re

from imapclient import imap_utf7

from agent.core.errors import InputError
from agent.inboxes.folder import Head, decoded_name

_NAME = re.compile(r"\w(?:[\w /.&+-]{0,58}\w)?")
# Servers purge or filter on these, so setting one could delete mail. Names that begin with \ $ or [ fail `_NAME`.
_RESERVED = {"trash", "bin", "spam", "junk", "deleted", "inbox", "sent", "draft", "drafts", "已删除", "垃圾邮件"}


def checked_label(name: str) -> str:
    label = name.strip()
    if not _NAME.fullmatch(label):
        raise InputError("A label's name is up to 60 letters, digits, spaces and - / . & +")
    if label.casefold() in _RESERVED:
        raise InputError(f"{label} is no label. Nothing in the owner's mailbox is ever deleted or marked as spam.")
    return label


def keyword(label: str) -> str:
    return str(imap_utf7.encode(label.replace(" ", "_")).decode())


def label_criteria(label: str, *, gmail: bool) -> list[str]:
    name = checked_label(label)
    return ["X-GM-LABELS", imap_utf7.encode(name).decode()] if gmail else ["KEYWORD", keyword(name)]


def labels_of(head: Head) -> list[str]:
    """Without those that servers and mail apps keep for themselves."""
    names = (*head.labels, *map(decoded_name, head.flags))
    return sorted(name for name in names if not name.startswith(("\\", "$")) and name.lower() != "nonjunk")
