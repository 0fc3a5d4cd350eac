"""Crash at every step: `python -m benchmarks.crashes`."""
