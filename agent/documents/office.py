"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB as Markdown, with what the converter leaves out."""

import re
from collections.abc import Iterator
from contextlib import suppress

import anydoc
from lxml import etree

from agent.core.errors import InputError
from agent.documents.document import LARGEST_FILE, MOST_PICTURES, Document, first_few
from agent.documents.packages import Element, Package, attribute, words
from agent.documents.workbook import WORKBOOK, unhidden, workbook_comments, workbook_notes

_PICTURE = re.compile(r"(?:\w+/media|Pictures)/[^/]+\.(?:png|jpe?g|gif|webp|tiff?|bmp)", re.I)
_BODY, _OPEN_BODY = "word/document.xml", "content.xml"
_DELETED_IN_RTF = re.compile(rb"\\deleted(?![a-z0])")
_RUN_TOGETHER = (
    "words that were deleted cannot be told from the rest: 30 changed to 90 reads as 3090. "
    "If a figure or a clause looks odd, ask for the file as .docx."
)


def is_office(content: bytes) -> bool:
    return anydoc.format_from_bytes(content) is not None


def read_office(content: bytes, part: str) -> Document:
    package = Package(content) if content.startswith(b"PK") else None
    names = package.names if package else []
    pictures = [name for name in names if _PICTURE.fullmatch(name)]
    if package and part == "pictures":
        return _pictures(package, pictures)
    if package and WORKBOOK in names:
        text = _markdown(unhidden(package) if part == "hidden" else content)
        extras, notes = workbook_comments(package), workbook_notes(package, hidden_shown=part == "hidden")
    elif package and _BODY in names:
        text, extras, notes = _markdown(content), list(_word_extras(package)), list(_word_notes(package.xml(_BODY)))
    elif package and _OPEN_BODY in names:
        text, extras, notes = _open_document(package, content)
    else:
        text, extras, notes = _markdown(content), [], _format_notes(content)
    if package and pictures and not text.strip():  # a scan that was pasted in
        return _pictures(package, pictures)
    if pictures:
        notes.append(f"Pictures not shown: {len(pictures)}. Read with part=pictures to see them.")
    return Document(text="\n\n".join([text.strip(), *extras]).strip() or "(It has no text.)", notes=tuple(notes))


def _markdown(content: bytes) -> str:
    try:
        return anydoc.to_markdown_bytes(content)  # never with `ocr`, which would upload the file
    except anydoc.EncryptedError:
        raise InputError("The document is encrypted. Only a copy that opens without a password can be read.") from None
    except anydoc.ResourceLimitError as error:
        raise InputError(f"The document is too large or too deeply nested to read ({error.limit}).") from None
    except anydoc.ConvertError:
        raise InputError("The document is damaged, or is not in a format that can be read.") from None


def _format_notes(content: bytes) -> list[str]:
    match anydoc.format_from_bytes(content):
        case "xlsx":  # also its name for an .xls
            return ["In this format, hidden sheets, rows and columns may be left out. An .xlsx names them."]
        case "ods":
            return ["In this format, hidden sheets, rows and columns are shown like the rest. An .xlsx names them."]
        case "doc":
            return [f"If it has tracked changes, {_RUN_TOGETHER}"]
        case "rtf" if _DELETED_IN_RTF.search(content):
            return [f"It has tracked changes, and {_RUN_TOGETHER}"]
    return []


def _open_document(package: Package, content: bytes) -> tuple[str, list[str], list[str]]:
    """Its text, comments and notes. The converter would run a comment into the sentence that it is about."""
    notes, comments = _format_notes(content), []
    if b"annotation" in (written := package.read(_OPEN_BODY)):
        body = package.xml(_OPEN_BODY)
        for each in body.iter("{*}annotation"):
            said = " ".join("".join(map(str, paragraph.itertext())) for paragraph in each.iter("{*}p"))
            comments.append(f"[Comment by {words(each, 'creator') or 'someone'}] {said}")
        etree.strip_elements(body, "{*}annotation", with_tail=False)
        content = package.with_parts({_OPEN_BODY: etree.tostring(body, encoding="UTF-8")})
    if b":changed-region" in written:
        notes.append("It has tracked changes. The text reads as if all were accepted.")
    return _markdown(content), comments, notes


def _pictures(package: Package, names: list[str]) -> Document:
    from agent.documents.pictures import read_picture

    shown: list[str] = []
    for name in sorted(names, key=lambda name: (len(name), name))[:MOST_PICTURES]:  # image2 before image10
        with suppress(InputError, OSError):  # the note counts it as not shown
            if len(content := package.read(name)) <= LARGEST_FILE:
                shown += read_picture(content).pictures[:1]
    return Document(pictures=tuple(shown), notes=(f"{len(shown)} of the document's {len(names)} pictures are shown.",))


def _word_extras(package: Package) -> Iterator[str]:
    margins = (re.fullmatch(r"word/(header|footer)\d*\.xml", name) for name in package.names)
    texts = ((each[1], _paragraphs(package.xml(each[0]))) for each in margins if each)
    yield from dict.fromkeys(f"[Page {place}] {text}" for place, text in texts if text)
    if "word/comments.xml" in package.names:
        for comment in package.xml("word/comments.xml"):
            yield f"[Comment by {attribute(comment, 'author') or 'someone'}] {_paragraphs(comment)}"
    for change in package.xml(_BODY).iter("{*}ins", "{*}del"):
        if text := words(change) or words(change, "delText"):
            what = "insertion" if change.tag.endswith("ins") else "deletion"
            yield f"[Tracked {what} by {attribute(change, 'author') or 'someone'}] {text}"


def _word_notes(body: Element) -> Iterator[str]:
    if any(True for _ in body.iter("{*}ins", "{*}del")):
        yield "It has tracked changes. The text reads as if all were accepted, and they are listed at its end."
    marks = ((run, run.find("{*}rPr/{*}vanish")) for run in body.iter("{*}r"))
    hidden = [words(run) for run, mark in marks if mark is not None and attribute(mark, "val") not in ("0", "false")]
    if hidden := [f"“{text[:100]}”" for text in hidden if text.strip()]:
        yield f"Word does not show these words to a reader: {first_few(hidden)}."


def _paragraphs(element: Element) -> str:
    return " ".join(filter(None, map(words, element.iter("{*}p"))))
