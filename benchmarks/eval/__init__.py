"""Give a model whole jobs in the sandbox's world, and grade what it leaves behind."""
