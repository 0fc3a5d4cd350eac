"""Restore a backup. Everything is unpacked and checked in a folder of its own before the home is touched."""

import os
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from agent.admin.backup.archive import (
    DATABASES,
    FILES,
    FOLDERS,
    LARGEST_TOTAL,
    LEDGER,
    MERGED,
    SECRET_FILES,
    Manifest,
    unpack,
)
from agent.admin.backup.create import REDIS_SECONDS
from agent.admin.backup.inline_secrets import carry_over_secrets
from agent.admin.settings_files import make_home, put_at, read_document, read_if_exists, value_at, with_variables
from agent.calendars.builtin.collection import check_format
from agent.calendars.ical.collection import CACHE_FOLDER
from agent.core.channel import ALL_CHANNELS, MESSENGERS
from agent.core.clock import Clock, system_clock
from agent.core.errors import InputError
from agent.core.files import write_text
from agent.core.home import read_environment, read_saved_variables, read_written, settings_from
from agent.core.pause import Pause
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.knowledge.memory import Memory
from agent.runtime.locks import STILL_RUNNING, take_over_home
from agent.runtime.private_redis import PrivateRedis, RedisStartError
from agent.store import ledger
from agent.store.leases import Leases
from agent.store.messages import MessageStore
from agent.store.notices import Alert, Notice, Notices
from agent.store.snapshot import Snapshot, WholeStore
from agent.store.vitals import Vitals
from agent.text.catalog import Reason
from agent.text.strings import one_line
from agent.wiring import Services

_NO_SECRETS = (
    "Run `morrow init` for the missing secrets. Unless you copy the old .env, give it your alert and heartbeat URLs "
    "again, and give your phone its new token."
)
# Keys that were true only at the time. Without their bookmarks, the senses look as far back as after a wipe.
_TRANSIENT_KEYS = (
    "leases",
    "spend:holds",
    "install:",
    "flag:success:",
    "flag:trouble:",
    "flag:hold:",
    "flag:audited",
    "flag:inbox:",
)
_REDIS_VARIABLE = "MORROW_REDIS__URL"
_SQLITE_COMPANIONS = [f"{name}-{suffix}" for name in DATABASES for suffix in ("journal", "wal", "shm")]


def restore_backup(home: Path, file: str, confirm: Callable[[str], None], clock: Clock = system_clock) -> list[str]:
    """`confirm` raises to call it off. Returns what to tell the user."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as held:
        held.enter_context(take_over_home(home))
        stage = Path(held.enter_context(tempfile.TemporaryDirectory(dir=home, prefix=".restore-")))
        manifest, snapshot = _unpack_and_check(file, stage)
        settings, missing = _merge_settings(home, stage, manifest)
        aside = home / f"replaced-{clock():%Y%m%d-%H%M%S}-{stage.name[-4:]}"
        question = (
            f"This replaces the home {home} and its ledger with the backup of {manifest.created:%Y-%m-%d %H:%M} UTC."
        )
        store = WholeStore(settings.redis_url, clock, REDIS_SECONDS)
        try:
            if not settings.redis.url:
                held.enter_context(PrivateRedis(settings).borrowed())
        except RedisStartError:
            confirm(question)
            _move(home / "redis", aside / "redis")
            held.enter_context(PrivateRedis(settings).borrowed())
        else:
            _refuse_if_running(store, settings)
            if store.dump().keys or any(os.path.lexists(home / name) for name in _replaced(stage)):
                confirm(question)
                _refuse_if_running(store, settings)
        with _swap_in(home, stage, aside, store):
            store.load(snapshot.without(*_TRANSIENT_KEYS))
            dropped = _prepare_to_resume(Services(settings, clock=clock))
        make_home(home)
    return [
        f"Restored the backup of {settings.format_time(manifest.created)} into {home}.",
        *([f"What it replaced is in {aside}."] if aside.exists() else []),
        *dropped,
        *(f"The backup left out the secret in {place}. Write it into morrow.toml again." for place in missing),
        *([] if any((home / name).exists() for name in SECRET_FILES) else [_NO_SECRETS]),
        "Morrow is paused. Start it, which takes the account over from any other copy, and run `morrow resume`.",
    ]


def _prepare_to_resume(services: Services) -> list[str]:
    """Returns a line for each thing that was dropped."""
    services.ledger.create()
    with services.state.edit() as state:
        state.has_ledger = state.take_over = True
        state.store_ids = {}  # an archive need not hold the vault's mark
        services.position.catch_up(state)
    for channel in ALL_CHANNELS:  # a message may have been answered since the backup, so it is reported, not run
        messages = services.message_store(channel)
        if unanswered := messages.unhandled():
            messages.mark(unanswered, "acting")
    for channel in MESSENGERS if (services.settings.home / "messengers.db").exists() else ():
        with services.messenger_store(channel).open(write=True) as records:
            records.mark(records.unhandled(), "acting")
    dropped: list[Reason] = []
    services.recovery.run(dropped.extend)
    return [line.words("en") for line in dropped] + _drop_untold(services.notices)


def _drop_untold(notices: Notices) -> list[str]:
    lines = []
    for notice in notices.lines.open():
        notices.lines.update(notice.key, Notice.close)
        lines.append(f"Dropped from the next digest: {one_line(notice.text)}")
    for alert in notices.alerts.open():
        notices.alerts.update(alert.key, Alert.close)
        lines.append(f"Dropped, an unsent alert: {one_line(alert.title)}")
    return lines


def _unpack_and_check(file: str, stage: Path) -> tuple[Manifest, Snapshot]:
    try:
        with tempfile.TemporaryFile(dir=stage) if file == "-" else Path(file).expanduser().open("rb") as source:
            while file == "-" and (chunk := sys.stdin.buffer.read(1 << 20)):  # a zip file is read from its end
                if source.write(chunk) and source.tell() > LARGEST_TOTAL:
                    raise InputError(f"It is larger than the limit of {LARGEST_TOTAL:,} bytes.")
            manifest = unpack(source, stage)
        try:
            snapshot = Snapshot.model_validate_json((stage / LEDGER).read_bytes())
        except ValidationError:
            raise InputError("Its ledger is damaged, or is from a newer Morrow.") from None
        if snapshot.format > ledger.FORMAT:
            raise InputError(f"Its ledger is from a newer Morrow (format {snapshot.format}). Upgrade Morrow.")
        if (stage / "memory.db").exists():
            Memory(stage / "memory.db").recent(1)
        MessageStore(stage, "").unhandled()
        check_format(stage)
        Pause(StateFile(stage), system_clock).start()
    except InputError as error:
        why = str(error).replace(f"{stage}/", "Its ").rstrip(".")
        raise InputError(
            f"{'The archive' if file == '-' else file} cannot be restored. {why}. Nothing was changed."
        ) from None
    return manifest, snapshot


def _merge_settings(home: Path, stage: Path, manifest: Manifest) -> tuple[Settings, list[str]]:
    """Add the home's secrets to the staged files. A home that has settings also keeps its own Redis."""
    file, own = stage / "morrow.toml", None
    with suppress(InputError):  # none, or damaged, which may be why it is being restored
        own = read_written(home / file.name)
    missing, written = [], own or {}
    if file.exists():
        document = read_document(file)
        missing = carry_over_secrets(document, manifest.withheld, own or {})
        if own is not None:
            put_at(document, ("redis", "url"), value_at(own, ("redis", "url")))
        write_text(file, document.as_string())
        written = tomllib.loads(document.as_string())
    if (stage / ".env").exists():
        theirs, mine = read_saved_variables(stage), {}
        with suppress(InputError):
            mine = read_saved_variables(home)
        kept = {name: value for name, value in mine.items() if name not in theirs}
        if own is not None or _REDIS_VARIABLE in mine:
            kept[_REDIS_VARIABLE] = mine.get(_REDIS_VARIABLE, "")
        write_text(stage / ".env", with_variables(read_if_exists(stage / ".env"), kept))
    return settings_from(home, written, read_environment(stage if (stage / ".env").exists() else home)), missing


