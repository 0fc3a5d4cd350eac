"""Give freed memory back to the system. Only glibc needs telling."""

import ctypes
import gc
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

from agent.core.settings import Settings

TRIM_THREAD = "trim"
_M_ARENA_MAX = -8
_LONGEST_GAP_SECONDS = 29  # out of step with the tick


def keep_memory_low(settings: Settings, busy: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
    """Call it before the process has threads: glibc would give each a heap of its own, and keep it."""
    with suppress(OSError, AttributeError):
        libc = ctypes.CDLL(None)
        trim = libc.malloc_trim
        libc.mallopt(_M_ARENA_MAX, 1)

        def keep_trimming() -> None:
            while True:
                time.sleep(min(5 * settings.loop.tick_seconds, _LONGEST_GAP_SECONDS))
                with busy():
                    gc.collect()
                    trim(0)

        threading.Thread(target=keep_trimming, daemon=True, name=TRIM_THREAD).start()
