"""Input just past each limit, and awkward input for each parser."""
