"""A document as a tool's result: for `read_file`, a mail's attachment and a fetched file alike."""

import asyncio
from dataclasses import replace

from agent.clones.clone import Clone
from agent.clones.tool import Result
from agent.core.channel import Attachment
from agent.documents.document import Document
from agent.documents.reader import read_document
from agent.models.images import image_from_base64


async def open_document(clone: Clone, file: Attachment, part: str = "") -> Document:
    return await asyncio.to_thread(read_document, file, part, clone.attempt.settings.zone.key)


async def document_result(clone: Clone, file: Attachment, part: str = "") -> Result:
    document = await open_document(clone, file, part)
    return with_notes_and_pictures(Result(document.text), document)


def with_notes_and_pictures(result: Result, document: Document) -> Result:
    """The notes come first, so that they are on the first page of a long result."""
    text = "\n".join([*(f"[{note}]" for note in document.notes), result.text])
    return replace(result, text=text, images=tuple(map(image_from_base64, document.pictures)))
