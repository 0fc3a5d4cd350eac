"""A sample of `python -m benchmarks.crashes`, and proof that its check can fail."""

import uuid

import pytest

from benchmarks.crashes.servers import BUILT_IN
from benchmarks.crashes.stories import STORIES
from benchmarks.crashes.trial import record, trial
from tests.support.world import World


def failures(redis_server, story, wanted, fault):
    steps = [index for index, step in enumerate(record(redis_server, story)) if wanted(step)]
    assert steps
    return [faults for index in steps if (faults := trial(redis_server, story, index, fault))]


LEFT_TO_THE_FULL_RUN = ("parking", "third_party", "reminder", "held_call", "call_approval", "approved_call")


@pytest.mark.parametrize("story", [name for name in STORIES if name not in LEFT_TO_THE_FULL_RUN])
def test_a_crash_just_after_any_write_to_google_loses_and_repeats_nothing(redis_server, story):
    assert failures(redis_server, story, lambda step: step.service == "Google" and step.writes, "crash after") == []


def test_a_crash_just_after_any_write_to_the_chat_loses_and_repeats_nothing(redis_server):
    assert (
        failures(redis_server, "chat", lambda step: step.service == "messages.db" and step.writes, "crash after") == []
    )


def test_a_crash_just_after_a_send_to_telegram_repeats_nothing_and_is_told(redis_server):
    assert failures(redis_server, "chat_app", lambda step: step.what.endswith("/sendMessage"), "crash after") == []


def test_an_approved_call_whose_answer_is_lost_is_not_repeated_and_is_told(redis_server):
    assert failures(redis_server, "approved_call", lambda step: step.service == "MCP", "lost answer") == []


@pytest.mark.parametrize("fault", ["crash before", "crash after"])
def test_a_crash_at_any_write_to_the_built_in_calendar_loses_and_repeats_nothing(redis_server, fault):
    steps = [index for index, step in enumerate(record(redis_server, "timer", BUILT_IN)) if step.what == "Folder put"]
    assert steps
    assert [trial(redis_server, "timer", index, fault, BUILT_IN) for index in steps] == [{}] * len(steps)


def test_without_a_stable_key_a_crash_sends_a_mail_twice(redis_server, monkeypatch):
    monkeypatch.setattr("agent.runs.sending.mail_key", lambda *parts: uuid.uuid4().hex)
    found = failures(redis_server, "owners_mail", lambda step: step.what.endswith("/drafts/send"), "crash after")
    assert found == [{"mail: Re: Sum": (1, 2)}]


def test_a_lease_that_never_runs_out_loses_the_work(redis_server, monkeypatch):
    configure = World.configure
    monkeypatch.setattr(World, "configure", lambda world: configure(world, loop={"lease_seconds": 86400}))
    first = failures(redis_server, "owners_mail", lambda step: step.service == "Model", "crash before")[0]
    assert first["mail: Re: Sum"] == (1, 0)
