"""Note names as people type them and as sync programs change them."""

import re
from collections.abc import Iterable

from agent.knowledge.layout import OPEN_THREADS, RESEARCH, RULES, STANDING_ORDERS, TEXT_SUFFIXES
from agent.text.strings import casefolded

GOALS_NOTE = "goals.md"

# Syncthing; Dropbox, Nextcloud and Obsidian Sync; ownCloud; Seafile; Nutstore; Synology; the Chinese clients.
_CONFLICT = re.compile(
    r"\.sync-conflict-\d{8}|\([^/()]{0,80}conflicted copy|_conflict-\d{8}|\(sfconflict |-nsconflict-|_conflict\.\w+$"
    r"|冲突(?:的?副本|文件)|衝突的?[副複]本",
    re.IGNORECASE,
)
_LINK = re.compile(r"!?\[\[([^\[\]#|]+)(?:[#|][^\[\]]*)?\]\]")
_STEM = re.compile(r"([^./]+)(?:\.(?:md|markdown|txt))*(?:\.(?:docx?|odt|pages|pdf|rtf))?")  # Not "goals.old.md".
_STANDARD = {
    **dict.fromkeys(("goals", "目标"), GOALS_NOTE),
    **dict.fromkeys(("standingorders", "长期指令"), STANDING_ORDERS),
    **dict.fromkeys(("rules", "规则"), RULES),
    **dict.fromkeys(("openthreads", "未了事项"), OPEN_THREADS),
    **dict.fromkeys(("pendingresearch", "待研究的问题"), RESEARCH),
}


def is_text(path: str) -> bool:
    return path.lower().endswith(TEXT_SUFFIXES)


def is_conflict_copy(path: str) -> bool:
    return _CONFLICT.search(path) is not None


def standard_note(name: str) -> str | None:
    """The standard note that a name at the top of the vault stands for, whatever its case, spacing and suffixes."""
    match = _STEM.fullmatch(casefolded(_CONFLICT.split(name)[0]))
    return _STANDARD.get(re.sub(r"[\s_-]", "", match[1])) if match else None


def link_target(text: str) -> str | None:
    """The name in `[[Name#Heading|shown words]]`, or None if the text is not such a link."""
    return match[1].strip() if (match := _LINK.fullmatch(text)) else None


def matching(name: str, paths: Iterable[str], *, anywhere: bool) -> list[str]:
    """The paths that a name can mean, in any case and with or without ".md". A whole path wins over the end of one."""
    wanted = (casefolded(f"{name}.md"), casefolded(name))
    endings = tuple(f"/{each}" for each in wanted) if anywhere else ()
    folded = {path: casefolded(path) for path in paths}
    whole = [path for path in folded if folded[path] in wanted]
    return whole or [path for path in folded if folded[path].endswith(endings)]
