"""Live through months on a simulated clock: `python -m benchmarks.replay`."""
