"""Turn a clone's conversation into its trace."""

import json
from collections.abc import Iterator

from agent.clones.conversation import Conversation
from agent.models.messages import HostedResult, Message, ModelMessage, Text, UserMessage
from agent.runs.traces import Step, Trace
from agent.text.strings import shorten

_LONGEST_STEP = 20_000


def trace_of(path: str, conversation: Conversation) -> Trace:
    ending = conversation.ending
    steps = [step for index, message in enumerate(conversation.messages) for step in _steps(message, index == 0)]
    if ending and not ending.done:
        steps.append(Step("Failed", ending.text))
    return Trace(
        path=path,
        model=conversation.model,
        outcome="unfinished" if ending is None else "done" if ending.done else "failed",
        tokens_in=conversation.tokens_in,
        tokens_out=conversation.tokens_out,
        cost=conversation.cost,
        tools=tuple(tool.name for tool in conversation.tools),
        children=tuple(child for spawned in conversation.children.values() for child in spawned),
        steps=tuple(Step(step.kind, shorten(step.text, _LONGEST_STEP), step.tool) for step in steps),
    )


def _steps(message: Message, is_first: bool) -> Iterator[Step]:
    if isinstance(message, UserMessage):
        yield Step("Query" if is_first else "Told", message.text)
    elif isinstance(message, ModelMessage):
        for part in message.parts:
            if isinstance(part, HostedResult):
                yield Step("Result", json.dumps(part.content, ensure_ascii=False))
            elif not isinstance(part, Text):
                yield Step("Call", json.dumps(part.arguments, ensure_ascii=False, indent=1), part.name)
            elif part.text.strip():
                yield Step("Said", part.text)
    else:
        for result in message.results:
            text = "\n".join(filter(None, (result.text, *("(an image)" for _ in result.images))))
            yield Step("Error" if result.is_error else "Result", text)
