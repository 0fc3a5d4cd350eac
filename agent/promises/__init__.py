"""Finds the sentences in which Morrow promises later work, and the time that they name. Uses no model."""
