"""The channels that the settings name, and which of them a message belongs to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from agent.core.channel import MAIL, OWNER_ADDRESS, Channel, IncomingMessage, Mark, Thread
from agent.core.errors import InputError
from agent.core.run import Run
from agent.text.catalog import reason

OVER_OUTSIDER_CAP = "inbox.over_cap"  # why a run ended whose message nobody has read


class Route(NamedTuple):
    channel: str
    to: tuple[str, ...]
    thread: Thread | None


def message_run_id(channel: str, message_id: str) -> str:
    return f"{channel}:{message_id}"


class Channels:
    """A channel is opened when it is first used, so that queueing a message loads no vendor's code."""

    def __init__(
        self, openers: Mapping[str, Callable[[], Channel]], owner_channel: str, owner_emails: Sequence[str]
    ) -> None:
        self._openers = openers
        self._owner_channel = owner_channel
        self._owner_emails = owner_emails
        self.names = tuple(openers)

    def __getitem__(self, name: str) -> Channel:
        if name not in self._openers:
            raise InputError(reason("messaging.no_channel", channel=name))
        return self._openers[name]()

    def route(self, thread: Thread | None) -> Route:
        """Into the thread. With none, or one on a channel that has since been removed, to the owner's channel."""
        if thread and thread.channel in self.names:
            return Route(thread.channel, (thread.sender,), thread)
        return Route(self._owner_channel, (self.owner_address(self._owner_channel),), None)

    def owner_address(self, channel: str) -> str:
        return self._owner_emails[0] if channel == MAIL else OWNER_ADDRESS

    def is_owner(self, channel: str, address: str) -> bool:
        """Only mail can reach anyone else."""
        return channel != MAIL or address in self._owner_emails

    def fetch(self, run: Run) -> IncomingMessage | None:
        return self[run.channel].fetch(run.message_id)

    def mark(self, runs: Iterable[Run], mark: Mark) -> None:
        """Mark the messages that started these runs, with one call for each channel. A removed channel needs none."""
        batches: dict[tuple[str, Mark], list[str]] = {}
        for run in runs:
            is_unread = mark == "handled" and run.error_reason and run.error_reason.code == OVER_OUTSIDER_CAP
            batches.setdefault((run.channel, "ignored" if is_unread else mark), []).append(run.message_id)
        for (name, batch_mark), message_ids in batches.items():
            if name in self.names:
                self[name].mark(message_ids, batch_mark)
