"""Setting Morrow up, checking it, and moving it: what `init`, `auth`, `doctor`, `backup` and `restore` do."""
