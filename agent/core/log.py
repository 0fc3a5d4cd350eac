"""Logs carry ids and places, never private text."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from agent.core.errors import Outage


class _Log:
    """structlog, loaded by the first line: it is slow to import, and most commands log nothing."""

    def __getattr__(self, level: str) -> Any:
        import structlog

        if not structlog.is_configured():
            start_logging()
        return getattr(structlog.get_logger(), level)


log = _Log()


class _StandardError:
    """One write a line and no lock, so it is safe across a fork. A full disk costs the line, never the work."""

    def info(self, line: str) -> None:
        with suppress(OSError):
            os.write(2, f"{line}\n".encode(errors="replace"))

    debug = warning = error = critical = info


def start_logging() -> None:
    import structlog

    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"]),
        ],
        logger_factory=_StandardError,
    )


def describe(error: BaseException) -> str:
    """An exception's message may quote a mail, so give its kind and where it arose."""
    if isinstance(error, Outage):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{type(error).__name__}: {error.strerror}"
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    return f"{type(error).__name__} at " + " < ".join(f"{Path(f.filename).name}:{f.lineno}" for f in reversed(frames))


@contextmanager
def log_and_continue(what: str, **ids: str) -> Iterator[None]:
    """One bad event, mail or step never stops the others."""
    try:
        yield
    except Exception as error:
        log.warning(f"{what} failed", error=describe(error), **ids)
