"""Setting up and checking an IMAP and SMTP mailbox. Nothing here needs Redis."""
