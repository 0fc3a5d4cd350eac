"""The doctor's checks of this machine: the home, Redis and the workers."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from agent.admin.backup.inline_secrets import remove_secrets
from agent.admin.doctor.findings import Findings, fault, ok, warning
from agent.admin.settings_files import read_document
from agent.admin.variables import mistyped_variables
from agent.core.disk_errors import fix_for
from agent.core.errors import Outage
from agent.core.home import read_environment
from agent.core.pause import Pause
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.core.wakeups import Enqueue
from agent.knowledge.layout import GOALS
from agent.knowledge.losses import loss_of
from agent.knowledge.memory import Memory
from agent.knowledge.rules import Rules
from agent.knowledge.skills import Skills
from agent.knowledge.vault import Vault
from agent.runtime.private_redis import find_redis_server
from agent.store.connection import Store
from agent.store.ledger import Ledger
from agent.store.vitals import Vitals
from agent.watch.checks import LEAST_FREE_BYTES

LOW_FREE_BYTES = 10**9
_START = "Start Morrow: `morrow up`, or `docker compose up -d`."
_RECOVER = "Restore a backup, or run `morrow accept-loss` to go on without it."
_POLL_SECONDS = 0.05


def settings_files(settings: Settings, redact: Redactor, pause: Pause) -> Findings:
    home = settings.home
    yield ok(f"Read from {home}.")
    for name, meant in mistyped_variables(read_environment(home)).items():
        yield warning(f"{name} has no effect.", f"Write {meant}.")
    secret, toml = [home / ".env", settings.token_file], home / "morrow.toml"
    if toml.exists() and remove_secrets(read_document(toml), redact)[1]:
        secret.append(toml)
    for file in secret:
        if file.exists() and file.stat().st_mode & 0o044 and home.stat().st_mode & 0o011:
            # Not a fault: Morrow works, and a folder above the home may keep them out.
            yield warning(f"{file} holds secrets and is open to other users of this machine.", f"chmod 600 {file}")
    if pause.is_on():
        yield warning("Morrow is paused.", "Run `morrow resume`.")


def redis(settings: Settings, store: Store, ledger: Ledger) -> Findings:
    if not settings.redis.url and not _answers(store):
        find_redis_server()
        yield ok("Installed. `morrow up` starts a private one, which writes every change to disk.")
        return
    kept, policy = store.info("persistence"), store.info("memory").get("maxmemory_policy")
    ledger.exists()
    faults = []
    if not kept.get("aof_enabled"):
        faults.append(fault("It forgets recent work when it restarts.", "Set `appendonly yes` in its configuration."))
    if kept.get("aof_last_write_status", "ok") != "ok":
        faults.append(fault("It cannot write its append-only file.", "Free some disk, and read its log."))
    if policy not in (None, "noeviction"):
        faults.append(fault(f"It may evict Morrow's records ({policy}).", "Set `maxmemory-policy noeviction`."))
    yield from faults or [ok("It answers, keeps an append-only file and evicts nothing.")]


class QueueCheck:
    """A queue has a worker if a message that is sent now gets finished."""

    def __init__(self, state: StateFile, store: Store, vitals: Vitals, enqueue: Enqueue, timeout: float) -> None:
        self._state = state
        self._store = store
        self._vitals = vitals
        self._enqueue = enqueue
        self._timeout = timeout

    def check(self, task: str, vital: str) -> Findings:
        state = self._state.read()
        if not (state.has_ledger and state.installed):  # the first plan of `morrow init` makes a ledger too
            yield warning("Morrow is not running yet.", _START)
        elif not _answers(self._store):
            yield fault("Nothing can run, because Redis does not answer.", _START)
        elif self._is_finished_in_time(task, vital):
            yield ok("A worker took a message and finished it.")
        else:
            fix = f"{_START} If it runs, read its log."
            yield fault(f"No worker took a message in {self._timeout:g} seconds.", fix)

    def _is_finished_in_time(self, task: str, vital: str) -> bool:
        asked, deadline = self._store.clock(), time.monotonic() + self._timeout
        self._enqueue(task, "")
        while not ((finished := self._vitals.last_success(vital)) and finished >= asked):
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True


def _answers(store: Store) -> bool:
    with suppress(Outage):
        return bool(store.info("server"))
    return False


def vault(vault: Vault) -> Findings:
    if cause := loss_of(vault.root.parent, "vault"):
        yield fault(cause.words("en"), _RECOVER)
        return
    yield from _writable(vault.root)
    notes = vault.planning_notes()
    for problem in notes.problems:
        yield fault(problem.words("en"), "Until it is fixed, the planner does without it.")
    rules = Rules(vault).read()
    for problem in rules.problems:
        yield fault(problem.words("en"), "Until it is fixed, no run follows those rules.")
    for problem in vault.unreadable_notes():
        if problem not in (*notes.problems, *rules.problems):
            yield warning(problem.words("en"), "Until it is fixed, search leaves it out.")
    if notes.has_goals:
        yield ok("The planner has goals to work from.")
    else:
        yield warning("There are no goals to plan from.", f"Write some in {vault.root / GOALS}.")


def memory(memory: Memory) -> Findings:
    if cause := loss_of(memory.path.parent, "memory", thorough=True):
        yield fault(cause.words("en"), _RECOVER)
        return
    if memory.path.exists():
        memory.recent(1)
    if memory.meaning:
        memory.meaning.check()
    yield ok("It can be read." if memory.path.exists() else "Nothing is remembered yet.")


def conversations(home: Path) -> Findings:
    causes = [cause for name in ("conversation", "chats") if (cause := loss_of(home, name, thorough=True))]
    yield from [fault(cause.words("en"), _RECOVER) for cause in causes] or [ok("None is lost or damaged.")]


def skills(home: Path) -> Findings:
    found = Skills(home / "skills")
    for problem in found.problems():
        yield fault(problem.words("en"), "Until it is fixed, this skill is not offered.")
    yield ok(f"{len(found.offered())} on offer.")


def disk(home: Path) -> Findings:
    free = shutil.disk_usage(next(folder for folder in (home, *home.parents) if os.path.exists(folder))).free
    detail, fix = f"{free / 10**9:.1f} GB free.", "Free some space. On a full disk, Morrow stops."
    yield (
        fault(detail, fix) if free < LEAST_FREE_BYTES else warning(detail, fix) if free < LOW_FREE_BYTES else ok(detail)
    )
    yield from _writable(home)


def _writable(folder: Path) -> Findings:
    try:
        with suppress(FileNotFoundError):
            tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        yield fault(f"{folder} cannot be written: {error.strerror}.", fix_for(error).words("en"))
