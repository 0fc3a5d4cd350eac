"""What a table of an .xlsx file's values does not say: what is hidden, what was never calculated, and comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent.documents.document import as_ranges, first_few
from agent.documents.packages import Package, attribute, words

WORKBOOK = "xl/workbook.xml"
_TRUE = ("1", "true")
_HIDING = re.compile(rb"""(<(?:\w+:)?(?:sheet|row|col)\b[^<>]*?)\s(?:hidden|state)=["']\w+["']""")


@dataclass(frozen=True)
class Sheet:
    name: str
    part: str
    is_hidden: bool


def sheets_of(package: Package) -> list[Sheet]:
    parts = package.related(WORKBOOK)
    return [
        Sheet(each.get("name", ""), parts[attribute(each, "id")], each.get("state", "visible") != "visible")
        for each in package.xml(WORKBOOK).iter("{*}sheet")
        if parts.get(attribute(each, "id")) in package.names
    ]


def unhidden(package: Package) -> bytes:
    names = [WORKBOOK, *(sheet.part for sheet in sheets_of(package))]
    return package.with_parts({name: _HIDING.sub(rb"\1", package.read(name)) for name in names})


def workbook_notes(package: Package, *, hidden_shown: bool) -> list[str]:
    sheets, calculation = sheets_of(package), package.xml(WORKBOOK).find("{*}calcPr")
    # XlsxWriter stores 0 for every formula, and asks Excel to calculate when the file is opened.
    unset = ("", "0") if calculation is not None and calculation.get("fullCalcOnLoad") in _TRUE else ("",)
    hidden, formulas = [], []
    for sheet in sheets:
        rows, columns, uncalculated = _survey(package, sheet, unset)
        formulas += uncalculated
        if sheet.is_hidden:
            hidden.append(f"the sheet “{sheet.name}”")
        else:
            spans = {"rows": as_ranges(rows), "columns": first_few(columns)}
            hidden += [f"{what} {which} of “{sheet.name}”" for what, which in spans.items() if which]
    notes = [f"Sheets: {first_few([sheet.name for sheet in sheets])}."]
    if hidden:
        fate = (
            "They are included here." if hidden_shown else "They are left out; read with part=hidden to include them."
        )
        notes.append(f"Hidden: {'; '.join(hidden[:20])}. {fate}")
    if formulas:
        notes.append(f"These formulas have no stored value, so their blank or 0 means nothing: {first_few(formulas)}.")
    return notes


def workbook_comments(package: Package) -> list[str]:
    return [
        f"[Comment on {sheet.name}!{comment.get('ref')}] {words(comment)}"
        for sheet in sheets_of(package)
        for name in package.related(sheet.part).values()
        if re.search(r"/comments?\d*\.xml$", name) and name in package.names
        for comment in package.xml(name).iter("{*}comment")
    ]


def text_cells(package: Package) -> Iterator[str]:
    shared = [name for name in package.names if name.lower() == "xl/sharedstrings.xml"]
    for name in (*shared, *(sheet.part for sheet in sheets_of(package))):
        yield from map(words, package.stream(name, "si", "is"))


def _survey(package: Package, sheet: Sheet, unset: tuple[str, ...]) -> tuple[list[int], list[str], list[str]]:
    """Its hidden rows, its hidden columns, and its formulas whose stored value is one of `unset`."""
    rows, columns, formulas, number = [], [], [], 0
    for element in package.stream(sheet.part, "row", "col"):
        is_hidden = element.get("hidden") in _TRUE
        if element.tag.endswith("col"):
            ends = dict.fromkeys(_letters(int(element.get(end, "1"))) for end in ("min", "max"))
            columns += ["-".join(ends)] if is_hidden else []
            continue
        number = int(element.get("r") or number + 1)
        rows += [number] if is_hidden and len(element) else []
        for formula in element.iter("{*}f"):
            cell = formula.getparent()
            if cell is not None and cell.get("t") != "str" and words(cell, "v") in unset:  # "" is a result of text
                formulas.append(f"{sheet.name}!{cell.get('r')} ={(formula.text or '…')[:100]}")
    return rows, columns, formulas


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(ord("A") + (column - 1) % 26) if column > 0 else ""
