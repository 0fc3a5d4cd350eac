"""Runs that need no model: a `run:` command, and the owner's control words."""

import os
import shlex
import signal
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.pipeline.control import obey
from agent.runs.attempt import Attempt
from agent.runs.execute import execute_run
from agent.runs.interrupts import Ended
from agent.runs.sending import send, within_daily_cap
from agent.store.progress import Effect
from agent.text.strings import code_block
from agent.wiring import Services

_KEPT_OUTPUT = 4000  # characters
_TAIL_BYTES = 8 * _KEPT_OUTPUT
_OUTPUT_ON_DISK = 10_000_000


def run_command(services: Services, run_id: str) -> None:
    execute_run(services, run_id, _work, ("command", "control"))


def _work(attempt: Attempt) -> str:
    return obey(attempt) if attempt.run.lane == "control" else _execute(attempt)


def _execute(attempt: Attempt) -> str:
    run, settings, task = attempt.run, attempt.settings, attempt.task
    assert task is not None
    name = task.directives.run
    # `morrow retry` is the owner asking for it again; an edit while it runs is not.
    key = stable_key(run.id if run.retried else run.root, "command", name)
    effect = attempt.effects().get(key)
    if effect is None:
        attempt.before_effect()
        attempt.record(key, Effect(kind="command", summary=name, state="begun"))
        status, output = _spawn(settings.commands[name], settings)
        effect = Effect(
            kind="failed command" if status else "command", summary=f"{name} {status}".strip(), result=output
        )
        attempt.record(key, effect)
    if effect.state == "begun":
        raise Ended(
            "failed",
            settings.say(
                f"{name} was interrupted. It may have done its work, so it was not started again.",
                f"{name} 被中断。它可能已经生效，因此没有再次启动。",
            ),
        )
    if effect.kind == "failed command":
        raise Ended("failed", f"{effect.summary}. {effect.result[-500:]}".strip())
    answer = effect.result or settings.say(f"{name} succeeded.", f"{name} 已成功。")
    mail = stable_key(run.id, "output")
    if task.notify and (effect.result or task.directives.notify) and within_daily_cap(attempt.services, mail):
        send(attempt, mail, (settings.owner.emails[0],), run.title, code_block(answer), None)
    return answer


def _spawn(command: str | list[str], settings: Settings) -> tuple[str, str]:
    """What went wrong, if anything, and the end of the output. Nothing from the event reaches the command."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")}
    # Under make or systemd no environment is activated, and the command may be `morrow backup`.
    environment["PATH"] = os.pathsep.join((*os.get_exec_path(), sysconfig.get_path("scripts")))
    line, seconds = command if isinstance(command, str) else shlex.join(command), settings.clones.max_seconds
    with tempfile.TemporaryFile("a+b", buffering=0) as output:
        try:
            process = subprocess.Popen(
                ["/bin/sh", "-c", line],
                cwd=settings.home,
                env=environment | {"MORROW_HOME": str(settings.home)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            reason = settings.say("The command could not be started: ", "命令无法启动：")
            raise InputError(f"{reason}{error.strerror}") from None
        with _guarded(process):
            code, tail = _wait(process, output, seconds)
    if code is None:
        status = settings.say(
            f"was stopped after {seconds:g} seconds (clones.max_seconds)",
            f"在 {seconds:g} 秒后被终止（clones.max_seconds）",
        )
    else:
        status = settings.say(f"exited with status {code}", f"以状态 {code} 退出") if code else ""
    # Cut after redacting, so that half a secret is never left.
    return status, Redactor(settings)(tail.decode(errors="replace")).strip()[-_KEPT_OUTPUT:]


@contextmanager
def _guarded(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """End the command's process group if it is still running when the block ends, or when this worker is killed."""
    watch = f"read finished || kill -s KILL -- -{process.pid}"  # the pipe closes however the worker dies
    guard = subprocess.Popen(
        ["/bin/sh", "-c", watch], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        yield
    finally:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        guard.communicate(b"\n")
        process.wait()


def _wait(process: subprocess.Popen[bytes], output: IO[bytes], seconds: float) -> tuple[int | None, bytes]:
    """The exit status, or None when time ran out, and the end of the output. The rest never piles up on disk."""
    deadline, earlier = time.monotonic() + seconds, b""
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
        if os.fstat(output.fileno()).st_size > _OUTPUT_ON_DISK:
            earlier = _tail(output)
            output.truncate(0)
    return process.poll(), (earlier + _tail(output))[-_TAIL_BYTES:]


def _tail(output: IO[bytes]) -> bytes:
    return os.pread(output.fileno(), _TAIL_BYTES, max(0, os.fstat(output.fileno()).st_size - _TAIL_BYTES))
