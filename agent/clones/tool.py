"""A tool is a plain function: its docstring and signature are what the model sees."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, ValidationError, create_model

from agent.clones.conversation import Json
from agent.core.errors import InputError

if TYPE_CHECKING:
    from agent.clones.clone import Clone

_LEFT_OUT = ("title", "default", "additionalProperties", "$defs")  # every byte is paid for in every call


@dataclass(frozen=True)
class Tool:
    name: str
    schema: Json
    call: Callable[[Clone, Json], Any] | None = None  # None when it runs on Claude's side


def tool(function: Callable[..., Any]) -> Tool:
    """`function` takes the clone, then the model's arguments. It returns text or an Image, or an awaitable of text."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    fields: Json = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default) for each in parameters
    }
    arguments = create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)

    def call(clone: Clone, given: Json) -> Any:
        try:
            checked = arguments.model_validate(given)
        except ValidationError as error:
            raise InputError(f"Wrong arguments. {faults(error)}") from None
        return function(clone, **dict(checked))

    full = arguments.model_json_schema()
    description = " ".join((function.__doc__ or "").split())
    schema = {
        "name": function.__name__,
        "description": description,
        "input_schema": _brief(full, full.get("$defs", {})),
    }
    return Tool(function.__name__, schema, call)


def faults(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])


def _brief(schema: Json, definitions: Json) -> Json:
    if "$ref" in schema:
        return _brief(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:  # only ever "or null", which leaving it out says as well
        return _brief(schema["anyOf"][0], definitions)
    brief = {key: value for key, value in schema.items() if key not in _LEFT_OUT}
    if "properties" in brief:
        brief["properties"] = {name: _brief(each, definitions) for name, each in brief["properties"].items()}
    if "items" in brief:
        brief["items"] = _brief(brief["items"], definitions)
    return brief
