"""The calendar that Morrow keeps in its home when none is set."""
