"""The thinking layer: the clone loop, its tools and the planner."""
