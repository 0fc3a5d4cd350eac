"""`morrow demo`: the whole of Morrow at work on the sandbox."""

import sys
from typing import Annotated

import typer

from agent.admin.demo.run import run_demo

app = typer.Typer()


@app.command()
def demo(
    once: Annotated[
        bool, typer.Option("--once", help="End after the last scene, as it does anyway with no terminal.")
    ] = False,
    claude: Annotated[
        bool, typer.Option("--claude", help="Use the real model with your ANTHROPIC_API_KEY, within a $2 budget.")
    ] = False,
) -> None:
    """Watch Morrow plan, work and answer mail. Needs no account, key or network, and leaves your home alone.

    It exits 0 only if the ledger and the calendar show that every scene happened.
    """

    run_demo(stay=not once and sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty(), claude=claude)
