"""Pairing with Telegram and Matrix, and the doctor's checks of them."""
