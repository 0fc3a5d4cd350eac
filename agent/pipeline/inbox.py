"""A channel's step of the tick: open a run for every new message."""

from datetime import datetime, timedelta

from agent.core.channel import Channel
from agent.core.clock import Clock
from agent.core.errors import Outage
from agent.core.log import describe, log
from agent.core.state import StateFile
from agent.messaging.channels import message_run_id, step_name
from agent.pipeline.batches import process_each
from agent.pipeline.triage import Triage, unreadable_run
from agent.store.flags import Flags
from agent.store.ledger import Ledger

FETCHES_PER_TICK = 50  # inside every service's quota
# Well inside the ledger's retention, so that a message that loses its mark is not answered again.
_OVERLAP = timedelta(days=7)


class Inbox:
    def __init__(
        self, name: str, channel: Channel, triage: Triage, ledger: Ledger, flags: Flags, state: StateFile, clock: Clock
    ) -> None:
        self._name = name
        self._channel = channel
        self._triage = triage
        self._ledger = ledger
        self._flags = flags
        self._state = state
        self._clock = clock
        self._bookmark = f"{step_name(name)}:cleared"  # when every message last had a run

    def receive(self) -> None:
        now = self._clock()
        waiting = self.waiting()
        process_each(waiting[:FETCHES_PER_TICK], self._open, "opening a message")
        if len(waiting) <= FETCHES_PER_TICK:
            self._flags.set(self._bookmark, now.isoformat())

    def waiting(self) -> list[str]:
        """The messages that have no run yet, oldest first. In a flood, the owner's come first."""
        since = self._state.installed(self._clock())
        if cleared := self._flags.value_as_time(self._bookmark):
            since = max(since, cleared - _OVERLAP)
        waiting = self._without_run(since)
        if len(waiting) > FETCHES_PER_TICK:
            waiting = list(dict.fromkeys(self._without_run(since, from_owner=True) + waiting))
        return waiting

    def _without_run(self, since: datetime, *, from_owner: bool = False) -> list[str]:
        listed = {
            message_run_id(self._name, each): each for each in self._channel.unhandled(since, from_owner=from_owner)
        }
        return [listed[run_id] for run_id in self._ledger.unknown(list(listed))]

    def _open(self, message_id: str) -> None:
        now = self._clock()
        try:
            message = self._channel.fetch(message_id)
            if message is None:
                return
            run = self._triage.run_for(message, now, self._state.installed(now))
        except Outage:
            raise
        except Exception as error:
            log.warning("a message could not be read", channel=self._name, id=message_id, error=describe(error))
            run = unreadable_run(self._name, message_id, describe(error), now)
        self._ledger.open(run)
