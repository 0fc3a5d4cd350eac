"""Runs that need no model: a `run:` command, and the owner's control words."""

import os
import shlex
import signal
import subprocess
import tempfile
from contextlib import suppress

from agent.core.errors import Mistake
from agent.core.run import key_of
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.text import fenced
from agent.pipeline.control import obey
from agent.runs.attempt import Attempt
from agent.runs.conduct import conduct
from agent.runs.interrupts import Ended
from agent.runs.sending import send, within_daily_cap
from agent.runs.services import Services
from agent.store.progress import Effect

_KEPT_OUTPUT = 4000


def run_command(services: Services, run_id: str) -> None:
    conduct(services, run_id, lambda attempt: obey(attempt) if attempt.run.lane == "control" else _execute(attempt))


def _execute(attempt: Attempt) -> str:
    run, settings, task = attempt.run, attempt.settings, attempt.task
    assert task is not None
    name = task.directives.run
    # Keyed by the run, not its line: `morrow retry` is the owner asking for it again.
    key = key_of(run.id, "command")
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
        raise Ended("failed", f"{name} was interrupted. It may have done its work, so it was not started again.")
    if effect.kind == "failed command":
        raise Ended("failed", f"{effect.summary}. {effect.result[-500:]}".strip())
    answer = effect.result or f"{name} succeeded."
    mail = key_of(run.id, "output")
    if task.notify and (effect.result or task.directives.notify) and within_daily_cap(attempt.services, mail):
        send(attempt, mail, (settings.owner.emails[0],), run.title, fenced(answer), None)
    return answer


def _spawn(command: str | list[str], settings: Settings) -> tuple[str, str]:
    """What went wrong, if anything, and the end of the output. Nothing from the event reaches the command."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")}
    line = command if isinstance(command, str) else shlex.join(command)
    with tempfile.TemporaryFile() as output:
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
            raise Mistake(f"The command could not be started: {error.strerror}") from None
        try:
            code = process.wait(settings.clones.max_seconds)
            status = f"exited with status {code}" if code else ""
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            status = f"was stopped after {settings.clones.max_seconds:g} seconds (clones.max_seconds)"
        output.seek(max(0, output.seek(0, os.SEEK_END) - 2 * _KEPT_OUTPUT))
        # Cut after redacting, so that half a secret is never left.
        return status, Redactor(settings)(output.read().decode(errors="replace")).strip()[-_KEPT_OUTPUT:]
