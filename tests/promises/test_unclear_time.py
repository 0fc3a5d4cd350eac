from agent.sandbox import say
from tests.clones.scenes import last, play, told


def test_an_unclear_time_goes_back_to_the_clone_and_is_never_guessed(world):
    answer = say("Not out yet. I'll check again tomorrow at 3pm PST.")
    play(world, answer, answer, description="")
    assert "time is unclear" in last(world).text
    assert "Not out yet." in told(world)
    assert "so it is not promised" in told(world)
    assert [event["summary"] for event in world.calendar.events() if "check again" in event["summary"]] == []
