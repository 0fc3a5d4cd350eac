"""The doctor's checks of this machine: the home, Redis and the workers."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from agent.admin.backup.inline_secrets import withhold
from agent.admin.doctor.findings import Findings, Visit, fault, ok, warning
from agent.admin.settings_files import read_document
from agent.core.home import read_environment, setting_names
from agent.knowledge.embedder import load_model
from agent.knowledge.layout import GOALS
from agent.knowledge.skills import Skills
from agent.runtime.private_redis import PrivateRedis
from agent.runtime.redis_at_hand import answers
from agent.watch.checks import LEAST_FREE_BYTES

LOW_FREE_BYTES = 10**9
_START = "Start Morrow: `morrow up`, or `docker compose up -d`."
_POLL_SECONDS = 0.05


def settings(visit: Visit) -> Findings:
    home, services = visit.services.settings.home, visit.services
    yield ok(f"Read from {home}.")
    meant = {f"MORROW_{name.upper()}".replace(".", "_"): name for name in setting_names() if "." in name}
    for name in sorted(meant.keys() & read_environment(home).keys()):
        yield warning(f"{name} has no effect.", f"Write MORROW_{meant[name].upper().replace('.', '__')}.")
    secret, toml = [home / ".env", services.settings.token_file], home / "morrow.toml"
    if toml.exists() and withhold(read_document(toml), services.redact)[1]:
        secret.append(toml)
    for file in secret:
        if file.exists() and file.stat().st_mode & 0o044 and home.stat().st_mode & 0o011:
            # Not a fault: Morrow works, and a folder above the home may keep them out.
            yield warning(f"{file} holds secrets and is open to other users of this machine.", f"chmod 600 {file}")
    if services.pause.is_on():
        yield warning("Morrow is paused.", "Run `morrow resume`.")


def redis(visit: Visit) -> Findings:
    services = visit.services
    if not services.settings.redis.url and not answers(services.settings):
        PrivateRedis(services.settings)  # which says how to install one if there is none
        yield ok("Installed. `morrow up` starts a private one, which writes every change to disk.")
        return
    kept, policy = services.store.info("persistence"), services.store.info("memory").get("maxmemory_policy")
    services.ledger.exists()
    faults = []
    if not kept.get("aof_enabled"):
        faults.append(fault("It forgets recent work when it restarts.", "Set `appendonly yes` in its configuration."))
    if kept.get("aof_last_write_status", "ok") != "ok":
        faults.append(fault("It cannot write its append-only file.", "Free some disk, and read its log."))
    if policy not in (None, "noeviction"):
        faults.append(fault(f"It may evict Morrow's records ({policy}).", "Set `maxmemory-policy noeviction`."))
    yield from faults or [ok("It answers, keeps an append-only file and evicts nothing.")]


def queue(visit: Visit, task: str, vital: str) -> Findings:
    """A consumer shows itself by finishing a piece of work that is sent now."""
    services = visit.services
    if not services.state.read().has_ledger:
        yield warning("Morrow is not running yet.", _START)
        return
    if not answers(services.settings):
        yield fault("Nothing can run, because Redis does not answer.", _START)
        return
    asked, deadline = services.clock(), time.monotonic() + visit.timeout
    services.enqueue(task, "")
    while not ((finished := services.vitals.last_success(vital)) and finished >= asked):
        if time.monotonic() > deadline:
            yield fault(
                f"No worker took a message in {visit.timeout:g} seconds.", f"{_START} If it runs, read its log."
            )
            return
        time.sleep(_POLL_SECONDS)
    yield ok("A worker took a message and finished it.")


def vault(visit: Visit) -> Findings:
    notes = visit.services.vault.planning_notes()
    yield from (fault(problem, "Until it is mended, the planner does without it.") for problem in notes.problems)
    if notes.has_goals:
        yield ok("The planner has goals to work from.")
    else:
        yield warning("There are no goals to plan from.", f"Write some in {visit.services.vault.root / GOALS}.")


def memory(visit: Visit) -> Findings:
    memory = visit.services.memory
    if memory.path.exists():
        memory.recent(1)
    if memory.embedder:
        load_model(memory.embedder)
    yield ok("It can be read." if memory.path.exists() else "Nothing is remembered yet.")


def skills(home: Path) -> Findings:
    found = Skills(home / "skills")
    yield from (fault(problem, "Until it is mended, this skill is not offered.") for problem in found.problems())
    yield ok(f"{len(found.offered())} on offer.")


def disk(home: Path) -> Findings:
    free = shutil.disk_usage(next(folder for folder in (home, *home.parents) if os.path.exists(folder))).free
    said, fix = f"{free / 10**9:.1f} GB free.", "Free some space. On a full disk, Morrow stops."
    yield fault(said, fix) if free < LEAST_FREE_BYTES else warning(said, fix) if free < LOW_FREE_BYTES else ok(said)
    try:
        with suppress(FileNotFoundError):
            tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        yield fault(f"{home} cannot be written: {error.strerror}.", "Run Morrow as the user who owns it.")
