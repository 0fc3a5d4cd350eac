"""The chaos campaign's own judgement of what has stalled."""

from types import SimpleNamespace

from benchmarks.chaos.jobs import Jobs


def test_a_job_that_ends_just_after_it_is_looked_at_is_seen_to_move():
    jobs = Jobs(SimpleNamespace(sandbox=SimpleNamespace(claude=SimpleNamespace())))
    readings = [(1, 0)]
    jobs.effects = lambda name: readings.pop() if readings else (1, 1)
    assert jobs.unfinished(["mail-0"])["mail-0"] != jobs.progress("mail-0")
    assert jobs.unfinished(["mail-0"]) == {}
