"""Web search through SearXNG, Tavily or Brave."""
