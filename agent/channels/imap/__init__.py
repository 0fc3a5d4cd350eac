"""A mailbox that is read by IMAP and sends by SMTP."""
