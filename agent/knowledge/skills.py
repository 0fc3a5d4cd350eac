"""Procedures in the open SKILL.md format: names and descriptions are offered, and a body is read on use."""

import os
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import yaml

from agent.core.errors import InputError
from agent.core.files import read_text
from agent.knowledge.folders import resolve_inside, walk
from agent.knowledge.markup import split_front_matter
from agent.text.strings import one_line

SHIPPED = Path(__file__).with_name("shipped_skills")
MAIN_FILE = "SKILL.md"
SKILL_LIMIT = 100
FILE_LIMIT = 500_000  # Bytes.
FRONT_MATTER_LIMIT = 16_000
DESCRIPTION_LIMIT = 1024
LISTED_FILES = 100

_NAME = re.compile(r"\w[\w .-]{0,63}")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str


class Skills:
    """A skill goes by its folder's name, in any letter case. The owner's hides a shipped one of the same name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def offered(self) -> list[Skill]:
        return self._scan()[0]

    def problems(self) -> list[str]:
        return self._scan()[1]

    def read(self, name: str, file: str = MAIN_FILE) -> str:
        folder = self._folders().get(name.strip().casefold())
        if folder is None:
            names = ", ".join(skill.name for skill in self.offered())
            raise InputError(f"There is no skill {name[:64]!r}; the skills are {names}")
        if file.strip().casefold() not in ("", MAIN_FILE.casefold()):
            return _read(folder, file)
        body = _load(folder)[1]
        others = list(islice((path for path in walk(folder) if not _is_main(path)), LISTED_FILES))
        return "\n".join((body, "", "Other files of this skill:", *(f"- {p}" for p in others))) if others else body

    def _folders(self) -> dict[str, Path]:
        found = (folder for parent in (SHIPPED, self.folder) for folder in sorted(parent.glob("[!.]*")))
        return {folder.name.casefold(): folder for folder in found if os.path.isdir(folder)}

    def _scan(self) -> tuple[list[Skill], list[str]]:
        skills: list[Skill] = []
        loose = (file for file in self.folder.glob("*") if _is_main(file.name))
        problems = [f"{file} needs a folder of its own, named after the skill" for file in loose]
        for folder in self._folders().values():
            if len(skills) == SKILL_LIMIT:
                problems.append(f"Only {SKILL_LIMIT} skills are offered; {folder.name} and those after it are not")
                break
            try:
                skills.append(_load(folder)[0])
            except InputError as error:
                problems.append(str(error))
        return sorted(skills, key=lambda skill: skill.name), problems


def _is_main(path: str) -> bool:
    return path.casefold() == MAIN_FILE.casefold()


def _read(folder: Path, file: str) -> str:
    path = folder / resolve_inside(folder, file)
    if not os.path.isfile(path):
        raise InputError(f"The skill {folder.name} has no file {file}")
    return read_text(path, FILE_LIMIT)


def _load(folder: Path) -> tuple[Skill, str]:
    if not _NAME.fullmatch(folder.name):
        raise InputError(f"{folder}: a skill's name is up to 64 letters, digits and hyphens")
    main = min((file.name for file in folder.glob("*") if _is_main(file.name)), default=MAIN_FILE)
    front_matter, body = split_front_matter(_read(folder, main))
    description = _properties(front_matter, folder / main).get("description")
    if not isinstance(description, str) or not description.strip():
        raise InputError(f"{folder / main} needs a `description:` line that says when to use the skill")
    return Skill(folder.name, one_line(description, DESCRIPTION_LIMIT)), body.strip()


def _properties(front_matter: str, file: Path) -> dict[str, object]:
    if len(front_matter) > FRONT_MATTER_LIMIT:
        raise InputError(f"{file} has more than {FRONT_MATTER_LIMIT:,} characters of front matter")
    try:
        properties = yaml.load(front_matter, yaml.BaseLoader)  # Builds only strings, lists and dicts.
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 2}" if error.problem_mark else ""
        colon = "mapping values" in (error.problem or "")
        cause = "a value that holds a colon needs quotes around it" if colon else f"not valid YAML: {error.problem}"
        raise InputError(f"{file}{line}: {cause}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{file}: the front matter is not valid YAML") from None
    if not isinstance(properties, dict):
        raise InputError(f"{file} must begin with `name:` and `description:` between two lines of ---")
    return properties
