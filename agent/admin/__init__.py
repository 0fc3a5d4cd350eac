"""Setting Morrow up, checking it, backing it up and demonstrating it."""
