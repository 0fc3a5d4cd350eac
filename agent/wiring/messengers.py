"""Telegram and Matrix."""

from __future__ import annotations

from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from agent.core.channel import MATRIX, TELEGRAM
from agent.wiring.mailboxes import MailboxParts

if TYPE_CHECKING:
    from agent.channels.messenger.channel import MessengerChannel
    from agent.channels.messenger.service import Messenger
    from agent.messaging.approvals import Approvals
    from agent.store.files import FileStore
    from agent.store.messengers import MessengerStore

_RECENT = timedelta(minutes=10)


class MessengerParts(MailboxParts):
    @cached_property
    def messengers(self) -> dict[str, Messenger]:
        """Those that are configured, by the name of their channel."""
        found: dict[str, Messenger] = {}
        if self.settings.telegram:
            from agent.channels.telegram.bot import TelegramBot

            found[TELEGRAM] = TelegramBot(self.settings.telegram)
        if matrix := self.settings.matrix:
            from agent.channels.matrix.account import MatrixAccount
            from agent.channels.matrix.client import MatrixClient

            found[MATRIX] = MatrixAccount(MatrixClient(matrix, self.settings.home), matrix.owner, self._history_ends)
        return found

    def messenger_store(self, name: str) -> MessengerStore:
        from agent.store.messengers import MessengerStore

        return MessengerStore(self.settings.home, name)

    def _messenger_channel(self, name: str, approvals: Approvals, files: FileStore) -> MessengerChannel:
        from agent.channels.messenger.channel import MessengerChannel
        from agent.channels.messenger.downloads import Downloads
        from agent.channels.messenger.drafts import Drafts
        from agent.messaging.buttons import ApprovalButtons

        settings, messenger, store = self.settings, self.messengers[name], self.messenger_store(name)
        buttons = ApprovalButtons(approvals, settings)
        drafts = Drafts(messenger, store, files, buttons.offered, settings.translate, self.clock)
        downloads = Downloads(messenger, settings.home / "downloads" / name)
        return MessengerChannel(name, store, drafts, downloads, can_transcribe=bool(settings.voice.model))

    def _history_ends(self) -> datetime:
        """What an account was sent long before Morrow first read it is not a list of orders."""
        now = self.clock()
        return max(self.state.installed(now), now - _RECENT)
