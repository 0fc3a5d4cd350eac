"""What sends wake-ups between ticks."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from agent.core.channel import MAIL
from agent.core.wakeups import receiving_step
from agent.wiring.clones import CloneParts

if TYPE_CHECKING:
    from agent.pipeline.listeners import Listener


class ListenerParts(CloneParts):
    def listeners(self) -> dict[str, Listener]:
        """By name. Each runs in a thread beside beat, with parts of its own."""
        from agent.pipeline.listeners import ring_alarms

        listeners: dict[str, Listener] = {"alarm": partial(ring_alarms, self.alarms, self.enqueue)}
        if mailbox := self.settings.mailbox:
            from agent.channels.imap.idle import watch_inbox
            from agent.channels.imap.server import Server

            on_mail = partial(self.enqueue, receiving_step(MAIL), "")
            listeners["imap"] = partial(watch_inbox, Server.at(mailbox.imap_url, mailbox), on_mail)
        if self.settings.redis.url:  # no other host can reach a private one
            from agent.store.calls import HomeCalls
            from agent.wiring.shared_home import HomeServer

            server = HomeServer(partial(CloneParts, self.settings, self.enqueue, self.clock))
            listeners["home"] = partial(HomeCalls(self.settings.redis_url).serve, server.answer)
        return listeners | {name: partial(self.listen_to, name) for name in self.settings.messengers}
