"""Telegram as a chat app, and with real processes."""

import pytest

from agent.sandbox import Sandbox
from tests.messaging.chat_app_contract import ChatAppContract
from tests.support.chat_apps import OnTelegram
from tests.support.stack import Stack
from tests.support.waiting import wait_for


class TestTelegram(ChatAppContract):
    @pytest.fixture
    def owner(self, world):
        return OnTelegram(world)


def test_messages_are_answered_with_no_tick_and_once_across_a_kill(tmp_path):
    with Sandbox() as sandbox:
        telegram = sandbox.telegram
        sandbox.claude.script = lambda request: f"Answer {len(sandbox.claude.requests)}."
        with Stack(tmp_path / "home", sandbox, telegram=telegram.settings(), loop={"tick_seconds": 86400}) as stack:
            thinking = sandbox.hang("claude")
            telegram.write("One")
            wait_for(lambda: thinking.struck.is_set() and telegram.typing, "the model and the typing sign", 60)
            thinking.clear()
            wait_for(lambda: telegram.sent and not stack.services.ledger.owed(), "the answer", 60)
            stack.kill()
            telegram.write("Two")
            stack.start()
            wait_for(lambda: len(telegram.sent) > 1 and not telegram.unconfirmed, "the second answer", 60)
    assert [each.text for each in telegram.sent] == ["Answer 1.", "Answer 2."]
