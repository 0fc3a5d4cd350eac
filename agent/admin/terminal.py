"""Talking with whoever runs the command."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from agent.core.errors import InputError

LONGEST_ANSWER = 64 * 1024


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def tell(text: str = "", *, err: bool = False) -> None:
    typer.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]", " ", text), err=err)


def ask(question: str, take: Callable[[str], object], *, default: str | None = None, hidden: bool = False) -> None:
    """Ask until `take` raises no InputError."""
    while True:
        answer = typer.prompt(question, default=default, show_default=bool(default), hide_input=hidden)
        try:
            take(answer.strip())
        except InputError as error:
            tell(str(error))
        else:
            return


def read_json(start: str = "") -> str:
    """Read standard input up to the end of one object, and no further: another answer may follow it."""
    text = start
    while not text.strip() or text.count("{") > text.count("}"):
        if not (line := sys.stdin.readline(LONGEST_ANSWER)):
            break
        text += line
        if len(text) > LONGEST_ANSWER:
            raise InputError(f"That is longer than the limit of {LONGEST_ANSWER:,} characters.")
    return text


@contextmanager
def as_mistake() -> Iterator[None]:
    """A full disk or a folder that is not ours is the user's to mend."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}") from None
