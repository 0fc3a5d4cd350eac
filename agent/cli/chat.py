"""`morrow chat`."""

import sys
import threading
from typing import Annotated

import typer
from prompt_toolkit import PromptSession
from prompt_toolkit.patch_stdout import patch_stdout

from agent.admin.chat import Chat
from agent.admin.terminal import has_terminal, remark
from agent.cli.ledger import is_running, with_ledger
from agent.core.errors import InputError, Outage
from agent.messaging.conversation import LONGEST_TEXT

app = typer.Typer()

_HISTORY_SHOWN = 6


@app.command()
def chat(
    message: Annotated[list[str] | None, typer.Argument(help="Say only this, print the answer, and end.")] = None,
    thread: Annotated[str, typer.Option(help="A name for a conversation apart from the page's.")] = "",
) -> None:
    """Talk with Morrow. It is the same conversation as on the page. Ctrl-D ends it.

    With no terminal, each line of standard input is a message, sent when the one before has been answered.
    """
    with with_ledger() as services:
        if not is_running(services):
            raise InputError("Morrow is not running, so nobody would answer. Start it with `morrow up`.")
        session = Chat(services.conversation, services.activity, lambda: is_running(services), thread or None)
        if message:
            session.ask(" ".join(message))
        elif has_terminal():
            _converse(session)
        else:
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")  # type: ignore[union-attr]
            while line := sys.stdin.readline(LONGEST_TEXT + 2):
                if line.strip():
                    session.ask(line)


def _converse(session: Chat) -> None:
    """Answers and reminders are printed above the prompt as they arrive."""
    session.show_history(_HISTORY_SHOWN)
    prompt: PromptSession[str] = PromptSession("> ")
    finished = threading.Event()
    with patch_stdout():
        threading.Thread(target=session.follow, args=(finished,), daemon=True).start()
        try:
            while True:
                try:
                    if text := prompt.prompt().strip():
                        session.send(text)
                except (InputError, Outage) as error:
                    remark(f"Not sent. {error}")
        except (EOFError, KeyboardInterrupt):
            finished.set()
