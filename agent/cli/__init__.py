"""The `morrow` command."""
