"""Make room in a conversation that has outgrown its model's context. The model and the trace see where text was cut."""

from agent.clones.conversation import Conversation
from agent.models.messages import HostedResult, Message, ModelMessage, ToolResult, ToolResults

_SHORTEST = 400  # characters that every result keeps
_NOTE = "\n[The rest was removed to fit the model's context. Ask for a smaller part if you need it.]"


def shorten_results(conversation: Conversation) -> bool:
    """Cut the earlier tool results, or else halve the latest. False when there is nothing left to cut."""
    *earlier, latest = conversation.messages
    shortened = [*(_cut(message, halve=False) for message in earlier), latest]
    if shortened == conversation.messages:
        shortened[-1] = _cut(latest, halve=True)
    if shortened == conversation.messages:
        return False
    # A provider's opaque fields are signed against the history as it was.
    conversation.messages = [
        each.model_copy(update={"opaque": None}) if isinstance(each, ModelMessage) else each for each in shortened
    ]
    conversation.versions.clear()  # the model no longer has those notes whole, so it may not replace them
    return True


def _cut(message: Message, *, halve: bool) -> Message:
    if isinstance(message, ToolResults):
        return ToolResults(results=tuple(_cut_result(result, halve) for result in message.results))
    if isinstance(message, ModelMessage):
        parts = (HostedResult(content=_NOTE.strip()) if isinstance(p, HostedResult) else p for p in message.parts)
        return message.model_copy(update={"parts": tuple(parts)})
    return message


def _cut_result(result: ToolResult, halve: bool) -> ToolResult:
    text = result.text.removesuffix(_NOTE)
    keep = max(_SHORTEST, len(text) // 2 if halve else 0)
    if len(text) <= keep and not result.images:
        return result
    return result.model_copy(update={"text": text[:keep] + _NOTE, "images": ()})
