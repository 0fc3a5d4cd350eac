"""The owner's notes: a folder of Markdown that Morrow and Obsidian both work in."""

import hashlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from agent.core.disk_errors import fix_for
from agent.core.errors import InputError
from agent.core.files import write_text
from agent.knowledge import planning
from agent.knowledge.folders import PRIVATE, digest, locked, read_plain, real, resolve_inside, walk, why_not_entered
from agent.knowledge.layout import NOTES, RECORDS, REVIEWS, TEXT_SUFFIXES, starter_notes
from agent.knowledge.markup import block_remote_content, is_exposed, mark_exposed, normalise_newlines
from agent.knowledge.names import is_conflict_copy, is_text, link_target, matching, standard_note
from agent.knowledge.note_search import Query
from agent.knowledge.planning import PlanningNotes
from agent.text.catalog import Reason, reason

NOTE_LIMIT = 5_000_000  # Bytes.
HIT_LIMIT = 100
PROBLEM_LIMIT = 20

_BOM = "\ufeff"
_SUFFIX = re.compile(r"\.(?:[a-z][a-z0-9]{0,5}|markdown)$", re.IGNORECASE)  # "Dr. Wu" and "v1.2" have none.


@dataclass(frozen=True)
class Note:
    path: str
    text: str
    version: str
    exposed: bool


@dataclass(frozen=True)
class Hit:
    path: str
    line: int
    excerpt: str
    exposed: bool


