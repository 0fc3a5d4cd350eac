"""Run one job under limits. When `run_job` returns, none of its processes is left."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agent.core.processes import kill_group, killed_with_this_process
from agent.workspace import launcher
from agent.workspace.usage import DEEPEST, deleted_but_open_bytes, live_processes, threads_and_memory, walk

Limit = Literal["time", "memory", "processes", "disk", "files", "output", "cancelled"]

PATH = f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin"
KEPT_OUTPUT = 20_000  # bytes from each end
_POLL_SECONDS = 0.05
_LONGEST_KILL_SECONDS = 10
# Programs, libraries and the few system files that they read. None of these holds anything of the owner's.
_SYSTEM_PATHS = (
    *("/usr", "/bin", "/lib", "/lib64", "/dev/zero", "/dev/random", "/dev/urandom", "/sys/devices/system/cpu"),
    *("/etc/ld.so.cache", "/etc/alternatives", "/etc/fonts", "/etc/localtime", "/etc/mime.types"),
)


@dataclass(frozen=True)
class Limits:
    seconds: float = 120
    memory: int = 768 * 2**20  # bytes, of all its processes together
    processes: int = 64  # threads count too
    disk: int = 200 * 2**20  # bytes in its writable folders, with what was there before
    files: int = 2000
    output: int = 10 * 2**20


@dataclass(frozen=True)
class Job:
    command: Sequence[str]  # the first word is an absolute path
    folder: Path  # where it starts; writable
    scratch: Path  # its home and temporary folder; writable
    readable: Sequence[Path] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    confined: bool = True  # False keeps only the limits: for Morrow's own parsers, never for a model's code


@dataclass(frozen=True)
class JobResult:
    status: int  # negative for a signal
    output: str  # standard output and error together, with the middle left out if it is long
    exceeded: Limit | None = None

    @property
    def succeeded(self) -> bool:
        return self.status == 0 and self.exceeded is None


def run_job(job: Job, cancel: threading.Event | None = None) -> JobResult:
    process = subprocess.Popen(
        [sys.executable, "-I", "-S", launcher.__file__],
        cwd=job.folder,
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    output = _Output(process.stdout.fileno())
    with process.stdout, killed_with_this_process(process):
        try:
            # The launcher waits for this line, so no job starts before its guard has.
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(json.dumps(_request(job)).encode() + b"\n")
            exceeded = _supervise(process, job, output, cancel or threading.Event())
        finally:
            _end_group(process.pid)
        while output.read(0):
            pass
    by_signal: dict[int, Limit] = {-signal.SIGXFSZ: "disk", -signal.SIGXCPU: "time"}
    exceeded = exceeded or by_signal.get(process.returncode) or _over_disk(job)
    return JobResult(process.returncode, output.text(), exceeded)


def _request(job: Job) -> dict[str, object]:
    limits, scratch = job.limits, str(job.scratch)
    # One byte past the limit, so that a file that was cut short shows as a full disk.
    rlimits = {"RLIMIT_FSIZE": limits.disk + 1, "RLIMIT_NOFILE": 256, "RLIMIT_CORE": 0}
    if sys.platform == "linux":  # libraries reserve far more addresses than they use, so the poll is the real limit
        rlimits["RLIMIT_AS"] = 2 * limits.memory
    environment = {
        "PATH": PATH,
        "LANG": "C.UTF-8",
        **dict.fromkeys(("HOME", "TMPDIR"), scratch),
        **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MALLOC_ARENA_MAX"), "1"),
        **dict.fromkeys(("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"), "1"),
    }
    return {
        "command": list(job.command),
        "environment": environment | dict(job.environment),
        "rlimits": rlimits,
        "confined": job.confined,
        "readable": [*always_readable(), *map(str, job.readable)],
        "writable": [str(job.folder), scratch, os.devnull],
    }


def always_readable() -> list[str]:
    """Not a whole prefix of Python's, which may be installed straight into the owner's home folder."""
    parts = ("bin", "lib", "lib64", "pyvenv.cfg")
    return [*_SYSTEM_PATHS, *(os.path.join(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in parts)]


class _Output:
    def __init__(self, descriptor: int) -> None:
        self.size = 0
        self._descriptor = descriptor
        self._head = self._tail = b""

    def read(self, seconds: float) -> bool:
        """False at the end of the output, or when nothing came in time."""
        if not select.select([self._descriptor], [], [], seconds)[0]:
            return False
        piece = os.read(self._descriptor, 2**16)
        room = KEPT_OUTPUT - len(self._head)
        self.size += len(piece)
        self._head, self._tail = self._head + piece[:room], (self._tail + piece[room:])[-KEPT_OUTPUT:]
        return bool(piece)

    def text(self) -> str:
        left_out = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return (self._head + gap + self._tail).decode(errors="replace")


def _supervise(process: subprocess.Popen[bytes], job: Job, output: _Output, cancel: threading.Event) -> Limit | None:
    started = time.monotonic()
    next_look = started + _POLL_SECONDS
    while process.poll() is None:
        if not output.read(_POLL_SECONDS):
            time.sleep(0.002)  # a closed pipe answers at once
        if output.size > job.limits.output:
            return "output"
        if time.monotonic() < next_look:
            continue
        if cancel.is_set():
            return "cancelled"
        if time.monotonic() - started > job.limits.seconds:
            return "time"
        if exceeded := _over_limit(process.pid, job):
            return exceeded
        next_look = time.monotonic() + _POLL_SECONDS
    return None


def _over_limit(group: int, job: Job) -> Limit | None:
    processes = live_processes(group)
    threads, memory = threads_and_memory(processes)
    if threads > job.limits.processes:
        return "processes"
    return "memory" if memory > job.limits.memory else _over_disk(job, deleted_but_open_bytes(processes))


def _over_disk(job: Job, size: int = 0) -> Limit | None:
    entries = (entry for folder in (job.folder, job.scratch) for entry in walk(folder))
    for count, (_, status, depth) in enumerate(entries, 1):
        size += status.st_size
        if count > job.limits.files or depth > DEEPEST:
            return "files"
    return "disk" if size > job.limits.disk else None


def _end_group(group: int) -> None:
    deadline = time.monotonic() + _LONGEST_KILL_SECONDS
    kill_group(group)
    while live_processes(group) and time.monotonic() < deadline:
        time.sleep(0.005)
