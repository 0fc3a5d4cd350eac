"""Connect and check the owner's own accounts."""
