"""Listeners wait for something to happen and then send a wake-up. The tick finds whatever one of them misses."""

import time
from collections.abc import Callable
from datetime import timedelta
from threading import Event

from agent.core.errors import SignedOut
from agent.core.log import describe, log
from agent.core.wakeups import Enqueue
from agent.store.alarms import Alarms

Listener = Callable[[Event], None]  # it runs until the event is set

_ALARM_POLL_SECONDS = 0.25  # how soon an alarm that another process has set is seen
_FIRST_PAUSE_SECONDS = 1
_SIGNED_OUT_TICKS = 15  # a server may lock an account that keeps trying a wrong password


def keep_listening(name: str, listen: Listener, tick: timedelta, stop: Event) -> None:
    """Start it again whenever it ends, after a pause that doubles up to a tick."""
    longest, pause, last_error = tick.total_seconds(), 0.0, ""
    while not stop.wait(pause):
        began, is_signed_out = time.monotonic(), False
        try:
            listen(stop)
        except Exception as error:
            is_signed_out = isinstance(error, SignedOut)
            if describe(error) != last_error:  # an outage is logged once
                log.warning("a listener failed and will try again", listener=name, error=describe(error))
            last_error = describe(error)
        if time.monotonic() - began > longest:
            pause = 0
        pause = _SIGNED_OUT_TICKS * longest if is_signed_out else min(max(2 * pause, _FIRST_PAUSE_SECONDS), longest)


def ring_alarms(alarms: Alarms, enqueue: Enqueue, stop: Event) -> None:
    """Have the calendar read at the moment when a task starts. That reading decides, as it does in a tick."""
    while not stop.is_set():
        wait = alarms.seconds_to_next()
        if wait is None or wait > 0:
            stop.wait(min(wait or _ALARM_POLL_SECONDS, _ALARM_POLL_SECONDS))
        elif alarms.take_due():
            enqueue("calendar", "")
