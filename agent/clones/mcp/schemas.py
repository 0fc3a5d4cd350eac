"""Fit a server's tool names and schemas to what providers accept. They refuse a whole request over one odd tool."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from jsonschema import Draft202012Validator, SchemaError  # type: ignore[import-untyped]

from agent.text.strings import shorten

LONGEST_DESCRIPTION = 4000
LARGEST_SCHEMA = 32_000

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_PROPERTY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_BRANCHING = ("allOf", "anyOf", "oneOf")


def tool_names(tools: Sequence[tuple[str, str]]) -> list[str]:
    """A name for each (server, tool). Order plays no part, so a resumed clone meets the same names."""
    plain = [f"{server}__{tool}" for server, tool in tools]
    uses = Counter(plain)
    return [
        name if uses[name] == 1 and _NAME.fullmatch(name) else _respelled(name, server)
        for name, (server, _) in zip(plain, tools, strict=True)
    ]


def offered(description: str, schema: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The description and schema to send. A schema that cannot be mended is told in words; the server checks anyway."""
    written = json.dumps(schema, ensure_ascii=False)
    if len(written) <= LARGEST_SCHEMA and (mended := _mended(schema)):
        return shorten(description, LONGEST_DESCRIPTION), mended
    told = f"{shorten(description, LONGEST_DESCRIPTION // 2)}\n\nIts input follows this JSON Schema: {written}"
    return shorten(told, LONGEST_DESCRIPTION), {"type": "object", "properties": {}, "additionalProperties": True}


def _respelled(name: str, server: str) -> str:
    digest = hashlib.sha256(f"{server} {name}".encode(errors="replace")).hexdigest()[:8]
    return f"{re.sub(r'[^a-zA-Z0-9_-]', '_', name[:55])}_{digest}"


def _mended(schema: dict[str, Any]) -> dict[str, Any] | None:
    """One flat object that has the properties of every branch."""
    try:
        Draft202012Validator.check_schema(schema, format_checker=None)
    except (SchemaError, RecursionError):
        return None
    branches = [branch for key in _BRANCHING for branch in schema.get(key, ())]
    if any(not isinstance(part, dict) or "$ref" in part for part in (schema, *branches)):
        return None
    properties = dict(schema.get("properties", {}))
    for branch in branches:
        for name, kind in branch.get("properties", {}).items():
            if properties.setdefault(name, kind) != kind or branch.keys() & _BRANCHING:
                return None
    if not all(map(_PROPERTY.fullmatch, properties)):
        return None
    kept = {key: value for key, value in schema.items() if key not in (*_BRANCHING, "$schema")}
    return kept | {"type": "object", "properties": properties}
