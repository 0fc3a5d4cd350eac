"""Morrow's own records in the vault: the daily log, each run's answer, and each clone's trace."""

import posixpath
import re
import shutil
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

from agent.core.errors import InputError
from agent.core.files import write_text
from agent.knowledge.folders import digest, locked
from agent.knowledge.layout import RECORDS
from agent.knowledge.markup import block_remote_content
from agent.text.strings import escape_markdown

LOG, ANSWERS, TRACES = f"{RECORDS}log", f"{RECORDS}answers", f"{RECORDS}traces"
COLUMNS = ("timestamp", "task_summary", "trigger_type", "duration_ms", "result", "error", "sensor")
RECORD_LIMIT = 1_000_000  # Characters of an answer or a trace.

_HEADER = f"| {' | '.join(COLUMNS)} |"
_RULE = "|" + " --- |" * len(COLUMNS)
_HEADER_OR_RULE = re.compile(r"\|(?: *timestamp *\|.*|[ :|-]*)")
_CLONE = re.compile(r"\d{1,4}(?:\.\d{1,4}){0,9}")
_EXACT = ".exact"  # a suffix that no Markdown reader opens
_TRACE_PREFIX = "clone-"


@dataclass(frozen=True)
class Row:
    run_id: str
    when: datetime
    title: str
    trigger: str
    duration_ms: int
    outcome: str
    error: str = ""
    sensor: str = ""
    answer_path: str = ""


def trace_name(clone: str) -> str:
    """The name of a clone's trace, without ".md". The traces of one run share a folder."""
    if not _CLONE.fullmatch(clone):
        raise InputError(f"{clone[:40]!r} is not a clone's path, such as 0 or 0.1")
    return _TRACE_PREFIX + clone


class Records:
    """`when` picks the day that a record is filed under, so a run passes the same one each time."""

    def __init__(self, vault_root: Path, zone: ZoneInfo) -> None:
        self.root = vault_root
        self.zone = zone

    def write_answer(self, run_id: str, title: str, text: str, when: datetime) -> str:
        path = f"{ANSWERS}/{self._day(when)}/{_safe_name(run_id)}.md"
        note = f"# {escape_markdown(title)}\n\n{_truncate(text)}\n"
        if (safe := block_remote_content(note)) != note:  # that cannot be undone, so the page needs the exact text
            write_text((self.root / path).with_suffix(_EXACT), note)
        write_text(self.root / path, safe)
        return path

    def read_answer(self, path: str) -> str:
        """As the run gave it. Raises OSError when the note is gone."""
        note = self.root / path
        file = exact if (exact := note.with_suffix(_EXACT)).exists() else note
        return file.read_text(encoding="utf-8-sig", errors="replace").partition("\n\n")[2].removesuffix("\n")

    def write_row(self, row: Row) -> None:
        """Add the run's row to its day's table, or replace the row that it has."""
        file, line, tag = self._log(row.when), self._line(row), _row_id_comment(row.run_id)
        with locked(self.root, "log"):
            before, rows, after = _parse(_read(file))
            place = next((number for number, old in enumerate(rows) if tag in old), len(rows))
            rows[place : place + 1] = [line]
            write_text(file, "\n\n".join(filter(None, (before, "\n".join((_HEADER, _RULE, *rows)), after))) + "\n")

    def has_row(self, run_id: str, when: datetime) -> bool:
        tag = _row_id_comment(run_id)
        return any(tag in row for row in _parse(_read(self._log(when)))[1])

    def write_trace(self, run_id: str, when: datetime, clone: str, text: str) -> str:
        path = f"{self._traces(run_id, when)}/{trace_name(clone)}.md"
        write_text(self.root / path, block_remote_content(_truncate(text)))
        return path

    def trace_folder(self, run_id: str, when: datetime) -> Path:
        return self.root / self._traces(run_id, when)

    def read_traces(self, run_id: str, when: datetime) -> dict[str, str]:
        """By clone, each parent before its children."""
        folder = self.trace_folder(run_id, when)
        files = {file.stem.removeprefix(_TRACE_PREFIX): file for file in folder.glob(f"{_TRACE_PREFIX}*.md")}
        clones = sorted(filter(_CLONE.fullmatch, files), key=lambda clone: [int(step) for step in clone.split(".")])
        return {clone: _read(files[clone]) for clone in clones}

    def prune_traces(self, now: datetime, days: int) -> int:
        """Delete the traces of days more than `days` ago, and return how many days went."""
        oldest = str(self._day(now) - timedelta(days=min(days, 36_500)))
        dated = (self.root / TRACES).glob("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]")
        old = [folder for folder in dated if folder.name < oldest and folder.is_dir() and not folder.is_symlink()]
        for folder in old:
            shutil.rmtree(folder)
        return len(old)

    def _day(self, when: datetime) -> date:
        return when.astimezone(self.zone).date()

    def _log(self, when: datetime) -> Path:
        return self.root / LOG / f"{self._day(when)}.md"

    def _traces(self, run_id: str, when: datetime) -> str:
        return f"{TRACES}/{self._day(when)}/{_safe_name(run_id)}"

    def _line(self, row: Row) -> str:
        result = _cell(row.outcome)
        if row.answer_path:
            result = f"[{result}]({quote(posixpath.relpath(f'/{row.answer_path}', f'/{LOG}'))})"
        cells = (
            row.when.astimezone(self.zone).isoformat(timespec="seconds"),
            f"{_cell(row.title)} {_row_id_comment(row.run_id)}",
            _cell(row.trigger),
            str(row.duration_ms),
            result,
            _cell(row.error),
            _cell(row.sensor),
        )
        return f"| {' | '.join(cells)} |"


def _safe_name(run_id: str) -> str:
    """Legal on every system. The digest keeps apart ids that differ only in what was dropped."""
    return f"{re.sub(r'[^a-z0-9]+', '-', run_id.lower())[:60].strip('-') or 'run'}-{digest(run_id)[:12]}"


def _truncate(text: str) -> str:
    extra = len(text) - RECORD_LIMIT
    return text if extra <= 0 else f"{text[:RECORD_LIMIT]}\n\n[Cut: {extra:,} more characters were not kept.]"


def _cell(text: str) -> str:
    return escape_markdown(text).replace("%%", r"\%\%")  # Obsidian hides what follows %%.


def _row_id_comment(run_id: str) -> str:
    """A hidden mark of the run that a row belongs to. No cell can forge one, because cells escape "<"."""
    return f"<!--{digest(run_id)}-->"


def _read(file: Path) -> str:
    """Tolerates a file that a crash cut off in the middle of a character."""
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return ""


def _parse(log: str) -> tuple[str, list[str], str]:
    """The table's rows, and whatever the owner wrote above and below it."""
    before: list[str] = []
    rows: list[str] = []
    after: list[str] = []
    prose = before
    for line in log.replace("\0", "").split("\n"):
        if not line.startswith("|"):
            prose.append(line)
            continue
        prose = after
        if not _HEADER_OR_RULE.fullmatch(line) and not _HEADER.startswith(line):
            rows.append(_repair_row(line))
    return "\n".join(before).strip("\n"), rows, "\n".join(after).strip("\n")


def _repair_row(row: str) -> str:
    """A row that was cut off keeps its text but loses its id, so its run counts as not yet logged."""
    missing = len(COLUMNS) + 1 - (row.count("|") - row.count("\\|"))
    return row if missing <= 0 else re.sub(r"<(?:!-{0,2}\w{0,16}-{0,2}>?)?", "", row) + " |" * missing
