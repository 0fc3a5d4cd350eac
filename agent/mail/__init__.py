"""Reading, judging and sending mail."""
