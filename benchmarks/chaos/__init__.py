"""Seeded faults against real processes: `python -m benchmarks.chaos`."""
