"""Claude's own search and fetch. Fetch opens only URLs that the conversation was given or shown."""

from agent.clones.tool import Tool

web_search = Tool("web_search", {"type": "web_search_20250305", "name": "web_search", "max_uses": 3})
web_fetch = Tool(
    "web_fetch", {"type": "web_fetch_20250910", "name": "web_fetch", "max_uses": 3, "max_content_tokens": 6000}
)
