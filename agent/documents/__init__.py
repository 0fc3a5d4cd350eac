"""Read documents for a model. `reader` and `formulas` are for callers; the parsers run in a child process."""
