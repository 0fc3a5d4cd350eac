"""Printing to, and asking, whoever runs the command."""

import re
import sys
from collections.abc import Callable

import typer

from agent.core.errors import InputError

LONGEST_ANSWER = 64 * 1024
# Control characters, line separators, direction changers, and lone surrogates, which no encoding can write.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def visible(text: str) -> str:
    """Escape what a terminal would obey. Dropping it would hide it from someone who approves the text."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def show(*lines: str) -> None:
    typer.echo(visible("\n".join(lines)))


def remark(*lines: str) -> None:
    """Progress and warnings go to standard error, so that a result can be piped."""
    typer.echo(visible("\n".join(lines)), err=True)


def ask(question: str, accept: Callable[[str], object], *, default: str | None = None, hidden: bool = False) -> None:
    """Ask until `accept` raises no InputError."""
    while True:
        answer = typer.prompt(question, default=default, show_default=bool(default), hide_input=hidden)
        try:
            accept(answer.strip())
        except InputError as error:
            show(str(error))
        else:
            return


def required(given: str, question: str, what: str, *, default: str | None = None) -> str:
    """What a flag gave, or else the answer to a question. `what` names the flag."""
    if not given.strip() and not has_terminal():
        raise InputError(f"Give {what}, or run this in a terminal.")
    return given.strip() or str(typer.prompt(question, default=default)).strip()


def password(given: str, question: str, flag: str = "--password") -> str:
    """With no flag and no terminal, the next line of standard input."""
    if given or has_terminal():
        return given or str(typer.prompt(f"{question} (not shown)", hide_input=True))
    if line := sys.stdin.readline(LONGEST_ANSWER).rstrip("\r\n"):
        return line
    raise InputError(f"Give the {flag[2:]} on standard input or with {flag}, or run this in a terminal.")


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
