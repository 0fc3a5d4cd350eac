"""Start a clone with its toolsets and MCP servers, and end the servers with it."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from agent.clones.clone import Brief, Clone, Tree, saved_conversation
from agent.clones.conversation import Ending
from agent.clones.model import connect_model
from agent.clones.toolsets import tools_for
from agent.runs.attempt import Attempt


@asynccontextmanager
async def grow(attempt: Attempt) -> AsyncIterator[Tree]:
    async with connect_model(attempt.services, attempt.lease, attempt.run) as model:
        yield Tree(attempt, model, start)


async def start(tree: Tree, brief: Brief) -> Ending:
    saved = saved_conversation(tree.attempt, brief)
    if saved and saved.ending:
        return saved.ending
    tools = [*tools_for(brief.toolsets, read_only=brief.is_judge), *brief.tools]
    servers = {name: server for name, server in tree.attempt.settings.mcp.items() if name in brief.toolsets}
    async with AsyncExitStack() as stack:
        if servers and not brief.is_judge:
            from agent.clones.toolsets.outside import outside_tools  # the SDK takes a second to import

            tools += await stack.enter_async_context(outside_tools(servers, tree.attempt.services.redact))
        return await Clone(tree, brief, {tool.name: tool for tool in tools}, saved).run()
