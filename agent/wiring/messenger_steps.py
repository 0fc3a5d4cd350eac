"""What polls Telegram and Matrix, and keeps their chats up to date."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from agent.messaging.control_words import starts_thread
from agent.text.strings import escape_markdown
from agent.wiring.message_steps import MessageSteps

if TYPE_CHECKING:
    from agent.channels.messenger.receiver import Receiver
    from agent.pipeline.chat_status import TypingIndicator, Verdicts
    from agent.pipeline.long_poll import LongPoll
    from agent.text.catalog import Reason


class MessengerSteps(MessageSteps):
    def receiver(self, name: str) -> Receiver:
        from agent.channels.messenger.receiver import Receiver

        def tell(key: str, why: Reason) -> None:
            self.notices.tell(f"{name}:{key}", escape_markdown(self.settings.translate(why)))

        return Receiver(self.messengers[name], self.messenger_store(name), starts_thread, tell, self.clock)

    def long_poll(self, name: str, arrived: threading.Event) -> LongPoll:
        from agent.pipeline.long_poll import LongPoll

        def is_halted() -> bool:  # such as by a second install, whose messages these are
            last = self.install_records.last_check()
            return last is not None and last.cause is not None

        return LongPoll(name, self.receiver(name), self.flags, is_halted, self.settings.tick, self.enqueue, arrived)

    def typing_indicator(self, name: str) -> TypingIndicator:
        from agent.pipeline.chat_status import TypingIndicator

        store = self.messenger_store(name)
        return TypingIndicator(name, self.messengers[name], store, self.ledger, self.capacity, self.settings.tick)

    def listen_to(self, name: str, stop: threading.Event) -> None:
        arrived, ended = threading.Event(), threading.Event()
        typing = threading.Thread(
            target=self.typing_indicator(name).run, args=(ended, arrived), daemon=True, name="typing"
        )
        typing.start()
        try:
            self.long_poll(name, arrived).run(stop)
        finally:
            ended.set()
            arrived.set()

    def _verdicts(self, name: str) -> Verdicts:
        from agent.messaging.buttons import ApprovalButtons
        from agent.pipeline.chat_status import Verdicts

        buttons = ApprovalButtons(self.approvals, self.settings)
        return Verdicts(self.messengers[name], self.messenger_store(name), buttons.verdict)

    def _receive_from_messenger(self, name: str) -> None:
        """What is in the home already is opened even while the service is down."""
        from agent.pipeline.chat_status import explain_waits
        from agent.pipeline.delivery import run_all
        from agent.pipeline.long_poll import poll_unless_listening

        run_all(
            lambda: poll_unless_listening(name, self.receiver(name), self.flags),
            self.inbox(name).receive,
            lambda: explain_waits(self.ledger.owed(name), self.pause.is_on(), self.notifier, self.settings),
        )
