"""A clone's trace: a note in the vault with all that it was asked, did and cost."""

import json

from agent.clones.conversation import Conversation, Json, blocks_of
from agent.core.log import log_and_continue
from agent.knowledge.records import trace_name
from agent.runs.attempt import Attempt
from agent.text.strings import code_block, escape_markdown, shorten

_LONGEST_BLOCK = 20_000


def write_trace(attempt: Attempt, path: str, conversation: Conversation) -> None:
    run, ending = attempt.run, conversation.ending
    if run.trigger == "preview":  # a dry run writes nothing
        return
    parent = path.rpartition(".")[0]
    children = [child for spawned in conversation.children.values() for child in spawned]
    facts = {
        "run": escape_markdown(run.id),
        "model": conversation.model,
        "outcome": "unfinished" if ending is None else "done" if ending.done else "failed",
        "tokens": f"{conversation.tokens_in} in, {conversation.tokens_out} out",
        "cost": f"${conversation.cost:.4f}",
        "tools": ", ".join(tool["name"] for tool in conversation.tools),
        "parent": _link(parent) if parent else "",
        "children": ", ".join(map(_link, children)),
    }
    parts = [f"# Clone {path}", "\n".join(f"- {name}: {value}" for name, value in facts.items() if value)]
    for index, message in enumerate(conversation.messages):
        speaker = "Query" if index == 0 else "Said" if message["role"] == "assistant" else "Told"
        parts += filter(None, (_shown(block, speaker) for block in blocks_of(message)))
    if ending and not ending.done:
        parts.append(f"## Failed\n\n{code_block(ending.text)}")
    with log_and_continue("writing a trace", run=run.id):
        attempt.services.records.write_trace(
            run.id, run.opened, path, attempt.services.redact("\n\n".join(parts) + "\n")
        )


def _link(path: str) -> str:
    return f"[{path}]({trace_name(path)}.md)"


def _shown(block: Json, speaker: str) -> str:
    kind = block["type"]
    if kind == "text":
        heading, body = speaker, block["text"]
    elif kind.endswith("tool_use"):
        heading, body = (
            f"Call: {escape_markdown(block['name'])}",
            json.dumps(block["input"], ensure_ascii=False, indent=1),
        )
    elif kind == "tool_result":
        heading = "Error" if block.get("is_error") else "Result"
        body = block["content"] if isinstance(block["content"], str) else "(an image)"
    elif kind.endswith("tool_result"):
        heading, body = "Result", json.dumps(block.get("content"), ensure_ascii=False)
    else:
        return ""
    return f"## {heading}\n\n{code_block(shorten(body, _LONGEST_BLOCK))}"
