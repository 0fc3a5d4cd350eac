"""Projects: one note for each goal that is being worked on, which its tasks start from and bring up to date."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import get_args

from pydantic import BaseModel

from agent.core.errors import InputError
from agent.core.run import Finding
from agent.core.settings import Settings
from agent.knowledge.folders import digest
from agent.knowledge.layout import PROJECTS
from agent.knowledge.markup import split_front_matter, without_comments
from agent.knowledge.names import is_conflict_copy
from agent.knowledge.vault import Note, Vault
from agent.text.catalog import Language, translate
from agent.text.strings import casefolded, one_line

STALLED_DAYS = 7

_SECTIONS = ("stands", "found", "next", "waiting_for")
_LANGUAGES: tuple[Language, ...] = get_args(Language)
_HEADING = re.compile(r"^(?=#{1,2} )", re.MULTILINE)
_ENDED = ("done", "paused", "dropped", "完成", "已完成", "暂停", "放弃")
_LONGEST_PART = 1500
_TRIES = 3


class Report(BaseModel, frozen=True):
    """What a task says of its work. None leaves a section as it is."""

    finding: Finding
    found: str = ""
    stands: str | None = None
    next: str | None = None
    waiting_for: str | None = None


@dataclass(frozen=True)
class Project:
    """In an exposed one, `text` and the sections are outside text. The rest is checked."""

    name: str
    path: str
    exposed: bool
    is_active: bool
    moved: date | None
    finding: Finding | None
    text: str
    stands: str
    next: str
    waiting_for: str

    def excerpt(self, limit: int) -> str:
        """Findings are oldest first and lie in the middle, so a long note loses the oldest of them."""
        if len(self.text) <= limit:
            return self.text
        return f"{self.text[: limit // 3]}\n[Cut. {self.path} has the rest.]\n{self.text[-limit * 2 // 3 :]}"


class Projects:
    def __init__(self, vault: Vault, settings: Settings) -> None:
        self._vault = vault
        self._settings = settings

    def all(self) -> list[Project]:
        """A note is one once the owner or the planner names it in a task, or gives it a status. So an exposed run
        begins none, and the owner's other notes in the folder are left alone."""
        projects = []
        for path in self._paths():
            with suppress(InputError):  # the daily check of the vault names a note that cannot be read
                note = self._vault.read(path)
                if not note.exposed and _property(split_front_matter(note.text)[0], "status"):
                    self._vault.vouch_for_name(path)
                if self._vault.is_name_vouched(path):
                    projects.append(_project(path, note))
        return projects

    def get(self, name: str) -> Project | None:
        return next((each for each in self.all() if same_project(each.name, name)), None)

    def start(self, name: str, today: date) -> Project:
        """The project, begun now or earlier. `name` must not be outside text."""
        path = next((each for each in self._paths() if same_project(_name(each), name)), "")
        if not path:
            path = f"{PROJECTS}{name}.md"
            sections = "".join(f"\n## {self._heading(section)}\n" for section in _SECTIONS)
            text = f"---\nstatus: active\nmoved: {today}\n---\n# {name}\n{sections}"
            with suppress(InputError):  # another task began it just now; if not, reading it fails below
                self._vault.write(path, text, version=None, exposed=False)
        note = self._vault.read(path)
        self._vault.vouch_for_name(path)
        return _project(path, note)

    def update(self, path: str, report: Report, *, key: str, today: date, title: str, exposed: bool) -> None:
        """Once for `key`. Whatever else the owner has written in the note stays."""
        tag = f"^{digest(key)[:8]}"  # Obsidian's way to name a line
        for tries_left in reversed(range(_TRIES)):
            note = self._vault.read(path)
            if tag in note.text:
                return
            entry = f"- {today}, {self._words(report.finding)}, {_line(title)}: {_line(report.found)} {tag}"
            try:
                text = self._updated(note.text, report, entry, today)
                self._vault.write(path, text, version=note.version, exposed=exposed)
                return
            except InputError:  # most likely another task of the project was first
                if not tries_left:
                    raise

    def _updated(self, text: str, report: Report, entry: str, today: date) -> str:
        front, body = split_front_matter(text)
        front = _with_property(front, "finding", report.finding)
        if report.finding in ("answered", "partly"):
            front = _with_property(front, "moved", str(today))
        parts = [part for part in _HEADING.split(body) if part.strip()]
        for section in _SECTIONS:
            new = entry if section == "found" else getattr(report, section)
            if new is None:
                continue
            if (at := _place(parts, section)) is None:
                at = len(parts)
                parts.append(f"## {self._heading(section)}")
            heading, _, old = parts[at].partition("\n")
            content = f"{old.strip()}\n{new}".strip() if section == "found" else _line(new)
            parts[at] = f"{heading}\n\n{content}"
        return f"---\n{front}---\n" + "\n\n".join(part.rstrip() for part in parts) + "\n"

    def _paths(self) -> list[str]:
        try:
            paths = self._vault.list_folder(PROJECTS)[0]
        except InputError:
            return []
        return [path for path in paths if path.lower().endswith(".md") and not is_conflict_copy(path)]

    def _heading(self, section: str) -> str:
        return self._settings.translate(f"projects.section_{section}")

    def _words(self, finding: Finding) -> str:
        return self._settings.translate(f"projects.finding_{finding}")


def same_project(one: str, other: str) -> bool:
    """Whatever their case, spaces and hyphens."""
    return re.sub(r"[\s_-]", "", casefolded(one)) == re.sub(r"[\s_-]", "", casefolded(other))


def _project(path: str, note: Note) -> Project:
    front, body = split_front_matter(note.text)
    body = without_comments(body).strip()
    parts, moved = _HEADING.split(body), None
    with suppress(ValueError):
        moved = date.fromisoformat(_property(front, "moved"))

    def section(name: str) -> str:
        at = _place(parts, name)
        return "" if at is None else parts[at].partition("\n")[2].strip()

    return Project(
        name=_name(path),
        path=path,
        exposed=note.exposed,
        is_active=_property(front, "status").lower() not in _ENDED,
        moved=moved,
        finding=next((each for each in get_args(Finding) if each == _property(front, "finding")), None),
        text=body,
        stands=section("stands"),
        next=section("next"),
        waiting_for=section("waiting_for"),
    )


def _name(path: str) -> str:
    return path.rpartition("/")[2][: -len(".md")]


def _place(parts: list[str], section: str) -> int | None:
    """In either language, since the owner may change theirs."""
    headings = {translate(language, f"projects.section_{section}").casefold() for language in _LANGUAGES}
    firsts = (part.partition("\n")[0] for part in parts)
    return next(
        (at for at, line in enumerate(firsts) if line[:3] == "## " and line[3:].strip().lower() in headings), None
    )


def _property(front: str, name: str) -> str:
    found = re.search(rf"^{name}:(.*)", front, re.MULTILINE | re.IGNORECASE)
    return found[1].strip(" \t\"'") if found else ""


def _with_property(front: str, name: str, value: str) -> str:
    return re.sub(rf"(?im)^{name}:.*\n", "", front) + f"{name}: {value}\n"


def _line(text: str) -> str:
    """One line that can open no heading, comment or code block, and so cannot swallow the rest of the note."""
    return re.sub(r"^[#`~\s]+|<!--|%%", " ", one_line(text, _LONGEST_PART)).strip()
