"""What Telegram and Matrix share. Each vendor supplies only a `Messenger`."""
