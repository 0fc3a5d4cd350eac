"""Turn back into text the cells of an .xlsx file that a library took for formulas. See `agent.documents.formulas`."""

import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress

from lxml import etree

from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.documents.packages import Element, Package
from agent.documents.plain import read_text
from agent.documents.workbook import WORKBOOK, sheets_of, text_cells

_UNREADABLE = (InputError, zipfile.BadZipFile, etree.XMLSyntaxError, KeyError)
_CALCULATES = re.compile(r"[A-Z]\$?\d|[A-Z]:\$?[A-Z]|\w[(\[]", re.I)  # it has a reference or a function
_REACHES_OUT = re.compile(
    r"\b(?:HYPERLINK|WEBSERVICE|IMAGE|IMPORT\w+|RTD|DDE|CALL|EXEC|REGISTER(?:\.ID)?|INDIRECT|PY)\s*\("
    r"|\||\\\\|://|\[[^\]]*\][^!+*/,()]*!",  # DDE, a share, a URL, another workbook
    re.I,
)


def defuse_workbook(content: bytes, received: Sequence[Attachment]) -> bytes:
    """The same bytes if there is nothing to change."""
    formulas, outside = _what_came_in(received)
    try:
        package, changed = Package(content), {}
        for sheet in sheets_of(package):
            root = package.xml(sheet.part)
            texts = [each for each in root.iterfind(".//{*}c/{*}f") if _is_text(each.text or "", formulas, outside)]
            for formula in texts:
                _make_text(formula)
            if texts:
                changed[sheet.part] = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
    except (zipfile.BadZipFile, etree.XMLSyntaxError, KeyError):
        raise InputError("It is not a whole .xlsx file.") from None
    return package.with_parts(changed) if changed else content


def _is_text(formula: str, received_formulas: set[str], outside: str) -> bool:
    if not formula or formula in received_formulas:  # an empty one shares another cell's
        return False
    if _REACHES_OUT.search(formula) or not _CALCULATES.search(formula):
        return True
    wanted = "=" + formula.replace('"', "")
    return wanted in outside and bool(re.search(rf"(?:^|[,;\t]) *{re.escape(wanted)} *(?:$|[,;\t])", outside, re.M))


def _what_came_in(received: Sequence[Attachment]) -> tuple[set[str], str]:
    """The formulas that were formulas already, and all the text that could be taken for one, without its quotes."""
    formulas: set[str] = set()
    texts: list[str] = []
    for file in received:
        with suppress(*_UNREADABLE):
            if not file.content.startswith(b"PK"):
                texts += read_text(file).text.splitlines()
            elif WORKBOOK in (package := Package(file.content)).names:
                texts += text_cells(package)
                formulas |= {
                    each.text or "" for sheet in sheets_of(package) for each in package.stream(sheet.part, "f")
                }
    return formulas, "\n".join(text for text in texts if "=" in text).replace('"', "")


def _make_text(formula: Element) -> None:
    cell, text, namespace = formula.getparent(), f"={formula.text}", formula.tag.removesuffix("f")
    assert cell is not None
    del cell[:]
    cell.set("t", "inlineStr")
    etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t").text = text
