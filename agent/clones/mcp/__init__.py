"""The tools of MCP servers. Imported only when a clone is granted one: the SDK takes a second to load."""
