"""`morrow doctor`."""
