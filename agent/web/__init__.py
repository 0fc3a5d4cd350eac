"""The page, the HTTP API, /health and /phone."""
