"""One attempt at a run, whoever does the work."""
