"""The files of a thread or a run, and the confined jobs that work on them."""
