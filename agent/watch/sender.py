"""Sends queued alerts. Every route has its own thread and its own retries, so a slow one holds up nothing."""

import threading
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import partial

from agent.core.log import log, log_and_continue
from agent.watch.routes import Route, ping
from agent.watch.state import AlertMessage, Delivery, WatchState, WatchStateFile

MOST_MESSAGES = 50
GIVE_UP_AFTER = timedelta(days=2)
_LONGEST_WAIT_RETRIES = 5
_CLAIM = timedelta(minutes=2)  # how long a sender that died keeps another from trying


class AlertSender:
    def __init__(self, file: WatchStateFile, routes: Mapping[str, Route], retry: timedelta) -> None:
        self._file = file
        self._routes = routes
        self._retry = retry
        self._threads: dict[str, threading.Thread] = {}

    def queue(self, state: WatchState, message: AlertMessage, without: str = "") -> None:
        log.warning("alert", key=message.key)
        message.owed = {name: Delivery(not_before=message.created) for name in self._routes if name != without}
        state.messages.append(message)

    def deliver(self, now: datetime) -> None:
        with self._file.edit() as state:
            owed = [message for message in state.messages if message.owed.keys() & self._routes.keys()]
            state.messages = [message for message in owed if now - message.created < GIVE_UP_AFTER][-MOST_MESSAGES:]
            if state.messages != owed:
                log.warning("alerts were dropped undelivered", count=len(owed) - len(state.messages))
                state.gave_up = now
        for name in self._routes:
            if any(name in message.owed for message in state.messages):
                self._start(name, partial(self._send_all, name, now))

    def ping(self, url: str, now: datetime) -> None:
        def send() -> None:
            taken = ping(url)
            with self._file.edit() as state:  # a check that has never had a ping may never miss one
                state.heartbeat_failing_since = None if taken else state.heartbeat_failing_since or now

        self._start("heartbeat", send)

    def wait(self, seconds: float) -> None:
        """Give each delivery that is under way this long to end."""
        for thread in self._threads.values():
            thread.join(seconds)

    def _start(self, name: str, job: Callable[[], None]) -> None:
        if name not in self._threads or not self._threads[name].is_alive():
            self._threads[name] = threading.Thread(target=log_and_continue("a delivery")(job), name=name, daemon=True)
            self._threads[name].start()

    def _send_all(self, name: str, now: datetime) -> None:
        while message := self._claim(name, now):
            taken = False
            with log_and_continue("an alert route", route=name):
                taken = self._routes[name](message)
            with self._file.edit() as state:
                for stored in state.messages:
                    if stored.key == message.key and (delivery := stored.owed.pop(name, None)) and not taken:
                        log.warning("an alert was not delivered", route=name, tries=delivery.tries)
                        delivery.not_before = now + min(delivery.tries / 2, _LONGEST_WAIT_RETRIES) * self._retry
                        stored.owed[name] = delivery

    def _claim(self, name: str, now: datetime) -> AlertMessage | None:
        """Only ever the oldest, so that a recovery never overtakes its trouble."""
        with self._file.edit() as state:
            message = next((each for each in state.messages if name in each.owed), None)
            if message is None or now < message.owed[name].not_before:
                return None
            message.owed[name] = Delivery(not_before=now + _CLAIM, tries=message.owed[name].tries + 1)
            return message
