"""What `morrow up` does: start the parts, keep them alive, and leave none behind."""
