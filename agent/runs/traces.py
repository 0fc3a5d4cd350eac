"""Read a run's traces back from the vault, as a tree of clones."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from agent.core.run import Run
from agent.text.strings import one_line
from agent.wiring import Services

_FACT = re.compile(r"- (\w+): (.*)")
_TOKENS = re.compile(r"(\d{1,12}) in, (\d{1,12}) out")
_COST = re.compile(r"\$(\d{1,9}\.\d{1,9})")
_CLOCK_LINE = re.compile(r"\AIt is \w+ \d{4}-\d\d-\d\d .*\n")  # every query opens with it
_FENCE = re.compile(r"(`{3,})[a-z]*")


@dataclass(frozen=True)
class Trace:
    path: str  # "0" is the root, "0.1" one of its children
    model: str
    outcome: str
    tokens_in: int
    tokens_out: int
    cost: Decimal
    query: str
    calls: tuple[str, ...]  # the names of the tools, in order
    answer: str  # its last words, or why it failed


def traces_of(services: Services, run: Run) -> list[Trace]:
    """Each parent before its children."""
    return [read_trace(path, note) for path, note in services.records.read_traces(run.id, run.opened).items()]


def read_trace(path: str, note: str) -> Trace:
    """A note that was cut short or edited gives what it still holds."""
    head = note.partition("\n## ")[0]
    facts = {match[1]: match[2] for line in head.split("\n") if (match := _FACT.fullmatch(line))}
    tokens, cost = _TOKENS.fullmatch(facts.get("tokens", "")), _COST.fullmatch(facts.get("cost", ""))
    sections = list(_sections(note))
    calls = [
        heading.removeprefix("Call: ").replace("\\", "") for heading, _ in sections if heading.startswith("Call: ")
    ]
    return Trace(
        path=path,
        model=facts.get("model", "unknown"),
        outcome=facts.get("outcome", "unknown"),
        tokens_in=int(tokens[1]) if tokens else 0,
        tokens_out=int(tokens[2]) if tokens else 0,
        cost=Decimal(cost[1] if cost else 0),
        query=_CLOCK_LINE.sub("", "\n".join(body for heading, body in sections if heading == "Query")),
        calls=tuple(calls),
        answer=next((body for heading, body in reversed(sections) if heading in ("Said", "Failed")), ""),
    )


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


def _sections(note: str) -> Iterator[tuple[str, str]]:
    """Each heading with its fenced block. What looks like a heading inside a block is somebody's text."""
    heading, fence = "", ""
    body: list[str] = []
    for line in note.split("\n"):
        if fence and line == fence:
            yield heading, "\n".join(body)
            heading, fence, body = "", "", []
        elif fence:
            body.append(line)
        elif line.startswith("## "):
            heading = line.removeprefix("## ")
        elif opening := _FENCE.fullmatch(line):
            fence = opening[1]
