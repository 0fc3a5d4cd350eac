"""What a chat app shows besides answers: that Morrow is working, why it is not, and how a request was decided."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from agent.channels.messenger.service import Messenger
from agent.core.errors import Outage, Rejected
from agent.core.log import log_and_continue
from agent.core.run import BUDGET_CAP, Run, stable_key
from agent.core.settings import Settings
from agent.messaging.channels import message_run_id
from agent.messaging.notifier import Notifier
from agent.policy.admission import Capacity, admission
from agent.store.ledger import Ledger
from agent.store.messengers import MessengerStore
from agent.text.catalog import reason
from agent.text.strings import escape_markdown, one_line

_RENEW_SECONDS = 4
_LOOK_SECONDS = 0.5
_LONGEST_VERDICT = 60
_UNDER_WAY = ("running", "ready", "subject busy", "no slot")


class TypingIndicator:
    def __init__(
        self,
        name: str,
        messenger: Messenger,
        store: MessengerStore,
        ledger: Ledger,
        capacity: Callable[[], Capacity],
        tick: timedelta,
    ) -> None:
        self._name = name
        self._messenger = messenger
        self._store = store
        self._ledger = ledger
        self._capacity = capacity
        self._tick = tick.total_seconds()
        self._shown: tuple[str, float] | None = None  # in which room, and when

    def run(self, stop: threading.Event, arrived: threading.Event) -> None:
        """While nothing is being answered, it wakes only for a message or once a tick."""
        while not stop.is_set():
            arrived.clear()
            is_shown = False
            with log_and_continue("showing that Morrow is working"), suppress(Outage, Rejected):
                is_shown = self.update()
            arrived.wait(_LOOK_SECONDS if is_shown else self._tick)

    def update(self) -> bool:
        with self._store.open() as records:
            message_ids, room = records.unhandled(), records.fact("room")
        if room and message_ids and self._is_working([message_run_id(self._name, each) for each in message_ids]):
            if self._shown is None or time.monotonic() - self._shown[1] >= _RENEW_SECONDS:
                self._messenger.show_typing(room, True)
                self._shown = room, time.monotonic()
        elif self._shown:
            room, self._shown = self._shown[0], None
            self._messenger.show_typing(room, False)
        return self._shown is not None

    def _is_working(self, run_ids: list[str]) -> bool:
        capacity = self._capacity()
        return not capacity.paused and any(
            run is None or (run.lane == "mail" and not run.outcome and admission(run, capacity) in _UNDER_WAY)
            for run in self._ledger.many(run_ids)
        )


def explain_waits(runs: list[Run], is_paused: bool, notifier: Notifier, settings: Settings) -> None:
    """Once, for the waits that can last for hours and that no alert tells of."""
    waiting = [run for run in runs if run.lane == "mail" and not run.started]
    if waiting and (is_paused or waiting[0].waits_for(BUDGET_CAP)):
        run = waiting[0]
        why = settings.translate(reason("conversation.paused") if is_paused else run.wait_reason or "")
        text = settings.translate("messengers.waits", why=escape_markdown(why))
        notifier.send(stable_key(run.id, "waits", is_paused), "", text, run.thread)


class Verdicts:
    """A request that was decided anywhere loses its buttons here."""

    def __init__(self, messenger: Messenger, store: MessengerStore, verdict_of: Callable[[str], str]) -> None:
        self._messenger = messenger
        self._store = store
        self._verdict_of = verdict_of

    def has_work(self) -> bool:
        with suppress(Outage), self._store.open() as records:  # the receiving step reports a damaged file
            return any(self._verdict_of(request.approval) for request in records.with_buttons())
        return False

    def show(self) -> None:
        with self._store.open() as records:
            requests = records.with_buttons()
        for request in requests:
            if verdict := one_line(self._verdict_of(request.approval), _LONGEST_VERDICT):
                with suppress(Rejected):  # the owner has deleted it, or it shows this already
                    self._messenger.show_verdict(request.room, request.remote_ids[0], verdict)
                with self._store.open(write=True) as records:
                    records.drop_buttons(request.id)
