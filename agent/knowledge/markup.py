"""Markdown notes: front matter, comments, the mark on outside text, and blocking of remote content."""

import re

EXPOSED_PROPERTY = "morrow-exposed"

# Anywhere in the note, so that a line typed above the front matter does not clear the mark.
_MARK = re.compile(rf"^{EXPOSED_PROPERTY}:(?![ \t]*false\b)", re.MULTILINE)
_MARK_LINE = re.compile(rf"^{EXPOSED_PROPERTY}:.*\n?", re.MULTILINE)
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(?=[\w\"'-]+[^\n:]{0,80}:|---)")
_FRONT_MATTER_END = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)

_IMAGE = re.compile(r"!(?=\[)(?!\[\[[\w ./#|-]{1,200}\]\](?![(\[]))")  # But not ![[a file of the vault]].
_TAG = re.compile(r"<(?=[A-Za-z/])(?![\w.+-]{1,64}@[\w.-]{1,255}>)")
_ACTIVE_BLOCK = re.compile(r"(?<=```|~~~)[ \t]*(?=mermaid|dataview)", re.IGNORECASE)
_FENCE = re.compile(r"(`{3,})[a-z]*")
_OTHER_BLOCK = re.compile(r"```|~~~|\$\$|%%|<[!?]")

_COMMENT_OR_CODE = re.compile(r"<!--|%%|^```|^~~~|`[^`\n]{1,200}`", re.MULTILINE)
_CLOSING = {"<!--": "-->", "%%": "%%", "```": "\n```", "~~~": "\n~~~"}


def normalise_newlines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def is_exposed(text: str) -> bool:
    return _MARK.search(text) is not None


def mark_exposed(text: str, newline: str = "\n") -> str:
    """With the exposed property in its front matter, whatever the text itself claims."""
    text = _MARK_LINE.sub("", text)
    line = f"{EXPOSED_PROPERTY}: true{newline}"
    start = _FRONT_MATTER.match(text)
    if start and _FRONT_MATTER_END.search(text, start.end()):
        return text[: start.end()] + line + text[start.end() :]
    return f"---{newline}{line}---{newline}{text}"


def block_remote_content(text: str, *, whole_note: bool = True) -> str:
    """Turn images into links and HTML into text, because loading a URL would leak whatever was written into it.

    Code blocks stay as they are, but only for as long as every Markdown reader would agree on where they lie.
    """
    lines = _ACTIVE_BLOCK.sub("text ", normalise_newlines(text)).split("\n")
    certain, fence = whole_note, ""
    for number, line in enumerate(lines):
        if certain and fence:
            if line == fence:
                fence = ""
            elif fence in line or line.startswith("---"):  # That may end front matter, where a fence is no fence.
                certain = False
        elif certain and (opening := _FENCE.fullmatch(line)):
            fence = opening[1]
        elif _OTHER_BLOCK.search(line):
            certain = False
        if not (certain and fence):
            lines[number] = _TAG.sub("&lt;", _IMAGE.sub("! ", line))
    return "\n".join(lines)


def without_comments(text: str) -> str:
    """Without HTML's `<!-- -->` and Obsidian's `%% %%`. A mark in code, or one that is never closed, is text."""
    kept, position, search_from = [], 0, 0
    unclosed: set[str] = set()
    while opening := _COMMENT_OR_CODE.search(text, search_from):
        mark, search_from = opening[0], opening.end()
        if mark not in _CLOSING or mark in unclosed:
            continue
        end = text.find(_CLOSING[mark], search_from)
        if end < 0:
            unclosed.add(mark)
            continue
        search_from = end + len(_CLOSING[mark])
        if mark in ("<!--", "%%"):
            kept.append(text[position : opening.start()])
            position = search_from
    return "".join(kept) + text[position:]


def split_front_matter(text: str) -> tuple[str, str]:
    """The YAML between the opening `---` lines, and the rest."""
    first, _, rest = text.lstrip().partition("\n")
    if first.rstrip() == "---" and (end := _FRONT_MATTER_END.search(rest)):
        return rest[: end.start()], rest[end.end() :].lstrip("\n")
    return "", text
