"""Plain text, Markdown, HTML and the message catalogues."""
