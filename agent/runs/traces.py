"""A trace is what one clone was asked, did and cost. It is stored as JSON, beside a Markdown note for the owner."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from agent.core.files import write_text
from agent.core.log import log_and_continue
from agent.core.run import Run
from agent.core.secrets import Redactor
from agent.knowledge.records import Records, trace_name
from agent.text.strings import code_block, escape_markdown, one_line

_CLOCK_LINE = re.compile(r"\AIt is \w+ \d{4}-\d\d-\d\d .*\n")  # every query opens with it


@dataclass(frozen=True)
class Step:
    kind: str  # Query, Said, Call, Result, Error, Told or Failed
    text: str
    tool: str = ""


class Trace(BaseModel, frozen=True):
    format: Literal[1] = 1
    path: str  # "0" is the root, "0.1" one of its children
    model: str
    outcome: str
    tokens_in: int
    tokens_out: int
    cost: Decimal
    tools: tuple[str, ...] = ()
    children: tuple[str, ...] = ()
    steps: tuple[Step, ...]

    @property
    def query(self) -> str:
        return _CLOCK_LINE.sub("", "\n".join(step.text for step in self.steps if step.kind == "Query"))

    @property
    def calls(self) -> tuple[str, ...]:
        return tuple(step.tool for step in self.steps if step.kind == "Call")

    @property
    def answer(self) -> str:
        """Its last words, or why it failed."""
        return next((step.text for step in reversed(self.steps) if step.kind in ("Said", "Failed")), "")

    @property
    def markdown(self) -> str:
        """The steps."""
        headings = (f"{step.kind}: {escape_markdown(step.tool)}" if step.tool else step.kind for step in self.steps)
        return "\n\n".join(f"## {h}\n\n{code_block(step.text)}" for h, step in zip(headings, self.steps, strict=True))

    def summary(self) -> dict[str, object]:
        """As `morrow trace --json` shows it."""
        names = ("path", "model", "outcome", "tokens_in", "tokens_out", "cost", "query", "calls", "answer")
        return {name: getattr(self, name) for name in names}


class Traces:
    def __init__(self, records: Records, redact: Redactor) -> None:
        self._records = records
        self._redact = redact

    def write(self, run: Run, trace: Trace) -> None:
        # A vault that cannot be written turns health red when the run is logged.
        with log_and_continue("writing a trace", run=run.id):
            steps = tuple(Step(step.kind, self._redact(step.text), self._redact(step.tool)) for step in trace.steps)
            trace = trace.model_copy(update={"steps": steps})
            self._records.write_trace(run.id, run.opened, trace.path, _note(run, trace))
            write_text(self._data_file(run, trace.path), trace.model_dump_json())

    def read(self, run: Run) -> list[Trace]:
        """Each parent before its children."""
        return [self._read(run, path, note) for path, note in self._records.read_traces(run.id, run.opened).items()]

    def _read(self, run: Run, path: str, note: str) -> Trace:
        with suppress(OSError, ValidationError):
            return Trace.model_validate_json(self._data_file(run, path).read_bytes())
        return read_note(path, note)

    def _data_file(self, run: Run, path: str) -> Path:
        return self._records.trace_folder(run.id, run.opened) / f"{trace_name(path)}.json"


def _note(run: Run, trace: Trace) -> str:
    def links(*paths: str) -> str:
        return ", ".join(f"[{path}]({trace_name(path)}.md)" for path in paths if path)

    facts = {
        "run": escape_markdown(run.id),
        "model": trace.model,
        "outcome": trace.outcome,
        "tokens": f"{trace.tokens_in} in, {trace.tokens_out} out",
        "cost": f"${trace.cost:.4f}",
        "tools": ", ".join(trace.tools),
        "parent": links(trace.path.rpartition(".")[0]),
        "children": links(*trace.children),
    }
    head = "\n".join(f"- {name}: {value}" for name, value in facts.items() if value)
    return f"# Clone {trace.path}\n\n{head}\n\n{trace.markdown}\n"


def draw(traces: Sequence[Trace]) -> list[str]:
    """The tree, as lines of plain text."""
    youngest = {trace.path.rpartition(".")[0]: trace.path for trace in traces}
    margins: dict[str, str] = {}
    lines = []
    for trace in traces:
        parent = trace.path.rpartition(".")[0]
        branch, stem = ("", "") if not parent else ("└─ ", "   ") if youngest[parent] == trace.path else ("├─ ", "│  ")
        above = margins.get(parent, "")
        margins[trace.path] = above + stem
        tokens = f"{trace.tokens_in:,} in, {trace.tokens_out:,} out"
        lines.append(f"{above}{branch}{trace.path}  {trace.model}  {trace.outcome}  {tokens}  ${trace.cost:.4f}")
        margin = above + stem + ("│  " if trace.path in youngest else "   ")
        details = {"query": trace.query, "calls": ", ".join(trace.calls), "said": trace.answer}
        lines += [f"{margin}{name}: {one_line(text, 160)}" for name, text in details.items() if text]
    return lines


def read_note(path: str, note: str) -> Trace:
    """For a trace from before they were stored as data. A note that was cut short gives what it still holds."""
    facts = dict(re.findall(r"^- (\w+): (.*)", note.partition("\n## ")[0], re.MULTILINE))
    tokens = re.fullmatch(r"(\d{1,12}) in, (\d{1,12}) out", facts.get("tokens", ""))
    cost = re.fullmatch(r"\$(\d{1,9}\.\d{1,9})", facts.get("cost", ""))
    return Trace(
        path=path,
        model=facts.get("model", "unknown"),
        outcome=facts.get("outcome", "unknown"),
        tokens_in=int(tokens[1]) if tokens else 0,
        tokens_out=int(tokens[2]) if tokens else 0,
        cost=Decimal(cost[1] if cost else 0),
        steps=tuple(_steps_in(note)),
    )


def _steps_in(note: str) -> Iterator[Step]:
    """Each heading with its fenced block. What looks like a heading inside a block is somebody's text."""
    heading, fence = "", ""
    body: list[str] = []
    for line in note.split("\n"):
        if fence and line == fence:
            kind, _, tool = heading.partition(": ")
            yield Step(kind, "\n".join(body), tool.replace("\\", ""))
            heading, fence, body = "", "", []
        elif fence:
            body.append(line)
        elif line.startswith("## "):
            heading = line.removeprefix("## ")
        elif opening := re.fullmatch(r"(`{3,})[a-z]*", line):
            fence = opening[1]
