"""Morrow, an always-on personal agent. Its modules are internal: use the commands, settings and routes."""
