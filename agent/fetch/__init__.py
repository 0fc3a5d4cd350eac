"""Web pages, fetched only from public addresses and within limits of time and size."""
