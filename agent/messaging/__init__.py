"""Threads, the outbox and approvals: the same for every channel."""
