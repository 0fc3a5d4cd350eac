"""A channel's step of the tick: open a run for every new message."""

from datetime import datetime, timedelta

from agent.core.channel import Channel
from agent.core.clock import Clock
from agent.core.errors import Outage
from agent.core.log import describe, log
from agent.core.state import StateFile
from agent.core.wakeups import receiving_step
from agent.messaging.channels import message_run_id
from agent.pipeline.batches import process_each
from agent.pipeline.triage import Triage, unreadable_run
from agent.store.flags import Flags
from agent.store.ledger import Ledger
from agent.store.messages import MessageStore

FETCHES_PER_TICK = 50  # inside every service's quota
_OVERLAP = timedelta(days=7)  # a message can turn up late, as when the owner moves it into the inbox
_MISFILED_OVERLAP = timedelta(days=1)
_TICKS_BETWEEN_SEARCHES = 5  # for misfiled messages, which costs a call
_COPY_EVERY = timedelta(days=1)


class Bookmark:
    """When every message of a channel last had a run. The home has a daily copy, which outlives Redis."""

    def __init__(self, channel: str, flags: Flags, store: MessageStore, tick: timedelta) -> None:
        self._name = receiving_step(channel)
        self._flags = flags
        self._store = store
        self._tick = tick

    def since(self, installed: datetime, overlap: timedelta) -> datetime:
        cleared = self._flags.value_as_time(f"{self._name}:cleared") or self._store.bookmark()
        return max(installed, cleared - overlap) if cleared else installed

    def advance(self, now: datetime) -> None:
        self._flags.set(f"{self._name}:cleared", now.isoformat())
        copy = self._store.bookmark()
        if copy is None or abs(now - copy) > _COPY_EVERY:
            self._store.set_bookmark(now)

    def is_search_due(self) -> bool:
        return self._flags.get(f"{self._name}:searched") is None

    def note_search(self) -> None:
        self._flags.set(f"{self._name}:searched", keep=_TICKS_BETWEEN_SEARCHES * self._tick)


class Inbox:
    def __init__(
        self,
        name: str,
        channel: Channel,
        triage: Triage,
        ledger: Ledger,
        bookmark: Bookmark,
        state: StateFile,
        clock: Clock,
    ) -> None:
        self._name = name
        self._channel = channel
        self._triage = triage
        self._ledger = ledger
        self._bookmark = bookmark
        self._state = state
        self._clock = clock

    def receive(self) -> None:
        now = self._clock()
        all_opened = self._open_some(self.waiting())
        if self._bookmark.is_search_due():
            since = self._bookmark.since(self._state.installed(now), _MISFILED_OVERLAP)
            if self._open_some(self._without_run(self._channel.misfiled(since))):
                self._bookmark.note_search()
        if all_opened:
            self._bookmark.advance(now)

    def waiting(self) -> list[str]:
        """The messages that have no run yet, oldest first. In a flood, the owner's come first."""
        since = self._bookmark.since(self._state.installed(self._clock()), _OVERLAP)
        waiting = self._without_run(self._channel.unhandled(since))
        if len(waiting) > FETCHES_PER_TICK:
            owners = self._without_run(self._channel.unhandled(since, from_owner=True))
            waiting = list(dict.fromkeys(owners + waiting))
        return waiting

    def _without_run(self, message_ids: list[str]) -> list[str]:
        listed = {message_run_id(self._name, each): each for each in message_ids}
        return [listed[run_id] for run_id in self._ledger.unknown(list(listed))]

    def _open_some(self, message_ids: list[str]) -> bool:
        """False if some are left for the next tick."""
        process_each(message_ids[:FETCHES_PER_TICK], self._open, "opening a message")
        return len(message_ids) <= FETCHES_PER_TICK

    def _open(self, message_id: str) -> None:
        now = self._clock()
        try:
            message = self._channel.fetch(message_id)
            if message is None:  # deleted since it was listed, which is how the owner takes one back
                return
            run = self._triage.run_for(message, now, self._state.installed(now))
        except Outage:
            raise
        except Exception as error:
            log.warning("a message could not be read", channel=self._name, id=message_id, error=describe(error))
            run = unreadable_run(self._name, message_id, describe(error), now)
        self._ledger.open(run)
