"""Start the demo's stack, play the scenes and verify them."""

import io
import os
import shlex
import signal
import sys
from functools import partial
from math import inf

import typer

from agent.admin.demo.scenes import SCENES, Demo, outcome_line
from agent.admin.demo.stack import BUDGET_USD, DemoStack, RealModel, has_redis, start_stack
from agent.admin.demo.verify import missing_results
from agent.core.errors import InputError
from agent.text.strings import one_line

_SCRIPTED_SECONDS, _REAL_SECONDS = 40, 300  # the longest wait for any one thing
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Stopped(BaseException):
    pass


def run_demo(*, stay: bool, claude: bool) -> None:
    model = _real_model() if claude else None
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    _introduce(model)
    passed = False
    try:
        with start_stack(model) as stack:
            try:
                _play(stack, scripted=model is None)
                passed = True
                if stay:
                    _keep_running(stack)
            finally:
                _ignore_signals()
    except _Stopped:
        if not passed:
            raise InputError("The demo was stopped before its end. It has left nothing behind.") from None
    typer.echo("\nThe demo has stopped and left nothing behind. To set up your own Morrow: morrow init")


def _real_model() -> RealModel:
    if not (key := os.environ.get("ANTHROPIC_API_KEY", "").strip()):
        raise InputError("--claude needs your key in ANTHROPIC_API_KEY. Without --claude, the demo needs none.")
    return RealModel(key, os.environ.get("MORROW_MODEL__BASE_URL") or os.environ.get("ANTHROPIC_BASE_URL", ""))


def _stop(*_: object) -> None:
    _ignore_signals()
    raise _Stopped


def _ignore_signals() -> None:
    """A second Ctrl-C must not cut the clearing up short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _introduce(model: RealModel | None) -> None:
    typer.secho("Morrow's demo", bold=True)
    typer.echo("The scheduler, the workers and the page are real. Calendar and Gmail are stand-ins on this machine.")
    if model:
        typer.echo(f"The model is Claude, on your key, within a budget of ${BUDGET_USD}.")
    else:
        typer.echo("The model is scripted: its words are fixed and its costs are pretend. --claude uses the real one.")
    redis = "a real Redis" if has_redis() else "an embedded Redis, as redis-server is not on PATH"
    typer.echo(f"Starting with {redis}...")


def _play(stack: DemoStack, *, scripted: bool) -> None:
    settings = stack.services.settings
    typer.echo(f"It is {stack.services.clock().astimezone(settings.zone):%A %H:%M} in the demo, with a tick a second.")
    _show_login(stack)
    wait = partial(stack.wait, seconds=_SCRIPTED_SECONDS if scripted else _REAL_SECONDS)
    demo = Demo(stack.sandbox, stack.services, wait, lambda line: typer.echo(f"   {line}"))
    for number, (title, scene) in enumerate(SCENES.items(), 1):
        typer.secho(f"\n{number}. {title}", bold=True)
        scene(demo)
    if missing := missing_results(demo, scripted=scripted):
        raise InputError(f"The demo failed. The ledger and the calendar do not show: {'; '.join(missing)}.")
    spent = "" if scripted else f" It cost ${stack.services.spend.of_day(demo.today):.2f}."
    typer.secho(f"\nChecked: the ledger and the calendar show that it all happened.{spent}", bold=True)


def _show_login(stack: DemoStack) -> None:
    settings = stack.services.settings
    typer.echo(f"Page:  http://127.0.0.1:{settings.web.port}/")
    typer.echo(f"Token: {settings.web.token}")
    typer.echo(f"Home:  {settings.home}")


def _keep_running(stack: DemoStack) -> None:
    ledger = stack.services.ledger
    typer.echo("\nMorrow keeps running until you press Ctrl-C.")
    _show_login(stack)
    home = shlex.quote(str(stack.services.settings.home))
    typer.echo(f"Try:   MORROW_HOME={home} {shlex.quote(sys.executable)} -m agent runs")
    seen = {run.id for run in ledger.ended()}
    while True:
        for run in stack.wait(lambda: [new for new in ledger.ended() if new.id not in seen], "the next run", inf):
            seen.add(run.id)
            typer.echo(f"   {one_line(run.title)}\n   {outcome_line(run)}")