def _refuse_if_running(store: WholeStore, settings: Settings) -> None:
    """Under Compose, or on another machine, nobody holds the home's lock."""
    if not settings.redis.url:
        return
    tick = Vitals(store).last_success("tick")
    at_work = (tick and store.clock() - tick < 3 * settings.tick) or Leases(store, settings.lease).live()
    if at_work and store.has_other_clients():
        raise InputError(
            f"{STILL_RUNNING} If it has only just stopped, wait {3 * settings.loop.tick_seconds:g} seconds."
        )


def _replaced(stage: Path) -> list[str]:
    """morrow.toml is last. A secret file, or settings, that the archive lacks stay where they are."""
    names = [name for name in (*FOLDERS, *_SQLITE_COMPANIONS, *FILES) if name not in MERGED]
    return [name for name in names if name not in (*SECRET_FILES, "morrow.toml") or (stage / name).exists()]


@contextmanager
def _swap_in(home: Path, stage: Path, aside: Path, store: WholeStore) -> Iterator[None]:
    """morrow.toml goes first and comes last, so Morrow cannot start on a home that a crash left half restored."""
    names, old = _replaced(stage), store.dump()
    if old.keys:
        write_text(aside / LEDGER, old.model_dump_json())
    with ExitStack() as undo:

        def move(source: Path, target: Path, name: str) -> None:
            # A folder stays and its contents move, for it may be a mount or a link to where notes are synced.
            entries = [path.relative_to(source) for path in (source / name).glob("*")]
            for entry in entries if name in FOLDERS else [Path(name)]:
                if os.path.lexists(source / entry):
                    _move(source / entry, target / entry)
                    undo.callback(_move, target / entry, source / entry)

        for name in reversed(names):
            move(home, aside, name)
        for name in names:
            if name != "morrow.toml":
                move(stage, home, name)
        for path in _merged_files(stage):
            if not os.path.lexists(home / path):
                _move(stage / path, home / path)
                undo.callback(_move, home / path, stage / path)
        if (home / CACHE_FOLDER).exists():  # it remembers the deletion of events that are now back
            move(home, stage, CACHE_FOLDER)
        undo.callback(store.load, old)
        yield
        os.sync()
        move(stage, home, "morrow.toml")
        undo.pop_all()


def _merged_files(stage: Path) -> list[Path]:
    found = (path for name in MERGED for path in (stage / name, *(stage / name).rglob("*")))
    return [path.relative_to(stage) for path in found if path.is_file()]


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
