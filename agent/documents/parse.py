"""The child process that `agent.documents.child` starts. Each library is imported only for a file that needs it."""

import json
from pathlib import Path

from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.documents.document import Document, check_length
from agent.documents.kinds import kind_of
from agent.text.strings import encodable

_DEEPEST = 3  # a zip in a mail in a zip


def main() -> None:
    request = json.loads(Path("request").read_text())
    file, *others = (
        Attachment(name, content_type, Path(str(number)).read_bytes(), charset)
        for number, (name, content_type, charset) in enumerate(request["files"])
    )
    try:
        if request["action"] == "read":
            result = parse(file, request["part"], request["timezone"]).model_dump_json().encode()
        else:
            from agent.documents.workbook_formulas import defuse_workbook

            result = defuse_workbook(file.content, others)
        Path("result").write_bytes(result)
    except InputError as error:
        Path("error").write_text(str(error), encoding="utf-8", errors="replace")


def parse(file: Attachment, part: str = "", timezone: str = "UTC", depth: int = 0) -> Document:
    if depth > _DEEPEST:
        raise InputError(f"It lies inside more than {_DEEPEST} other files.")
    try:
        document = _parse(file, part, timezone, depth)
    except (InputError, ImportError):
        raise
    except MemoryError:
        raise InputError("The file needs too much memory to read.") from None
    except Exception as error:  # the libraries' failures on broken files have no common type
        raise InputError(f"The file is damaged and cannot be read ({type(error).__name__}).") from None
    text = encodable(check_length(document.text)).replace("\0", "")
    return document.model_copy(update={"text": text})


def _parse(file: Attachment, part: str, timezone: str, depth: int) -> Document:
    def inner(member: Attachment, part: str) -> Document:
        return parse(member, part, timezone, depth + 1)

    match kind_of(file):
        case "pdf":
            from agent.documents.pdf import read_pdf

            return read_pdf(file.content, part)
        case "picture":
            from agent.documents.pictures import read_picture

            return read_picture(file.content, part)
        case "calendar":
            from agent.documents.ics import read_calendar

            return read_calendar(file, timezone)
        case "mail":
            from agent.documents.containers import read_mail

            return read_mail(file.content, part, inner)
        case "office" | "zip" as kind:
            from agent.documents.containers import read_zip
            from agent.documents.office import is_office, read_office

            if kind == "office" or is_office(file.content):
                return read_office(file.content, part)
            return read_zip(file.content, part, inner)
        case kind:
            from agent.documents.plain import read_html, read_text

            return read_html(file) if kind == "html" else read_text(file)
