"""The tools of the MCP servers that a clone was granted, for as long as the clone runs."""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import anyio
from mcp.types import (
    CallToolResult,
    ContentBlock,
    EmbeddedResource,
    ImageContent,
    ResourceLink,
    TextContent,
    TextResourceContents,
    Tool,
    ToolAnnotations,
)

from agent.clones.mcp.connection import Connection
from agent.clones.mcp.schemas import offered, tool_names
from agent.clones.mcp.sign_ins import SignIns
from agent.core.errors import InputError
from agent.core.settings import McpServer
from agent.models.images import MOST_IMAGES, image_from_base64
from agent.models.messages import Image

LONGEST_RESULT = 200_000


@dataclass(frozen=True)
class McpResult:
    text: str  # never blank
    is_error: bool
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class McpTool:
    name: str
    server: str
    description: str
    schema: dict[str, Any]
    read_only: bool
    repeatable: bool  # the server says that a second call does no harm
    open_world: bool  # its result may hold outside text
    needs_approval: bool
    own_name: str  # the server's
    _connection: Connection = field(repr=False)

    async def call(self, arguments: Mapping[str, Any]) -> McpResult:
        """Raises McpLost."""
        try:
            json.dumps(dict(arguments), ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, TypeError):  # sent on, it would take the connection down
            return McpResult("The arguments are not valid JSON text, so the tool was not called.", is_error=True)
        result = await self._connection.call(self.own_name, dict(arguments))
        return _read(result)


@asynccontextmanager
async def connect(servers: Mapping[str, McpServer], sign_ins: SignIns | None = None) -> AsyncIterator[list[McpTool]]:
    """Start the servers side by side and yield their tools by name. Raises InputError when one will not start."""
    connections = [Connection(name, server, sign_ins) for name, server in servers.items()]
    try:
        listed = [(connection, tool) for connection in connections for tool in await connection.tools()]
        names = tool_names([(connection.name, tool.name) for connection, tool in listed])
        tools = (_tool(name, *each) for name, each in zip(names, listed, strict=True))
        yield sorted(tools, key=lambda tool: tool.name)
    finally:
        for connection in connections:
            connection.close()
        if connections:
            with anyio.CancelScope(shield=True):
                await asyncio.wait([connection.task for connection in connections])


def _tool(name: str, connection: Connection, tool: Tool) -> McpTool:
    hints = tool.annotations or ToolAnnotations()
    description, schema = offered((tool.description or "").strip() or tool.title or tool.name, tool.input_schema)
    read_only = bool(hints.read_only_hint)
    repeatable = read_only or bool(hints.idempotent_hint)
    open_world = hints.open_world_hint is not False
    is_marked = connection.server.needs_approval(connection.name, tool.name)
    return McpTool(
        name, connection.name, description, schema, read_only, repeatable, open_world, is_marked, tool.name, connection
    )


def _read(result: CallToolResult) -> McpResult:
    texts, images = [], list[Image]()
    for block in result.content:
        part = _read_block(block)
        if isinstance(part, str):
            texts.append(part)
        elif len(images) < MOST_IMAGES and not result.is_error:
            images.append(part)
        else:
            texts.append(f"[Left out: an image. A result shows {MOST_IMAGES} at most, and an error none.]")
    if result.structured_content is not None and not _repeats(texts, result.structured_content):
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(each for each in texts if each.strip())
    if len(text) > LONGEST_RESULT:
        text = f"{text[:LONGEST_RESULT]}\n[Cut: these are the first {LONGEST_RESULT:,} of {len(text):,} characters.]"
    empty = "[The tool returned an image.]" if images else "[The tool returned nothing.]"
    return McpResult(text or empty, result.is_error, tuple(images))


def _repeats(texts: list[str], data: Any) -> bool:
    """Most servers send their data twice. Some wrap a plain value in an object with one key."""
    forms = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    if any(form in (texts, "\n".join(texts)) for form in forms):
        return True
    try:
        parsed = [json.loads(text) for text in texts]
    except (ValueError, RecursionError):
        return False
    return any(form == parsed or form in parsed for form in forms)


def _read_block(block: ContentBlock) -> str | Image:
    if isinstance(block, TextContent):
        return block.text
    if isinstance(block, ResourceLink):
        return f"[{block.name}: {block.uri}]"
    if isinstance(block, ImageContent):
        return _image(block.data)
    if not isinstance(block, EmbeddedResource):
        return f"[Left out: {block.mime_type} data.]"
    if isinstance(block.resource, TextResourceContents):
        return block.resource.text
    if (block.resource.mime_type or "").startswith("image/"):
        return _image(block.resource.blob)
    return f"[Left out: the binary file {block.resource.uri}.]"


def _image(data: str) -> str | Image:
    try:
        return image_from_base64(data)
    except InputError as error:
        return f"[Left out: {error}]"
