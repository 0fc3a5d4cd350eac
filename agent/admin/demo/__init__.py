"""`morrow demo`: the real processes against the sandbox, with a scripted model."""
