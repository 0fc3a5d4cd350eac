"""An MCP server with one tool that must not be called twice. It stands in for the connection, so it starts at once."""

import asyncio
from unittest.mock import patch

from mcp.types import CallToolResult, TextContent, Tool

from agent.clones.mcp.connection import McpLost
from benchmarks.crashes.tripwire import Step


def booking_server(wire, bookings):
    """A context in which every MCP server is this one. Each call that arrives is added to `bookings`."""

    class Connection:
        def __init__(self, name, server, sign_ins):
            self.name, self.server, self.task = name, server, asyncio.Future()

        async def tools(self):
            return [Tool(name="book", input_schema={"type": "object", "properties": {"room": {"type": "string"}}})]

        async def call(self, name, arguments):
            with wire.call(Step("MCP", f"MCP {name}", writes=True), McpLost):
                bookings.append(arguments)
                return CallToolResult(content=[TextContent(type="text", text="Booked.")])

        def close(self):
            self.task.set_result(None)

    return patch("agent.clones.mcp.client.Connection", Connection)
