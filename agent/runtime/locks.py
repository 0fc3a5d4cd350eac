"""File locks, which the kernel lets go of however their holder ends."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent.core.errors import InputError

_PATIENCE_SECONDS = 2  # the holder may have been killed a moment ago


@contextmanager
def locked(path: Path, *, shared: bool, refusal: str) -> Iterator[None]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with path.open("a") as file:
        while True:
            try:
                fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise InputError(refusal) from None
                time.sleep(0.05)
        yield
