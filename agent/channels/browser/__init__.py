"""The conversation on the page and in `morrow chat`."""
