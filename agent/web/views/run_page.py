"""One run's page: its answer, its effects, and its clones with their traces."""

from dataclasses import dataclass

from markdown_it import MarkdownIt
from markupsafe import Markup

from agent.core.log import log_and_continue
from agent.core.run import Run
from agent.knowledge.records import Records
from agent.runs.traces import Trace, Traces
from agent.store.leases import Leases
from agent.store.ledger import Ledger
from agent.store.progress import Progress
from agent.web.views.timeline import Entry, entry_of

LONGEST_ANSWER = 50_000  # characters; the vault has the rest
LONGEST_TRACES = 400_000  # shared between a run's clones
MOST_EFFECTS = 100


@dataclass(frozen=True)
class CloneNode:
    trace: Trace
    html: Markup
    is_cut: bool


@dataclass(frozen=True)
class RunPage:
    run: Run
    entry: Entry
    others: list[Entry]  # its reopenings and retries
    effects: list[str]
    answer: Markup
    is_cut: bool
    clones: dict[str, list[CloneNode]]  # by parent; the roots are under ""


def run_page(run: Run, ledger: Ledger, leases: Leases, progress: Progress, records: Records, traces: Traces) -> RunPage:
    running = any(lease.holder == run.id for lease in leases.live().values())
    answer, found = run.result, []
    with log_and_continue("reading a trace", run=run.id):
        found = traces.read(run)
    if run.answer_note and answer.endswith("…"):  # the ledger keeps only the beginning of a long one
        with log_and_continue("reading an answer", run=run.id):
            note = (records.root / run.answer_note).read_text(encoding="utf-8-sig", errors="replace")
            answer = note.partition("\n\n")[2]
    clones: dict[str, list[CloneNode]] = {}
    paths = {trace.path for trace in found}
    for trace in found:
        parent = trace.path.rpartition(".")[0]
        clones.setdefault(parent if parent in paths else "", []).append(_node(trace, LONGEST_TRACES // len(found)))
    shown = answer[:LONGEST_ANSWER]
    return RunPage(
        run=run,
        entry=entry_of(run, running),
        others=[entry_of(other) for other in ledger.line(run.root) if other.id != run.id],
        effects=[effect.summary for effect in progress.effects(run.keys).values()][:MOST_EFFECTS],
        answer=Markup("<pre>{}</pre>").format(shown) if shown and run.lane == "command" else _rendered(shown),
        is_cut=shown != answer,
        clones=clones,
    )


def _node(trace: Trace, limit: int) -> CloneNode:
    steps = trace.markdown
    return CloneNode(trace, _rendered(steps[:limit]), len(steps) > limit)


def _rendered(markdown: str) -> Markup:
    """HTML in it stays text, and no image is fetched."""
    renderer = MarkdownIt("js-default", {"html": False, "breaks": True, "maxNesting": 20})
    return Markup(renderer.disable(["image", "reference"]).render(markdown))
