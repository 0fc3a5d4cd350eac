"""What every channel must do. A subclass gives `owner`: the owner's end of one channel, in a World that has it.

`owner` has `name`, `write(text, after=None) -> id` and `received() -> [text]`.
"""

from datetime import timedelta

import pytest

from agent.core.channel import Sent
from agent.sandbox import call, steps
from tests.clones.scenes import killed, last


class ChannelContract:
    @pytest.fixture
    def channel(self, world, owner):
        return world.services.channels[owner.name]

    @pytest.fixture
    def answer(self, world, owner, channel):
        """A prepared answer to a message of the owner's."""
        thread = channel.fetch(owner.write("Two and two?")).thread
        message = world.services.notifier.compose("a-key", thread.subject, "Four. 四。", thread)
        return message.with_draft(channel.prepare(message))

    def test_the_owners_words_arrive_whole_and_proved(self, owner, channel):
        message = channel.fetch(owner.write("订两张票\nfor <Friday> & more"))
        assert (message.author, message.mark, message.may_approve) == ("owner", None, True)
        assert message.own_words == message.text == "订两张票\nfor <Friday> & more"
        assert message.thread.channel == owner.name
        assert message.title

    def test_an_unknown_id_is_no_message(self, channel):
        assert channel.fetch("0123456789abcdef") is None

    def test_messages_are_listed_oldest_first_until_they_are_handled(self, world, owner, channel):
        since = world.now - timedelta(days=1)
        ids = [owner.write(text) for text in ("One", "Two", "Three")]
        assert channel.unhandled(since) == channel.unhandled(since, from_owner=True) == ids
        channel.mark(ids[:2], "acting")
        channel.mark(ids[:1], "handled")
        channel.mark(ids[2:], "ignored")
        assert channel.unhandled(since) == ids[1:2]
        assert channel.misfiled(since) == []
        assert [channel.fetch(each).mark for each in ids] == ["handled", "acting", "handled"]

    def test_a_draft_is_unsent_until_it_is_sent_and_then_goes_once(self, owner, channel, answer):
        assert (channel.fate(answer), owner.received()) == ("unsent", [])
        sent = channel.send(answer.draft_id)
        assert isinstance(sent, Sent)
        assert sent.thread_id == answer.thread.id
        assert channel.send(answer.draft_id) in (sent, None)
        assert (channel.fate(answer), owner.received()) == (sent, ["Four. 四。"])

    def test_a_discarded_draft_is_never_sent(self, owner, channel, answer):
        channel.discard(answer.draft_id)
        assert (channel.send(answer.draft_id), channel.fate(answer), owner.received()) == (None, "unknown", [])

    def test_tidying_removes_only_old_drafts_that_nothing_waits_for(self, world, channel, answer):
        channel.tidy(keep=[])
        world.skip(hours=2)
        channel.tidy(keep=[answer.draft_id])
        assert channel.fate(answer) == "unsent"
        channel.tidy(keep=[])
        assert channel.fate(answer) == "unknown"

    def test_a_message_is_answered_once_across_restarts_and_a_wiped_redis(self, world, owner):
        world.claude.script = steps("Four.")
        owner.write("Two and two?")
        for upset in (world.restart, world.restart, world.wipe):
            upset()
            world.boot()
        assert (owner.received().count("Four."), len(world.claude.requests)) == (1, 1)

    @pytest.mark.parametrize("after", [False, True])
    @pytest.mark.parametrize("step", ["fetch", "mark", "prepare", "send"])
    def test_a_message_is_answered_once_wherever_the_worker_dies(self, world, owner, channel, step, after):
        world.claude.script = steps("Four.")
        owner.write("Two and two?")
        with killed(world, type(channel), step, after=after):
            world.tick()
        world.tick(2)
        assert (owner.received(), world.outcomes()) == (["Four."], ["done"])

    def test_a_run_that_had_acted_when_redis_was_wiped_is_reported_and_not_repeated(self, world, owner, channel):
        world.claude.script = steps(call("reply", body="Four."))
        owner.write("Two and two?")
        with killed(world, type(channel), "send", after=True):
            world.tick()
        world.wipe()
        world.tick(2)
        assert (owner.received().count("Four."), len(world.claude.requests)) == (1, 1)
        assert any("was not run again" in text for text in owner.received())

    def test_the_next_message_in_a_thread_is_read_with_what_came_before(self, world, owner):
        world.claude.script = steps("Acme is cheapest.")
        first = owner.write("Compare vendors")
        world.tick()
        owner.write("Why?", after=first)
        world.tick()
        assert all(words in last(world).prompt for words in ("Compare vendors", "Acme is cheapest.", "Why?"))

    def test_control_words_need_no_model(self, world, owner):
        owner.write("pause")
        world.tick()
        assert (world.services.pause.is_on(), world.claude.requests) == (True, [])
        assert owner.received() == ["Paused. Write “resume” to go on."]
