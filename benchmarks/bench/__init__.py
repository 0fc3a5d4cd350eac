"""Speed and cost of a real `morrow up`, and of two peers in the same minutes."""
