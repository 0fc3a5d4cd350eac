"""Read any file for a model. It may be hostile, so whatever needs a parser is parsed in a child process."""

from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.documents.child import run_in_child
from agent.documents.document import Document, check_size
from agent.documents.kinds import kind_of
from agent.documents.plain import read_text


def read_document(file: Attachment, part: str = "", timezone: str = "UTC") -> Document:
    """`part` is a PDF's pages, a file inside a zip or a mail, or a word that an earlier reading's note gave.

    Raises InputError, whose words may quote the file.
    """
    check_size(len(file.content))
    if not file.content:
        raise InputError("The file is empty.")
    if kind_of(file) == "text":
        return read_text(file)
    return Document.model_validate_json(run_in_child("read", [file], part=part.strip(), timezone=timezone))
