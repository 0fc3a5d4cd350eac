"""From calendar events to tasks and back."""
