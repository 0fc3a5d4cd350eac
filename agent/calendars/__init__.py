"""Calendar services, each behind `agent.core.calendar.Calendar`."""
