"""The owner's own mailboxes. Reading leaves no trace, every change can be undone, and nothing is deleted."""
