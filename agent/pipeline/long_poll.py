"""Long polling, which brings a chat message at once. It is only a wake-up: without it, each tick polls."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from agent.channels.messenger.receiver import Receiver
from agent.channels.messenger.service import RivalPoller
from agent.core.errors import Outage, SignedOut
from agent.core.log import describe, log
from agent.core.wakeups import Enqueue, receiving_step
from agent.store.flags import Flags
from agent.text.catalog import reason

_LONGEST_POLL_SECONDS = 20
_SHORTEST_ROUND_SECONDS = 0.2  # for a server that does not hold a poll
_SIGNED_OUT_TICKS = 5
_CONFLICTS_OF_A_RIVAL = 3  # a restart, or the tick's own poll, causes one


def poll_unless_listening(name: str, receiver: Receiver, flags: Flags) -> None:
    """The tick's part. A second poll would cut the listener's short."""
    if flags.get(f"rival:{name}"):
        raise RivalPoller(name.title(), "another program polls this bot", fix=reason("messengers.fix_rival"))
    if not flags.get(f"listening:{name}"):
        receiver.receive()


class LongPoll:
    def __init__(
        self,
        name: str,
        receiver: Receiver,
        flags: Flags,
        is_halted: Callable[[], bool],
        tick: timedelta,
        enqueue: Enqueue,
        arrived: threading.Event,
    ) -> None:
        self._name = name
        self._receiver = receiver
        self._flags = flags
        self._is_halted = is_halted
        self._tick = tick.total_seconds()
        self._enqueue = enqueue
        self._arrived = arrived
        self._wait = max(1, min(_LONGEST_POLL_SECONDS, int(self._tick / 3)))
        self._token = secrets.token_hex(8)
        self._has_listened = False
        self._failures = self._conflicts = 0

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            began = time.monotonic()
            pause = self.listen_once()
            stop.wait(max(pause, began + _SHORTEST_ROUND_SECONDS - time.monotonic()))

    def listen_once(self) -> float:
        """Returns how many seconds to leave before the next time."""
        try:
            # After a failure the tick polls, and health has the cause, until a poll has worked here again.
            if not self._is_my_turn(announce=not self._failures):
                return self._wait
            self._receiver.receive(0 if self._failures else self._wait, self._wake)
        except RivalPoller:
            self._conflicts += 1
            if self._conflicts >= _CONFLICTS_OF_A_RIVAL:
                with suppress(Outage):
                    self._flags.set(f"rival:{self._name}", keep=timedelta(seconds=4 * self._wait + self._tick))
            return min(1, self._tick)
        except Exception as error:
            return self._after_failure(error)
        self._failures = self._conflicts = 0
        return 0

    def _is_my_turn(self, *, announce: bool) -> bool:
        """The newest listener takes over, since the flag may be a dead one's."""
        flag = f"listening:{self._name}"
        with suppress(Outage):  # with Redis down, what comes is still written to the home
            if self._is_halted() or (self._has_listened and self._flags.value(flag) not in ("", self._token)):
                return False
            if announce:
                self._flags.set(flag, self._token, timedelta(seconds=self._wait + min(10, 2 * self._tick)))
                self._has_listened = True
        return True

    def _wake(self) -> None:
        self._arrived.set()
        self._enqueue(receiving_step(self._name), "")

    def _after_failure(self, error: Exception) -> float:
        if not self._failures:
            log.warning("listening failed", channel=self._name, error=describe(error))
            with suppress(Outage):
                self._flags.clear(f"listening:{self._name}")
        self._failures += 1
        if isinstance(error, SignedOut):
            return _SIGNED_OUT_TICKS * self._tick
        asked = min(error.retry_after, 60 * self._tick) if isinstance(error, Outage) else 0
        return max(asked, min(self._tick, 2.0 ** min(self._failures - 1, 10)))
