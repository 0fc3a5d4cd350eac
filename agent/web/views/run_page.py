"""One run's page: its answer, its effects, and its clones with their traces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from markupsafe import Markup

from agent.core.channel import OutgoingMessage, file_size
from agent.core.log import log_and_continue
from agent.core.run import Run
from agent.knowledge.records import Records
from agent.messaging.approvals import Approvals
from agent.messaging.held import Fate, fate_of_message
from agent.runs.traces import Step, Trace
from agent.store.progress import Effect, Progress
from agent.store.table import Table
from agent.text.catalog import Reason, verbatim
from agent.web.markdown import to_html
from agent.workspace.folders import Workspaces

LONGEST_ANSWER = 50_000  # characters; the vault has the rest
LONGEST_TRACES = 400_000  # shared between a run's clones


@dataclass(frozen=True)
class Answer:
    html: Markup
    is_cut: bool


@dataclass(frozen=True)
class EffectLine:
    kind: str
    description: Reason
    clone: str
    fate: Fate | None = None
    cause: Reason | None = None


@dataclass(frozen=True)
class CloneNode:
    trace: Trace
    steps: list[Step]
    is_cut: bool


def answer_of(run: Run, records: Records) -> Answer | None:
    whole, is_cut = run.result, False
    if run.answer_note and whole.endswith("…"):  # the ledger keeps only the beginning of a long one
        is_cut = True
        with log_and_continue("reading an answer", run=run.id):
            whole, is_cut = records.read_answer(run.answer_note), False
    shown = whole[:LONGEST_ANSWER]
    html = Markup("<pre>{}</pre>").format(shown) if run.lane == "command" else to_html(shown)
    return Answer(html, is_cut or shown != whole) if shown else None


def effects_of(
    run: Run, progress: Progress, approvals: Approvals, outgoing: Table[OutgoingMessage]
) -> list[EffectLine]:
    """Only this run's, though its retries share the keys. A message or a held action is shown as it stands now."""

    def line(key: str, effect: Effect) -> EffectLine:
        if approval := approvals.for_action(key):
            kind = "mail" if isinstance(approval.action, OutgoingMessage) else effect.kind
            return EffectLine(kind, verbatim(approval.summary), effect.clone, *approvals.fate(approval))
        if message := outgoing.get(key):
            target = f"“{message.subject}” → {', '.join(message.to)}" if effect.kind == "mail" else message.subject
            return EffectLine(effect.kind, verbatim(target), effect.clone, *fate_of_message(message))
        summary = f"{effect.result} {effect.summary}" if effect.kind == "planned" else effect.summary
        description = effect.description or verbatim(summary)
        return EffectLine(effect.kind, description, effect.clone, "in_doubt" if effect.state == "begun" else None)

    lines = (line(key, effect) for key, effect in progress.effects(run.keys).items() if effect.run in (run.id, ""))
    return sorted(lines, key=lambda each: (each.clone, each.kind, each.description.words("en")))


def files_of(run: Run, workspaces: Workspaces) -> list[tuple[str, str]]:
    """The path and size of each file that is in its workspace now, newest first."""
    files = sorted(workspaces.of(run).files(), key=lambda file: -file.modified_ns)
    return [(file.path, file_size(file.size)) for file in files]


def clone_tree(traces: Sequence[Trace]) -> dict[str, list[CloneNode]]:
    """By parent. The roots, and children whose parent has no trace yet, are under ""."""
    paths = {trace.path for trace in traces}
    tree: dict[str, list[CloneNode]] = {}
    for trace in traces:
        parent = trace.path.rpartition(".")[0]
        tree.setdefault(parent if parent in paths else "", []).append(_node(trace, LONGEST_TRACES // len(traces)))
    return tree


def _node(trace: Trace, room: int) -> CloneNode:
    steps = []
    for step in trace.steps:
        steps.append(replace(step, text=step.text[:room]))
        room -= len(step.text)
        if room < 0:
            break
    return CloneNode(trace, steps, is_cut=room < 0)
