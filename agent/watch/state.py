"""What the watcher remembers. It lives in the home, because Redis may be the very thing that is down."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import AliasChoices, AwareDatetime, BaseModel, Field, ValidationError

from agent.core.errors import InputError
from agent.core.files import read_text, write_text
from agent.core.log import describe, log

_LARGEST_FILE = 4_000_000
_LOCK_SECONDS = 5


class Delivery(BaseModel):
    not_before: AwareDatetime
    tries: int = 0


class AlertMessage(BaseModel):
    key: str
    title: str
    body: str
    created: AwareDatetime
    good_news: bool = False
    owed: dict[str, Delivery] = {}  # by route, until that route has taken it


class Incident(BaseModel):
    began: AwareDatetime
    told: AwareDatetime
    severity: int = Field(validation_alias=AliasChoices("severity", "gravity"))
    summary: str
    well_since: AwareDatetime | None = None


class WatchState(BaseModel):
    last_start: AwareDatetime | None = None
    started: AwareDatetime | None = None  # the first start since Morrow was last healthy
    waiting_since: dict[str, AwareDatetime] = {}
    worse_since: AwareDatetime | None = None  # trouble that the owner has not been told of
    incident: Incident | None = None
    messages: list[AlertMessage] = []
    gave_up: AwareDatetime | None = None  # when an alert was last dropped undelivered
    heartbeat_failing_since: AwareDatetime | None = None
    relayed: list[str] = []  # keys of the latest one-off alerts


class WatchStateFile:
    """With no path, or while the file cannot be written (a full disk), the state is kept in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._unsaved: WatchState | None = None
        self._lock = threading.Lock()

    @classmethod
    def in_home(cls, home: Path) -> "WatchStateFile":
        return cls(home / "watch.json")

    def read(self) -> WatchState:
        if self._unsaved:
            return self._unsaved
        if self._path:
            # At worst a lost state repeats an alert, which is better than none.
            with suppress(InputError, ValidationError):
                return WatchState.model_validate_json(read_text(self._path, _LARGEST_FILE))
        return WatchState()

    @contextmanager
    def edit(self) -> Iterator[WatchState]:
        with self._lock, ExitStack() as locks:
            if self._path:
                from filelock import FileLock  # slow to import, and `morrow status` only reads

                with suppress(OSError):  # a second watcher that hangs must not silence this one
                    locks.enter_context(FileLock(self._path.with_name(".watch.lock"), timeout=_LOCK_SECONDS))
            before = self.read()
            state = before.model_copy(deep=True)
            yield state
            if state != before:
                self._save(state)

    def _save(self, state: WatchState) -> None:
        self._unsaved = state
        if self._path:
            try:
                write_text(self._path, state.model_dump_json(indent=2, exclude_defaults=True))
                self._unsaved = None
            except OSError as error:
                log.warning("the watcher cannot save its state", error=describe(error))
