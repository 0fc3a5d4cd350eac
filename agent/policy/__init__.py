"""Who may do what, and when. Plain functions with no input or output."""
