"""Run the command that a task's `run:` line names, with no model."""

import os
import shlex
import subprocess
import sysconfig
import tempfile
import time
from contextlib import suppress
from typing import IO

from agent.core.errors import InputError
from agent.core.processes import killed_with_this_process
from agent.core.run import stable_key
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.settings.providers import is_provider_variable
from agent.messaging.limits import SendLimits
from agent.runs.attempt import Attempt
from agent.runs.interrupts import Ended
from agent.runs.sending import Sender
from agent.store.progress import Effect
from agent.text.catalog import reason
from agent.text.strings import code_block

_KEPT_OUTPUT = 4000  # characters
_TAIL_BYTES = 8 * _KEPT_OUTPUT
_OUTPUT_ON_DISK = 10_000_000


def run_command(attempt: Attempt, sender: Sender, limits: SendLimits) -> str:
    run, task = attempt.run, attempt.task
    assert task is not None
    name = task.directives.run
    effect = _run_once(attempt, name)
    if effect.state == "begun":
        raise Ended("failed", reason("commands.interrupted", name=name))
    if effect.kind == "failed command":
        raise Ended("failed", f"{effect.summary}. {effect.result[-500:]}".strip())
    answer = effect.result or attempt.settings.translate("commands.succeeded", name=name)
    key = stable_key(run.id, "output")
    # Past the daily cap the output is still in the vault's log.
    if task.notify and (effect.result or task.directives.notify) and limits.admit_today(key, run.thread):
        sender.answer(attempt, key, run.title, code_block(answer))
    return answer


def _run_once(attempt: Attempt, name: str) -> Effect:
    # `morrow retry` is the owner asking for it again; an edit while it runs is not.
    key = stable_key(attempt.run.id if attempt.run.retried else attempt.run.root, "command", name)
    if earlier := attempt.effect(key):
        return earlier
    attempt.before_effect()
    attempt.record(key, Effect(kind="command", summary=name, state="begun"))
    status, output = _spawn(attempt.settings.commands[name], attempt.settings)
    effect = Effect(kind="failed command" if status else "command", summary=f"{name} {status}".strip(), result=output)
    attempt.record(key, effect)
    return effect


def _spawn(command: str | list[str], settings: Settings) -> tuple[str, str]:
    """What went wrong, if anything, and the end of the output. Nothing from the event reaches the command."""
    environment = {name: value for name, value in os.environ.items() if not is_provider_variable(name)}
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
            raise InputError(reason("commands.cannot_start", cause=str(error.strerror))) from None
        with killed_with_this_process(process):
            code, tail = _wait(process, output, seconds)
    if code is None:
        status = settings.translate("commands.timed_out", seconds=seconds)
    else:
        status = settings.translate("commands.exited", status=code) if code else ""
    # Cut after redacting, so that half a secret is never left.
    return status, Redactor(settings)(tail.decode(errors="replace")).strip()[-_KEPT_OUTPUT:]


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
