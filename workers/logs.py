"""What Celery and other libraries log, in Morrow's format, with no private text and no flood."""

import logging
import time
import warnings

from celery.exceptions import CPendingDeprecationWarning

from agent.core.log import describe, log

_SAME_WARNING_SECONDS = 60
_SEES_ONLY_IDS = ("celery", "kombu", "billiard", "multiprocessing")


class Relay(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[tuple[str, int], float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        place, now = (record.pathname, record.lineno), time.monotonic()
        if record.levelno >= logging.WARNING:
            if now < self._quiet_until.get(place, now):
                return
            self._quiet_until[place] = now + _SAME_WARNING_SECONDS
        details = {"error": describe(record.exc_info[1])} if record.exc_info and record.exc_info[1] else {}
        if record.name.partition(".")[0] in _SEES_ONLY_IDS:
            text = record.getMessage().strip().partition("\n")[0]
        else:  # a parser's warning may quote the mail that it was reading
            text = f"a library reported trouble at {record.filename}:{record.lineno}"
        say = log.warning if record.levelno >= logging.WARNING else log.info
        say(text, source=record.name, **details)


def relay_logs(celery_level: int | str | None) -> None:
    logging.basicConfig(handlers=[Relay()], level=logging.WARNING, force=True)
    logging.getLogger("celery").setLevel(celery_level or logging.WARNING)
    warnings.simplefilter("ignore", CPendingDeprecationWarning)  # about late acks, at every reconnection
