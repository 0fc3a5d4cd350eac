"""Adding, trying and signing in to MCP servers."""
