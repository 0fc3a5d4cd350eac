"""Setting up and checking a CalDAV calendar."""
