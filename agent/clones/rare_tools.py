"""Keep the first request small: when there are too many tools, the rarer ones are only named.

A clone reaches those through `use_tool`, so the list of tools never changes and a provider's cache stays valid. Such a
call is unwrapped before the gate, which treats it like any other.
"""

import json
from collections.abc import Mapping, Sequence

from agent.clones.clone import Clone
from agent.clones.tool import Tool, tool
from agent.core.errors import InputError
from agent.models.messages import ToolCall, ToolSpec

PREFIX_BYTES = 9300  # for the system prompt and the tools, so that a short job's first request is under 10,000
_USE_TOOL = "use_tool"
_RAREST_FIRST = (
    "delete_file",
    "copy_file",
    "list_notes",
    "list_files",
    "write_file",
    "wait_for_reply",
    "drop_rule",
    "edit_note",
    "change_appointment",
    "draft_mail",
    "sort_inbox",
    "find_person",
    "find_free_time",
    "plan_day",
    "change_settings",
)


def specs_to_send(tools: Mapping[str, Tool], hosted: Sequence[ToolSpec], system: str) -> list[ToolSpec]:
    sent, named = {name: each.spec for name, each in tools.items() if name != _USE_TOOL}, []
    for name in _RAREST_FIRST:
        if name in sent and len(json.dumps(system)) + sum(map(_size, sent.values())) > PREFIX_BYTES:
            del sent[name]
            named.append(name)
            spec = tools[_USE_TOOL].spec
            sent[_USE_TOOL] = spec.model_copy(update={"description": f"{spec.description} {' '.join(sorted(named))}"})
    return sorted([*sent.values(), *hosted], key=lambda spec: spec.name)


def with_use_tool(tools: Mapping[str, Tool]) -> dict[str, Tool]:
    @tool(reads="own", read_only=True)
    def use_tool(clone: Clone, name: str, arguments: str = "") -> str:
        """Call one of these with JSON arguments, or with none read its manual:"""
        if name not in _RAREST_FIRST or name not in tools:
            raise InputError("That is not one of the tools that use_tool names.")
        if arguments.strip():  # `as_direct_call` has taken any that can be read
            raise InputError("arguments must be a JSON object, written as a string.")
        return f"{tools[name].spec.description}\n{json.dumps(tools[name].spec.parameters)}"

    return {**tools, _USE_TOOL: use_tool}


def as_direct_call(call: ToolCall) -> ToolCall:
    if call.name != _USE_TOOL or (name := call.arguments.get("name")) not in _RAREST_FIRST:
        return call
    arguments = call.arguments.get("arguments")
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return call
    return call.model_copy(update={"name": name, "arguments": arguments}) if isinstance(arguments, dict) else call


def _size(spec: ToolSpec) -> int:
    sent = {"name": spec.name, "description": spec.description, "input_schema": spec.parameters}
    return len(json.dumps(sent, separators=(",", ":"), ensure_ascii=False).encode()) + 1
