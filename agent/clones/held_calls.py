"""Hold a clone's tool call for the owner's approval. `agent.runs.approved_calls` takes it from there."""

import json
import re
import unicodedata

from agent.clones.clone import Clone
from agent.clones.tool import call_signature
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.messaging.held import HeldAction
from agent.models.messages import ToolCall, UserMessage
from agent.runs.approved_calls import HeldCall
from agent.runs.sending import Sender
from agent.text.catalog import reason
from agent.text.strings import shorten

_LONGEST_REQUEST = 12_000
_EFFECTS_KEPT = 30
_HELD = (
    "Held: the owner has been asked to approve this call. If they do, a follow-up run makes it and finishes the work. "
    "Do not call it again. Do what you can without it."
)


class HeldCalls:
    def __init__(self, sender: Sender, redact: Redactor) -> None:
        self._sender = sender
        self._redact = redact

    def hold(self, clone: Clone, call: ToolCall) -> str:
        if clone.role.is_judge or clone.run.day:
            raise InputError("This call needs the owner's approval, which cannot be asked for here.")
        attempt, arguments = clone.attempt, self._redact.within(call.arguments)
        key = stable_key(clone.run.keys, "held call", call_signature(call.name, arguments))
        opening = clone.conversation.messages[0]
        held = HeldCall(
            tool=call.name,
            arguments=arguments,
            toolsets=sorted(clone.role.toolsets),
            request=_ending(opening.text) if isinstance(opening, UserMessage) else "",
            done=[shorten(effect.summary, 300) for effect in attempt.effects().values()][:_EFFECTS_KEPT],
        )
        action = HeldAction(
            key=key,
            kind="call",
            summary=attempt.settings.translate("approvals.call", tool=call.name),
            shown=f"{call.name}\n{_visible(json.dumps(arguments, ensure_ascii=False, indent=2))}",
            payload=held.model_dump(),
            target=call.name,
        )

        def hold() -> str:
            self._sender.hold(attempt, action)
            return _HELD

        return attempt.once(key, "held call", reason("approvals.held_call", tool=call.name), hold)


def _ending(request: str) -> str:
    """A long thread comes first and the new message last."""
    return request if len(request) <= _LONGEST_REQUEST else f"…{request[-_LONGEST_REQUEST:]}"


def _visible(text: str) -> str:
    """Characters that have no shape, or reverse the text around them, as JSON escapes."""
    return re.sub(r"[^\x00-\x7e]", lambda found: _escaped(found[0]), text)


def _escaped(character: str) -> str:
    return json.dumps(character)[1:-1] if unicodedata.category(character)[0] == "C" else character
