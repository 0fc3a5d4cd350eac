"""Gmail as a mailbox."""
