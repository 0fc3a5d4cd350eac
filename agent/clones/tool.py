"""A tool is a function. Its docstring and signature are what the model sees, and `@tool` declares what it does.

    class WeatherTools:
        @tool(read_only=True)
        def forecast(self, clone: Clone, city: str) -> str:
            '''Tomorrow's weather in a city.'''

A tool raises InputError for whatever the model can correct. `agent.clones.gate` enforces the declarations.
"""

import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from types import MethodType
from typing import Any

from pydantic import ConfigDict, ValidationError, create_model

from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.models.messages import Image, Json, ToolCall, ToolSpec
from agent.policy.exposure import Reads

_LEFT_OUT = ("title", "default", "additionalProperties", "$defs")  # every byte is paid for in every call


@dataclass(frozen=True)
class Result:
    """For a tool with more to say than its text."""

    text: str = ""
    images: tuple[Image, ...] = ()
    is_error: bool = False
    outside_text: bool | None = None  # whether it holds any this time; None leaves that to the tool's declaration
    written_by_run: bool = False  # code printed it, or a run wrote the file, so its URLs do not count as shown
    summary_of: str | None = None  # set when a model wrote `text`, which may then hold URLs that this does not


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    function: Callable[..., str | Result | Awaitable[str | Result]]  # takes the clone, then the arguments by name
    parse: Callable[[Json], Json]  # checks the model's arguments
    reads: Reads = "outside"
    read_only: bool = False  # it changes nothing, so the judge of an `only if:` may use it
    speaks: bool = False  # its arguments are words for people: it runs last in a turn, and may mention any URL
    opens: Callable[[Json], Iterable[str]] | None = None  # the URLs that it will request, from its arguments
    sensitive: bool = False  # it reads the owner's own inbox or runs code, so its run gets no provider's fetch tool
    needs_approval: bool = False  # every call waits for the owner
    details: Callable[[], str] | None = None  # more description, which may change while a worker runs
    # The tool and the call that a call of this one stands for, to which the gate then applies its rules.
    stands_for: "Callable[[ToolCall], Awaitable[tuple[Tool, ToolCall]]] | None" = None
    from_server: bool = False  # an MCP server's, so Morrow knows of it only what the server declares

    @property
    def name(self) -> str:
        return self.spec.name

    def described_now(self) -> "Tool":
        if self.details is None:
            return self
        description = f"{self.spec.description} {self.details()}"
        return replace(self, spec=self.spec.model_copy(update={"description": description}))

    def __get__(self, toolset: object, owner: type) -> "Tool":
        """Read from a toolset, it is bound like any method."""
        return self if toolset is None else replace(self, function=MethodType(self.function, toolset))


def tool(
    *,
    reads: Reads = "outside",
    read_only: bool = False,
    speaks: bool = False,
    opens: Callable[[Json], Iterable[str]] | None = None,
    sensitive: bool = False,
) -> Callable[[Callable[..., Any]], Tool]:
    def declare(function: Callable[..., Any]) -> Tool:
        fields: Json = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in inspect.signature(function).parameters.items()
            if name not in ("self", "clone")
        }
        arguments = create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)

        def parse(given: Json) -> Json:
            try:
                return dict(arguments.model_validate(given))
            except ValidationError as error:
                raise InputError(f"Wrong arguments. {describe_errors(error)}") from None

        schema = arguments.model_json_schema()
        spec = ToolSpec(
            name=function.__name__,
            description=" ".join((function.__doc__ or "").split()),
            parameters=_compact(schema, schema.get("$defs", {})),
        )
        return Tool(spec, function, parse, reads, read_only, speaks, opens, sensitive)

    return declare


def tools_of(*toolsets: object) -> list[Tool]:
    """The `@tool` methods of these objects."""
    members = ((toolset, name, member) for toolset in toolsets for name, member in vars(type(toolset)).items())
    return [getattr(toolset, name) for toolset, name, member in members if isinstance(member, Tool)]


def call_signature(name: str, arguments: Json) -> str:
    """The same for identical calls."""
    return stable_key(name, json.dumps(arguments, sort_keys=True))


def describe_errors(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])


def _compact(schema: Json, definitions: Json) -> Json:
    if "$ref" in schema:
        return _compact(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:  # only ever "or null", which leaving the argument out says as well
        return _compact(schema["anyOf"][0], definitions)
    compact = {key: value for key, value in schema.items() if key not in _LEFT_OUT}
    if "properties" in compact:
        compact["properties"] = {name: _compact(each, definitions) for name, each in compact["properties"].items()}
    if "items" in compact:
        compact["items"] = _compact(compact["items"], definitions)
    return compact
