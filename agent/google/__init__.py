"""The only code that speaks to Google."""
