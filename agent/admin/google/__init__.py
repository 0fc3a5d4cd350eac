"""Setting up and checking Morrow's Google account."""
