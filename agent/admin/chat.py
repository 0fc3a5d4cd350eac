"""The browser channel's conversation, in a terminal."""

import threading
from collections.abc import Callable
from time import sleep

from agent.admin.terminal import remark, show
from agent.core.errors import InputError, Outage
from agent.messaging.conversation import Activity, ActivityReader, Conversation
from agent.store.messages import StoredMessage
from agent.text.strings import unescape_markdown

_POLL_SECONDS = 0.1
_KEPT = "The message is kept, and the answer will be in `morrow chat` and on the page."


class Chat:
    """Morrow's messages go to standard output, and what it is doing to standard error."""

    def __init__(
        self, conversation: Conversation, activity: ActivityReader, is_running: Callable[[], bool], thread: str | None
    ) -> None:
        self._conversation = conversation
        self._activity = activity
        self._is_running = is_running
        self._thread = thread
        self._last_seq = max((each.seq for each in conversation.latest(limit=1)), default=0)
        self._last_status = ""

    def show_history(self, count: int) -> None:
        for message in self._conversation.latest(thread=self._thread, limit=count):
            if message.seq <= self._last_seq:
                show(f"> {message.text}" if message.author == "owner" else _as_text(message))

    def send(self, text: str) -> str:
        """Returns the message's id."""
        return self._conversation.post(text, thread=self._thread).id

    def ask(self, text: str) -> None:
        """Send, and show what comes until it is answered. Raises InputError if the answer cannot come now."""
        sent = self.send(text)
        while mine := next((each for each in self._show_news() if each.message == sent), None):
            if mine.state == "waiting":
                raise InputError(f"{mine.detail} {_KEPT}")
            if not self._is_running():
                raise InputError(f"Morrow has stopped. {_KEPT}")
            sleep(_POLL_SECONDS)

    def follow(self, finished: threading.Event) -> None:
        while not finished.wait(_POLL_SECONDS):
            try:
                if not self._is_running():
                    raise Outage("Morrow", "not running. Messages are kept until `morrow up` starts it")
                self._show_news()
            except Outage as outage:
                self._show_status(str(outage))

    def _show_news(self) -> list[Activity]:
        under_way = self._activity.read(self._thread)  # first, so that no answer falls between the two readings
        for message in self._conversation.latest(thread=self._thread, after=self._last_seq):
            self._last_seq = message.seq
            if message.author == "morrow":
                show(_as_text(message))
        if under_way:
            self._show_status(under_way[0].detail or under_way[0].tool or self._last_status or "working")
        else:
            self._last_status = ""
        return under_way

    def _show_status(self, status: str) -> None:
        if status != self._last_status:
            remark(f"({status})")
        self._last_status = status


def _as_text(message: StoredMessage) -> str:
    """A result or a reminder answers nothing, so its subject says what it is about."""
    heading = f"[{message.subject}]\n" if message.subject and not message.reply_to else ""
    files = "".join(f"[Attached: {file.label}. Download it on the page.]\n" for file in message.attachments)
    return f"{heading}{unescape_markdown(message.text)}\n{files}"
