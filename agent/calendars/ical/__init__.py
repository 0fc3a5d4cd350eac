"""What the CalDAV and built-in calendars share: both are a collection of iCalendar files."""
