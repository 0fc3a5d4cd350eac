"""The processes of `morrow up`: the supervisor and the private Redis."""
