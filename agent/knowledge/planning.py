"""The notes that the planner reads."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import islice
from pathlib import Path

from agent.core.errors import InputError
from agent.knowledge.folders import real, walk
from agent.knowledge.layout import GOALS, OPEN_THREADS, PRIORITIES, RESEARCH, REVIEWS, STANDING_ORDERS, TEXT_SUFFIXES
from agent.knowledge.markup import EXPOSED_PROPERTY, split_front_matter, without_comments

SECTION_LIMIT = 12_000  # Characters of one note,
GOALS_LIMIT = 48_000  # and of all the notes of goals together.
GOAL_NOTES_LIMIT = 100
WITHHELD = "[Not shown: this note holds outside text.]"

_GOALS_FOLDER, _GOALS_NOTE = "goals", "goals.md"
_OTHERS = (STANDING_ORDERS, OPEN_THREADS, RESEARCH)
_STANDARD = (_GOALS_NOTE, GOALS, PRIORITIES, *_OTHERS)


@dataclass(frozen=True)
class PlanningNotes:
    sections: list[tuple[str, str]]
    has_goals: bool
    problems: list[str]


def is_planner_input(root: Path, path: str) -> bool:
    """Whether the planner takes orders from this resolved path, under its own name or through a link to it."""
    names = (_GOALS_FOLDER, _GOALS_NOTE, *_OTHERS)
    if path.partition("/")[0].casefold() in names:
        return True
    target = real(root) / path
    sources = [*_top_level(root, *names), *_notes_in(root, _GOALS_FOLDER)]
    return any(Path(str(target).casefold()).is_relative_to(str(real(root / name)).casefold()) for name in sources)


def read_planning_notes(root: Path, read: Callable[[str], tuple[str, bool]]) -> PlanningNotes:
    """`read` gives a note's text and whether it is exposed."""
    goals = [*_top_level(root, _GOALS_NOTE), *_notes_in(root, _GOALS_FOLDER)]
    reviews = _latest_reviews(root, read)
    sections: list[tuple[str, str]] = []
    problems: list[str] = []
    has_goals, room = False, GOALS_LIMIT
    if len(goals) > GOAL_NOTES_LIMIT:
        problems.append(f"goals/ holds {len(goals):,} notes, and the planner reads the first {GOAL_NOTES_LIMIT}")
        del goals[GOAL_NOTES_LIMIT:]
    for path in (*goals, *_top_level(root, *_OTHERS), *reviews):
        try:
            text, exposed = read(path)
        except InputError as error:
            problems.append(str(error))
            continue
        text = without_comments(text).strip()
        if exposed and path in reviews:  # An exposed run may write a review unapproved, so hide its name too.
            sections.append((REVIEWS, WITHHELD))
        elif exposed:
            sections.append((path, WITHHELD))
            problems.append(f"{path} holds outside text; check it, then delete its {EXPOSED_PROPERTY} property")
        elif _has_content(text, title_counts=path.casefold() not in _STANDARD):
            limit = min(SECTION_LIMIT, room) if path in goals else SECTION_LIMIT
            cut = f"\n[Cut: {len(text) - limit:,} more characters are not shown.]" if len(text) > limit else ""
            sections.append((path, text[:limit] + cut))
            if path in goals:
                has_goals, room = True, room - min(limit, len(text))
    return PlanningNotes(sections, has_goals, problems)


def _latest_reviews(root: Path, read: Callable[[str], tuple[str, bool]]) -> list[str]:
    """The latest review and, if that is exposed, the latest that is not, so an exposed run cannot hide them all."""

    def is_shown(path: str) -> bool:
        with suppress(InputError):
            return not read(path)[1]
        return False

    reviews = sorted(_notes_in(root, REVIEWS.rstrip("/")), key=lambda path: _review_date(root / path))[::-1]
    return list(dict.fromkeys([*reviews[:1], *islice(filter(is_shown, reviews), 1)]))


def _top_level(root: Path, *names: str) -> list[str]:
    """What the top of the vault holds under these names, in any letter case."""
    present = sorted(entry.name for entry in root.glob("*"))
    return [entry for name in names for entry in present if entry.casefold() == name]


def _notes_in(root: Path, folder: str) -> list[str]:
    paths = (f"{name}/{path}" for name in _top_level(root, folder) for path in walk(root / name))
    return [path for path in paths if path.lower().endswith(TEXT_SUFFIXES)]


def _has_content(text: str, *, title_counts: bool) -> bool:
    """Front matter is not content. A title can be a whole goal, except in the standard notes."""
    lines = split_front_matter(text)[1].strip().split("\n")
    body = lines[1:] if lines[0].startswith("# ") and not title_counts else lines
    return any(character.isalnum() for line in body for character in line)


def _review_date(file: Path) -> tuple[date, datetime]:
    """A date or week in the name counts first, because syncing and restoring change the times of files."""
    changed = datetime.fromtimestamp(file.lstat().st_mtime, UTC)
    if named := re.search(r"\d{4}-(?:\d\d-\d\d|W\d\d)", file.name.upper()):
        with suppress(ValueError):
            return date.fromisoformat(named[0] + ("-7" if "W" in named[0] else "")), changed
    return changed.date(), changed
