"""What commands print. Other people's text stays text: a terminal obeys nothing in it."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, tzinfo
from decimal import Decimal
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# Control characters, line separators, direction changers, and the halves of a pair that no encoding can write.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Spelled as JSON would, rather than dropped, so that nothing is hidden from someone who approves a text."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def show(*lines: str) -> None:
    typer.echo(visible("\n".join(lines)))


def remark(text: str) -> None:
    """Progress and warnings go to standard error, so that a result can be piped."""
    typer.echo(visible(text), err=True)


def show_json(value: object, zone: tzinfo | None = None) -> None:
    """On one line, with times in `zone`."""

    def plain(item: object) -> object:
        if isinstance(item, datetime):
            return item.astimezone(zone).isoformat(timespec="seconds")
        if isinstance(item, date):
            return item.isoformat()
        if isinstance(item, Decimal):
            return float(item)
        raise TypeError(type(item).__name__)

    show(json.dumps(value, ensure_ascii=False, default=plain))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Never wrapped, so that an id can be copied and a line found with grep."""
    from rich.cells import cell_len

    lines = [headings, *([visible(" ".join(cell.split())) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        for line in lines
    )
