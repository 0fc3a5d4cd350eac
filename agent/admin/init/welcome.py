"""Morrow's first message. It is put straight into the conversation, so it needs neither Redis nor a model."""

from datetime import datetime

from agent.channels.browser.channel import MAIN_THREAD
from agent.core.channel import BROWSER
from agent.core.settings import Settings
from agent.store.messages import MessageStore, StoredMessage

_ID = "welcome"


def welcome(settings: Settings, now: datetime) -> None:
    store = MessageStore(settings.home, BROWSER)
    if not store.latest(1):
        text = settings.translate("admin.welcome")
        store.save_draft(StoredMessage(id=_ID, thread=MAIN_THREAD, author="morrow", text=text, at=now))
        store.publish(_ID, now)
