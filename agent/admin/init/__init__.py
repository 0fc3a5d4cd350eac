"""`morrow init`."""