class Vault:
    def __init__(self, root: Path) -> None:
        self.root = root

    def resolve(self, name: str) -> str:
        """The relative path that a path, a note's name or a `[[link]]` means, as in Obsidian. It need not exist."""
        link = link_target(name.strip())
        name = link or name.strip()
        path = resolve_inside(self.root, name)
        if name.endswith(("/", "\\")):
            raise InputError(f"{name} is a folder; name a note in it")
        if not link and os.path.isfile(self.root / path) and _SUFFIX.search(name):
            return path
        default = name if is_text(name) or (_SUFFIX.search(name) and not link) else f"{name}.md"
        if os.path.isfile(self.root / default):
            return resolve_inside(self.root, default)
        # A path with a folder is taken at its word, or a new days/X.md would go into an archive that has one.
        found = self._find(path, anywhere=bool(link) or "/" not in path)
        if len(found) > 1:
            # A folder that an exposed run named is outside text, so its notes are counted but not listed.
            shown = ", ".join(each for each in found[:20] if not self._may_be_exposed(each))
            raise InputError(f"{len(found)} notes are called {name}; give the whole path: {shown}")
        return resolve_inside(self.root, found[0] if found else default)

    def steers_planner(self, path: str) -> bool:
        """A project's note does too, by its status."""
        path = self.resolve(path)
        return planning.is_planner_input(self.root, path) or self.is_name_vouched(path)

    def read(self, path: str) -> Note:
        path = self.resolve(path)
        if not os.path.isfile(self.root / path):
            raise InputError(f"There is no note {path}")
        text = read_plain(self.root / path, NOTE_LIMIT)
        return Note(path, text, digest(text), self.is_exposed(path, text))

    def is_exposed(self, path: str, text: str = "") -> bool:
        if self.is_record(path) or is_exposed(text):
            return True
        return not path.lower().endswith(".md") and any(map(os.path.exists, self.outside_text_marks(path)))

    def outside_text_marks(self, path: str, content: bytes | None = None) -> list[Path]:
        """Only Markdown can carry a mark inside it. One mark names the path and one the content, so that the file stays
        marked when it is edited or when it is moved."""
        with (self.root / path).open("rb") if content is None else io.BytesIO(content) as file:
            names = digest(path.casefold()), hashlib.file_digest(file, "sha256").hexdigest()
        return [self.root / PRIVATE / "outside" / name for name in names]

    def list_folder(self, folder: str) -> tuple[list[str], bool]:
        """What the folder holds, subfolders with a slash, and whether an exposed run may have chosen a name."""
        prefix = f"{resolve_inside(self.root, folder)}/" if folder.strip(" ./") else ""
        if not (self.root / prefix).is_dir():
            raise InputError(f"There is no folder {prefix} in the vault. List the top one with an empty folder.")
        examples: dict[str, str] = {}  # a folder is judged by its first file
        for path in walk(self.root / prefix, skip="" if prefix else RECORDS.rstrip("/")):
            examples.setdefault(prefix + "".join(path.partition("/")[:2]), prefix + path)
        return sorted(examples), any(map(self._may_be_exposed, examples.values()))

    def write(self, path: str, text: str, *, version: str | None, exposed: bool) -> Note:
        """Create a note, or replace the version of it that was read."""
        path = self._check_writable(path, text, exposed)
        file = self.root / path
        with self._write_lock(path):
            old = self.read(path) if file.exists() else None
            text = block_remote_content(text) if exposed else normalise_newlines(text)
            if exposed or (old and old.exposed) or is_exposed(text):
                text = mark_exposed(text)
            if old and old.version == digest(text):
                return old
            if old and version is None:
                raise InputError(f"{path} already exists; read it, every line, before replacing it, or append to it")
            if old and version != old.version:
                raise InputError(f"{path} has changed since it was read; read it again")
            if not old and version:
                raise InputError(f"{path} was deleted or moved since it was read")
            bom, _, newline = _read_raw(file)
            _save(file, bom + text.replace("\n", newline), like=file)
            return self.read(path)

    def append(self, path: str, text: str, *, key: str, exposed: bool) -> Note | None:
        """Add lines to a note, which is created if need be. None: this key was appended before."""
        path = self._check_writable(path, text, exposed)
        if not key:
            raise ValueError("an append needs a key")
        file, name = self.root / path, digest(f"{path}\n{key}")
        # The draft is written, then the receipt, and then the draft becomes the note in one step.
        # So a receipt with no draft means done, wherever a crash fell and whatever the owner has edited since.
        draft, receipt = file.with_name(f".{name}.append"), self.root / PRIVATE / "appended" / name
        with self._write_lock(path):
            if receipt.exists() and not draft.exists():
                return None
            was_exposed = file.exists() and self.read(path).exposed
            bom, whole, newline = _read_raw(file)
            text = block_remote_content(text, whole_note=False) if exposed else normalise_newlines(text)
            if whole and not whole.endswith(("\n", "\r")):
                whole += newline
            whole += (text.removesuffix("\n") + "\n").replace("\n", newline)
            _save(draft, bom + (mark_exposed(whole, newline) if exposed or was_exposed else whole), like=file)
            write_text(receipt, "")
            draft.replace(file)
            return self.read(path)

    def search(self, query: str, limit: int = 10) -> list[Hit]:
        """The best notes first, one hit for each."""
        wanted = Query(query)
        hits = []
        for path in wanted.best(self._all_notes(), min(limit, HIT_LIMIT)) if wanted else []:
            with suppress(InputError):  # Gone since it was ranked.
                note = self.read(path)
                hits.append(Hit(note.path, *wanted.excerpt(note.text), note.exposed))
        return hits

    def planning_notes(self) -> PlanningNotes:
        def read(path: str) -> tuple[str, bool]:
            note = self.read(path)
            return note.text, note.exposed

        return planning.read_planning_notes(self.root, read)

    def rules_notes(self) -> tuple[list[str], list[Reason]]:
        """The note of rules under each spelling that exists, and why any such file is passed over."""
        return planning.rules_notes(self.root)

    def vouch_for_name(self, path: str) -> None:
        """Record that no outsider chose this path, so that it can be shown even once the note holds outside text."""
        if not self.is_name_vouched(path):
            with self._write_lock(path):
                write_text(self.root / PRIVATE / "names" / digest(path), "")

    def is_name_vouched(self, path: str) -> bool:
        return (self.root / PRIVATE / "names" / digest(path)).exists()

    def unreadable_notes(self) -> list[Reason]:
        """Why search leaves out each note that it does."""
        problems = self._out_of_reach()
        for path in self._note_paths():
            try:
                if is_conflict_copy(path):
                    raise InputError(reason("knowledge.conflict_copy", path=path))
                read_plain(self.root / path, NOTE_LIMIT)
            except InputError as error:
                problems.append(error.reason)
        if (more := len(problems) - PROBLEM_LIMIT) > 0:
            problems[PROBLEM_LIMIT:] = [reason("knowledge.more_notes", count=more)]
        return problems

    def lay_out(self, language: str) -> list[str]:
        """Create the starter notes that are missing, and return their paths."""
        created = []
        with self._write_lock(str(self.root)):
            for folder in (NOTES, REVIEWS):
                (self.root / folder).mkdir(exist_ok=True)
            for path, text in starter_notes(language).items():
                if not os.path.lexists(self.root / path) and not self._find(path, anywhere=False):
                    write_text(self.root / path, text)
                    created.append(path)
        return created

    def _out_of_reach(self) -> list[Reason]:
        """Folders that cannot be listed, and links that lead out of the vault."""
        skipped: list[Path] = []
        notes = [self.root / path for path in walk(self.root, RECORDS.rstrip("/"), skipped.append) if is_text(path)]
        return [
            why_not_entered(self.root, path)
            for path in (*skipped, *filter(os.path.islink, notes))
            if not (os.path.islink(path) and real(path).is_relative_to(real(self.root)))
        ]

    def _note_paths(self) -> Iterator[str]:
        for path in walk(self.root, skip=RECORDS.rstrip("/")):
            # What a link inside the vault points to is found under its own name.
            if is_text(path) and os.path.isfile(self.root / path) and not (self.root / path).is_symlink():
                yield path

    def _all_notes(self) -> Iterator[tuple[str, str]]:
        for path in self._note_paths():
            if not is_conflict_copy(path):
                with suppress(InputError):  # `unreadable_notes` reports it.
                    yield path, read_plain(self.root / path, NOTE_LIMIT)

    def _find(self, path: str, *, anywhere: bool) -> list[str]:
        paths = [each for each in self._note_paths() if not is_conflict_copy(each)]
        if "/" not in path and (standard := standard_note(path)):
            return [each for each in paths if "/" not in each and standard_note(each) == standard][:1]
        return matching(path, paths, anywhere=anywhere)

    def _may_be_exposed(self, path: str) -> bool:
        with suppress(InputError, OSError):
            return self.is_exposed(path, read_plain(self.root / path, NOTE_LIMIT) if is_text(path) else "")
        return True

    def is_record(self, path: str) -> bool:
        return path.casefold().startswith(RECORDS) or real(self.root / path).is_relative_to(real(self.root / RECORDS))

    def _check_writable(self, path: str, text: str, exposed: bool) -> str:
        path = self.resolve(path)
        if self.is_record(path):
            raise InputError(f"{RECORDS} holds Morrow's own records, which cannot be edited; write under {NOTES}")
        if not is_text(path):
            raise InputError(f"{path} is not a note; end its name with one of {', '.join(TEXT_SUFFIXES)}")
        if is_conflict_copy(path):
            raise InputError(f"{path} has the name of a sync conflict's copy, and those are skipped; use another name")
        if exposed and not path.lower().endswith(".md"):
            raise InputError(f"{path} cannot be marked as holding outside text; write a .md note instead")
        if len(text) > NOTE_LIMIT or "\0" in text:
            raise InputError(f"A note is text of at most {NOTE_LIMIT:,} bytes")
        return path

    @contextmanager
    def _write_lock(self, path: str) -> Iterator[None]:
        try:
            with locked(self.root, "notes"):
                yield
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}. {fix_for(error).words('en')}") from None


def _read_raw(file: Path) -> tuple[str, str, str]:
    """The byte-order mark, the text and the line ending that the owner's editor chose."""
    text = file.read_bytes().decode() if file.exists() else ""
    return _BOM if text.startswith(_BOM) else "", text.removeprefix(_BOM), "\r\n" if "\r\n" in text else "\n"


def _save(file: Path, text: str, like: Path) -> None:
    if len(text.encode(errors="replace")) > NOTE_LIMIT:
        raise InputError(f"{like.name} would pass the limit of {NOTE_LIMIT:,} bytes; start another note")
    write_text(file, text, like.stat().st_mode & 0o777 if like.exists() else 0o600)
