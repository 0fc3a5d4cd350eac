"""The `web` toolset: read a URL with any model."""

import asyncio
from collections.abc import Sequence

from agent.clones.clone import Clone
from agent.clones.tool import tool
from agent.fetch.reader import read_url


class PageTools:
    def __init__(self, private_hosts: Sequence[str]) -> None:
        self._private_hosts = private_hosts

    @tool(read_only=True, opens=lambda arguments: [arguments["url"].strip()])
    async def fetch_page(self, clone: Clone, url: str) -> str:
        """Read a web page, feed, JSON or PDF as text."""
        return await asyncio.to_thread(read_url, url.strip(), self._private_hosts)
