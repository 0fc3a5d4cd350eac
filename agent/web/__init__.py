"""The page, /health and /phone."""
