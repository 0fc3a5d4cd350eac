"""Parsing, filtering and composing mail, for any mailbox."""
