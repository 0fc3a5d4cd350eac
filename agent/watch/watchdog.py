"""The watcher on another host. It shares nothing with Morrow: no home, no Redis, no account."""

import json
import threading
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta

import requests
import urllib3

from agent.core.clock import system_clock
from agent.core.log import log_and_continue
from agent.text.strings import one_line
from agent.watch.routes import Route
from agent.watch.sender import AlertSender
from agent.watch.state import AlertMessage, WatchStateFile

_LARGEST_ANSWER = 65_536


def poll(url: str, timeout: float) -> str:
    """What is wrong, or "" when Morrow itself says that it is healthy."""
    answers = [f"It did not answer within {timeout:g} seconds."]
    # In a thread, because a server that drips its answer outlasts any socket timeout.
    asking = threading.Thread(target=lambda: answers.append(_ask(url, timeout)), daemon=True)
    asking.start()
    asking.join(timeout)
    return answers[-1]


def _ask(url: str, timeout: float) -> str:
    try:
        with requests.get(url, headers={"User-Agent": "morrow-watchdog"}, timeout=timeout, stream=True) as answer:
            content = answer.raw.read(_LARGEST_ANSWER, decode_content=True)
    except (OSError, urllib3.exceptions.HTTPError):
        return "It does not answer. Check the machine, and the way to it."
    try:
        said = json.loads(content)
        if answer.status_code == 200 and said["healthy"] is True:
            return ""
        faults = [f"{check['detail']} {check['fix']}" for check in said["checks"] if not check["ok"]]
        return one_line(" ".join(faults), 1000) or "It says that it is not healthy."
    except (ValueError, LookupError, TypeError, RecursionError):
        return f"Something that is not Morrow's /health answered, with status {answer.status_code}."


class Watchdog:
    def __init__(
        self,
        find_fault: Callable[[], str],
        routes: Mapping[str, Route],
        every: timedelta,
        grace: timedelta,
        heartbeat: str = "",
    ) -> None:
        self._find_fault = find_fault
        self._every = every
        self._grace = grace
        self._heartbeat = heartbeat
        self._file = WatchStateFile()
        self.sender = AlertSender(self._file, routes, every)
        self._red_since: datetime | None = None
        self._told = False

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with log_and_continue("watching"):
                self.check(system_clock())
            stop.wait(self._every.total_seconds())

    def check(self, now: datetime) -> None:
        fault = self._find_fault()
        self._red_since = (self._red_since or now) if fault else None
        if self._red_since and not self._told and now - self._red_since >= self._grace:
            self._tell(
                "Morrow needs you", f"The watchdog has seen trouble since {self._red_since:%H:%M} UTC. {fault}", now
            )
        elif self._told and not fault:
            self._tell("Morrow has recovered", "The watchdog sees it healthy again. There is nothing to do.", now)
        self.sender.deliver(now)
        if self._heartbeat:  # says that the watchdog lives, whatever it sees
            self.sender.ping(self._heartbeat, now)

    def _tell(self, title: str, body: str, now: datetime) -> None:
        message = AlertMessage(key=now.isoformat(), title=title, body=body, created=now, good_news=self._told)
        with self._file.edit() as state:
            self.sender.queue(state, message)
        self._told = not self._told
