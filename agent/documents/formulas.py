"""Keep outside text as text in a sheet that a run made.

pandas and openpyxl write any text that starts with = as a formula, and a spreadsheet runs such a field of a CSV. So a
stranger's words in a description could fetch a URL, with the other cells in it, when the owner opens the sheet.
"""

import codecs
import re
from collections.abc import Iterable
from dataclasses import replace

from agent.core.channel import Attachment
from agent.documents.child import run_in_child

WORKBOOKS = (".xlsx", ".xlsm")
TABLES = (".csv", ".tsv")
# All three separators count, since the reader's spreadsheet chooses one by its language.
_FIELD = re.compile(r'"(?:[^"]|"")*+"|[^,;\t\r\n]+')
_FORMULA = re.compile(r'("?)(?=\s*[=+\-@])(?!\s*[+-](?:[\d\s.,%$\x80-\uffff]*(?:[eE][+-]?\d+)?|inf)"?$)')


def defuse(sheet: Attachment, received: Iterable[Attachment]) -> Attachment:
    """`received` are the files that came from outside. A file that is no sheet comes back as it is."""
    if sheet.name.lower().endswith(WORKBOOKS):
        return replace(sheet, content=run_in_child("defuse", [sheet, *received]))
    if sheet.name.lower().endswith(TABLES):
        return replace(sheet, content=_defuse_table(sheet.content))
    return sheet


def _defuse_table(content: bytes) -> bytes:
    """An apostrophe before each such field, and every other byte as it was. Latin-1 keeps any one-byte encoding."""
    marks = {codecs.BOM_UTF8: "latin-1", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    mark = next((each for each in marks if content.startswith(each)), b"")
    encoding = marks.get(mark, "latin-1")

    def quoted(field: re.Match[str]) -> str:
        start = _FORMULA.match(field[0])
        return f"{start[1]}'{field[0][start.end() :]}" if start else field[0]

    return mark + _FIELD.sub(quoted, content[len(mark) :].decode(encoding, "replace")).encode(encoding)
