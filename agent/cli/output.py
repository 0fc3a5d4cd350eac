"""JSON and tables, as the commands print them."""

import json
from collections.abc import Iterable, Sequence
from datetime import date, datetime, tzinfo
from decimal import Decimal
from typing import Annotated

import typer
from rich.cells import cell_len

from agent.admin.terminal import show, visible

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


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

    lines = [headings, *([visible(" ".join(cell.split())) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        for line in lines
    )
