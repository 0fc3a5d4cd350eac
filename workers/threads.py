"""The pipeline's pool under `morrow up`: threads, which cost a fraction of the memory of processes."""

import faulthandler
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery.concurrency import thread


class ThreadPool(thread.TaskPool):  # type: ignore[misc]
    """A thread cannot be killed, so a task that outlasts its time limit ends the process, for a restart."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._lock = threading.Lock()
        self._deadlines: dict[object, float] = {}
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)

    def register_with_event_loop(self, loop: Any) -> None:
        loop.add_reader(self._bell.fileno(), self._bell.recv, 1024)

    def on_apply(
        self, target: Callable[..., Any], *arguments: Any, timeout: float | None = None, **options: Any
    ) -> Any:
        def limited(*task_arguments: Any, **task_options: Any) -> Any:
            self._set_deadline(limited, time.monotonic() + timeout if timeout else None)
            try:
                return target(*task_arguments, **task_options)
            finally:
                self._set_deadline(limited, None)

        result = super().on_apply(limited, *arguments, **options)
        result.f.add_done_callback(self._wake_the_consumer)
        return result

    def _set_deadline(self, task: object, deadline: float | None) -> None:
        with self._lock:
            if deadline is None:
                self._deadlines.pop(task, None)
            else:
                self._deadlines[task] = deadline
            if self._deadlines:
                # Its timer needs no GIL, so it also ends a task that is stuck in C. It logs places, and no values.
                left = max(min(self._deadlines.values()) - time.monotonic(), 0.001)
                faulthandler.dump_traceback_later(left, exit=True, file=sys.__stderr__ or 2)
            else:
                faulthandler.cancel_dump_traceback_later()

    def _wake_the_consumer(self, _: object) -> None:
        """With every thread busy it stops asking for messages, and would sleep on for a second or more."""
        with suppress(BlockingIOError):
            self._ringer.send(b".")
