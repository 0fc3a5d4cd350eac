"""The `web` toolset: read a URL with any model."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from agent.clones.clone import Clone
from agent.clones.documents import document_result
from agent.clones.tool import Result, tool
from agent.fetch.reader import read_url
from agent.text.characters import strip_unseen


class PageTools:
    def __init__(self, private_hosts: Sequence[str]) -> None:
        self._private_hosts = private_hosts

    @tool(read_only=True, opens=lambda arguments: [arguments["url"].strip()])
    async def fetch_page(self, clone: Clone, url: str, part: str = "") -> str | Result:
        """Read a web page, feed, JSON or PDF as text."""
        fetched = await asyncio.to_thread(read_url, url.strip(), self._private_hosts)
        if isinstance(fetched, str):
            return fetched
        result = await document_result(clone, fetched.file, part)
        return replace(result, text=fetched.heading + strip_unseen(result.text)[0])
