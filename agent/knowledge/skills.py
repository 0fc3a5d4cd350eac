"""Procedures in the open SKILL.md format: names and descriptions are offered, and a body is read on use."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import yaml

from agent.core.errors import InputError
from agent.knowledge.folders import read_plain, resolve_inside, walk
from agent.knowledge.markup import split_front_matter
from agent.text.catalog import Reason, reason
from agent.text.strings import one_line

SHIPPED = Path(__file__).with_name("shipped_skills")
MAIN_FILE = "SKILL.md"
SKILL_LIMIT = 100
FILE_LIMIT = 500_000  # Bytes.
ASSET_LIMIT = 50 * 2**20
FRONT_MATTER_LIMIT = 16_000
DESCRIPTION_LIMIT = 1024
LISTED_FILES = 100
FOLDER_DEPTH = 4

_NEED_AN_INBOX = ("inbox-triage", "chase-replies")
_NEED_APPOINTMENTS = ("meeting-prep", "find-a-time")
_NAME = re.compile(r"\w[\w .-]{0,63}")
_DESCRIPTION = re.compile(r"^description[^\S\n]*[:：](.*(?:\n+[ \t].*)*)", re.IGNORECASE | re.MULTILINE)
_OWN_FOLDER = re.compile(r"\{baseDir\}|\$\{?(?:CLAUDE_)?SKILL_DIR\b\}?")  # as other agents' skills write it
_LOOSE_SUFFIXES = (".md", ".txt", ".zip", ".skill")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str


class Skills:
    """A skill goes by its folder's name, in any letter case. The owner's hides a shipped one of the same name."""

    def __init__(self, folder: Path, *, has_inbox: bool = False, has_appointments: bool = False) -> None:
        self.folder = folder
        self._unusable = {*(() if has_inbox else _NEED_AN_INBOX), *(() if has_appointments else _NEED_APPOINTMENTS)}

    def offered(self) -> list[Skill]:
        return self._scan()[0]

    def problems(self) -> list[Reason]:
        return self._scan()[1]

    def folder_of(self, name: str) -> Path | None:
        return self._folders()[0].get(name.strip().casefold())

    def read(self, name: str, file: str = MAIN_FILE) -> str:
        folder = self.folder_of(name)
        if folder is None:
            names = ", ".join(skill.name for skill in self.offered())
            raise InputError(f"There is no skill {name[:64]!r}; the skills are {names}")
        if file.strip().casefold() not in ("", MAIN_FILE.casefold()):
            return _read(folder, file)
        body = _OWN_FOLDER.sub(lambda _: str(folder), load_skill(folder)[1])
        others = list(islice((path for path in walk(folder) if not _is_main(path)), LISTED_FILES))
        heading = f"Other files of this skill, which code can read and run in {folder}:"
        return "\n".join((body, "", heading, *(f"- {path}" for path in others))) if others else body

    def read_asset(self, name: str, file: str) -> bytes | None:
        """None if there is no such file, or it is too large."""
        folder = self.folder_of(name)
        path = folder / resolve_inside(folder, file) if folder else None
        return path.read_bytes() if path and os.path.isfile(path) and path.stat().st_size <= ASSET_LIMIT else None

    def _folders(self) -> tuple[dict[str, Path], list[Reason]]:
        own: dict[str, Path] = {}
        problems = []
        for folder in _skill_folders(self.folder, FOLDER_DEPTH):
            if (first := own.setdefault(folder.name.casefold(), folder)) != folder:
                problems.append(reason("knowledge.skill_twice", path=str(folder), other=str(first)))
        shipped = {folder.name: folder for folder in _skill_folders(SHIPPED, 1) if folder.name not in self._unusable}
        return shipped | own, problems

    def _scan(self) -> tuple[list[Skill], list[Reason]]:
        skills: list[Skill] = []
        folders, problems = self._folders()
        for file in sorted(self.folder.glob("[!.]*")):
            if file.is_file() and file.suffix.lower() in _LOOSE_SUFFIXES and file.stem.casefold() != "readme":
                problems.append(reason("knowledge.skill_loose", path=str(file)))
        for folder in folders.values():
            if len(skills) == SKILL_LIMIT:
                problems.append(reason("knowledge.skill_limit", limit=SKILL_LIMIT, name=folder.name))
                break
            try:
                skills.append(load_skill(folder)[0])
            except InputError as error:
                problems.append(error.reason)
        return sorted(skills, key=lambda skill: skill.name), problems


def _skill_folders(parent: Path, depth: int) -> list[Path]:
    """Skills may be grouped in folders. A top folder with no skill anywhere in it is listed, to be named as broken."""
    found = []
    for folder in sorted(filter(os.path.isdir, parent.glob("[!._]*"))):
        nested = [] if depth == 1 or _main_file(folder) else _skill_folders(folder, depth - 1)
        found += [each for each in nested if _main_file(each) or _has_misnamed_main(each)] or [folder]
    return found


def _is_main(path: str) -> bool:
    return path.casefold() == MAIN_FILE.casefold()


def _main_file(folder: Path) -> str | None:
    return min((file.name for file in folder.glob("*") if _is_main(file.name)), default=None)


def _has_misnamed_main(folder: Path) -> bool:
    return any(file.name.casefold().startswith(("skill.", "skills.")) for file in folder.glob("*"))


def _read(folder: Path, file: str) -> str:
    path = folder / resolve_inside(folder, file)
    if not os.path.isfile(path):
        raise InputError(reason("knowledge.skill_no_file", name=folder.name, file=file))
    return read_plain(path, FILE_LIMIT)


def load_skill(folder: Path) -> tuple[Skill, str]:
    if not _NAME.fullmatch(folder.name):
        raise InputError(reason("knowledge.skill_name", path=str(folder)))
    main = _main_file(folder) or MAIN_FILE
    front_matter, body = split_front_matter(_read(folder, main))
    path = str(folder / main)
    if not front_matter:
        raise InputError(reason("knowledge.skill_no_front_matter", path=path))
    if len(front_matter) > FRONT_MATTER_LIMIT:
        raise InputError(reason("knowledge.skill_long_front_matter", path=path, limit=FRONT_MATTER_LIMIT))
    description = _description(front_matter)
    if not any(character.isalnum() for character in description):
        raise InputError(reason("knowledge.skill_no_description", path=path))
    return Skill(folder.name, one_line(description, DESCRIPTION_LIMIT)), body.strip()


def _description(front_matter: str) -> str:
    """Skills written for other agents are often not strict YAML, so only this entry is read, and as text if need be."""
    entry = _DESCRIPTION.search(front_matter)
    if entry and not entry[1].lstrip().startswith(("'", '"', "|", ">")):
        return entry[1]  # YAML would refuse a colon in it, and cut it at " #".
    with suppress(yaml.YAMLError, RecursionError):
        # BaseLoader builds only strings, lists and dicts.
        properties = yaml.load(f"description: {entry[1]}" if entry else front_matter, yaml.BaseLoader)
        if isinstance(properties, dict) and isinstance(value := properties.get("description"), str):
            return value
    return entry[1] if entry else ""
