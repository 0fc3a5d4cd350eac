"""The routes. Each parses a request, calls the parts that it needs, and renders the answer."""
