"""The planner: the only writer of a day's agenda."""
