"""The notes that the planner reads."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import islice
from pathlib import Path

from agent.core.errors import InputError
from agent.knowledge.folders import real, walk, why_not_entered
from agent.knowledge.layout import GOALS, OPEN_THREADS, PRIORITIES, RESEARCH, REVIEWS, RULES, STANDING_ORDERS
from agent.knowledge.markup import EXPOSED_PROPERTY, split_front_matter, without_comments
from agent.knowledge.names import GOALS_NOTE, is_conflict_copy, is_text, standard_note
from agent.text.catalog import Reason, reason

SECTION_LIMIT = 12_000  # Characters of one note,
GOALS_LIMIT = 48_000  # and of all the notes of goals together.
GOAL_NOTES_LIMIT = 100
WITHHELD = "[Not shown: this note holds outside text.]"

_GOALS_FOLDER = "goals"
_OTHERS = (STANDING_ORDERS, OPEN_THREADS, RESEARCH)
_GOAL = re.compile(r"^(?:[-*+]|\d{1,3}[.)])[^\S\n]+(?:\[[^\S\n]\][^\S\n]+)?(?!\[.\]|~~)(\S.*)", re.MULTILINE)
# Pictures that a note shows, and what editors and file managers leave behind. Nobody expects these to be read.
_NOT_NOTES = re.compile(r"(?:\.(?:png|jpe?g|gif|webp|svg|heic|bak|tmp|swp|ini|db)|~)$|(?:^|/)~\$", re.IGNORECASE)


@dataclass(frozen=True)
class PlanningNotes:
    sections: list[tuple[str, str]]
    has_goals: bool
    problems: list[Reason]

    def goals(self) -> list[str]:
        """The unticked items at the top level of the lists in the notes of goals."""
        texts = (text for path, text in self.sections if _is_goals(path))
        return [goal.strip() for text in texts for goal in _GOAL.findall(split_front_matter(text)[1])]


def _is_goals(path: str) -> bool:
    return path.casefold().startswith(f"{_GOALS_FOLDER}/") or standard_note(path) == GOALS_NOTE


def is_planner_input(root: Path, path: str) -> bool:
    """Whether the planner takes orders from this resolved path, under its own name or through a link to it."""
    top, slash, _ = path.partition("/")
    if top.casefold() == _GOALS_FOLDER or (not slash and standard_note(top)):
        return True
    target = real(root) / path
    sources = [*_folders(root, _GOALS_FOLDER), *_standard_notes(root, GOALS_NOTE, RULES, *_OTHERS)]
    sources += _files_in(root, _GOALS_FOLDER, [])
    return any(Path(str(target).casefold()).is_relative_to(str(real(root / name)).casefold()) for name in sources)


def rules_notes(root: Path) -> tuple[list[str], list[Reason]]:
    problems: list[Reason] = []
    return _readable(_standard_notes(root, RULES), problems), problems


def read_planning_notes(root: Path, read: Callable[[str], tuple[str, bool]]) -> PlanningNotes:
    """`read` gives a note's text and whether it is exposed."""
    sections: list[tuple[str, str]] = []
    problems: list[Reason] = []
    goals = _readable([*_standard_notes(root, GOALS_NOTE), *_files_in(root, _GOALS_FOLDER, problems)], problems)
    others = _readable(_standard_notes(root, *_OTHERS), problems)
    reviews = _latest_reviews(root, _readable(_files_in(root, REVIEWS.rstrip("/"), problems), problems), read)
    has_goals, room = False, GOALS_LIMIT
    if len(goals) > GOAL_NOTES_LIMIT:
        problems.append(reason("knowledge.too_many_goals", count=len(goals), limit=GOAL_NOTES_LIMIT))
        del goals[GOAL_NOTES_LIMIT:]
    for path in (*goals, *others, *reviews):
        try:
            text, exposed = read(path)
        except InputError as error:
            problems.append(error.reason)
            continue
        text = without_comments(text).strip()
        is_standard = standard_note(path) or path.casefold() in (GOALS, PRIORITIES)
        if exposed and path in reviews:  # An exposed run may write a review unapproved, so hide its name too.
            sections.append((REVIEWS, WITHHELD))
        elif exposed:
            sections.append((path, WITHHELD))
            problems.append(reason("knowledge.exposed", path=path, property=EXPOSED_PROPERTY))
        elif _has_content(text, title_counts=not is_standard):
            limit = min(SECTION_LIMIT, room) if path in goals else SECTION_LIMIT
            cut = f"\n[Cut: {len(text) - limit:,} more characters are not shown.]" if len(text) > limit else ""
            sections.append((path, text[:limit] + cut))
            if cut and path not in reviews:
                problems.append(reason("knowledge.cut", path=path, limit=limit))
            if path in goals:
                has_goals, room = True, room - min(limit, len(text))
    return PlanningNotes(sections, has_goals, problems)


def _readable(paths: list[str], problems: list[Reason]) -> list[str]:
    """The notes among these files. Each of the others is added to `problems`."""
    notes = []
    for path in paths:
        if is_conflict_copy(path):
            problems.append(reason("knowledge.conflict_copy", path=path))
        elif is_text(path):
            notes.append(path)
        elif not _NOT_NOTES.search(path):
            problems.append(reason("knowledge.not_text", path=path))
    return notes


def _latest_reviews(root: Path, reviews: list[str], read: Callable[[str], tuple[str, bool]]) -> list[str]:
    """The latest review and, if that is exposed, the latest that is not, so an exposed run cannot hide them all."""

    def is_shown(path: str) -> bool:
        with suppress(InputError):
            return not read(path)[1]
        return False

    reviews = sorted(reviews, key=lambda path: _review_date(root / path))[::-1]
    return list(dict.fromkeys([*reviews[:1], *islice(filter(is_shown, reviews), 1)]))


def _standard_notes(root: Path, *notes: str) -> list[str]:
    files = sorted(entry.name for entry in root.glob("*") if not entry.is_dir())
    return [name for note in notes for name in files if standard_note(name) == note]


def _folders(root: Path, name: str) -> list[str]:
    return sorted(entry.name for entry in root.glob("*") if entry.name.casefold() == name)


def _files_in(root: Path, folder: str, problems: list[Reason]) -> list[str]:
    def report(path: Path) -> None:
        problems.append(why_not_entered(root, path))

    return [f"{name}/{path}" for name in _folders(root, folder) for path in walk(root / name, not_entered=report)]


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
