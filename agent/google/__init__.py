"""Sign-in and HTTP for Google Calendar and Gmail."""
