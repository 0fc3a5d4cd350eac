import pytest

from tests.clones.random_calls import play_seed


@pytest.mark.parametrize("seed", [1, 2])
def test_no_sequence_of_tool_calls_widens_a_grant_or_clears_exposure(world, seed):
    model = play_seed(world, seed)
    assert model.faults == []
    assert len(model.called) > 50 and model.marked_requests
    assert {"timer", "planned"} <= {run.trigger for run in world.runs()}
