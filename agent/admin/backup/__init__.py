"""`morrow backup` and `morrow restore`."""
