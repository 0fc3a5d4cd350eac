"""Each limit that `benchmarks.limits` times is in force."""

import pytest

from benchmarks.limits.edges import EDGES, refusal


@pytest.mark.parametrize("name", EDGES)
def test_an_input_just_past_a_limit_is_refused_by_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    limit, words, build = EDGES[name]
    assert words in refusal(build(limit + 1))
