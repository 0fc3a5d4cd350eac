"""Morrow's words as types, the clock and the settings."""
