"""The text of a PDF."""

import io

from agent.core.errors import InputError

MAX_PDF_BYTES = 25 * 2**20
MAX_PDF_PAGES = 300
MAX_PDF_DRAWING = 10 * 2**20  # The pages' instructions once unpacked, which is what takes time to read.


def pdf_pages(content: bytes) -> list[str]:
    """The text of each page. At least one has some."""
    if len(content) > MAX_PDF_BYTES:
        raise InputError(f"The PDF is larger than {MAX_PDF_BYTES // 2**20} MiB.")
    try:
        pages = _extract(content)
    except InputError:
        raise
    except Exception as error:  # The library's failures on broken files have no common type.
        raise InputError(f"The PDF is damaged and cannot be read ({type(error).__name__}).") from None
    if not any(page.strip() for page in pages):
        raise InputError("The PDF holds no text, so it is probably scanned. Its pages can be read only as images.")
    return pages


def _extract(content: bytes) -> list[str]:
    from pypdf import PdfReader  # 15 MB, and most workers never read a PDF

    reader = PdfReader(io.BytesIO(content))
    # Many statements are locked only against editing, and open with no password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise InputError("The PDF is encrypted. Only a copy that opens without a password can be read.")
    if len(reader.pages) > MAX_PDF_PAGES:
        raise InputError(f"The PDF has more than {MAX_PDF_PAGES} pages.")
    drawing = 0
    for page in reader.pages:
        contents = page.get_contents()
        drawing += 0 if contents is None else len(contents.get_data())
        if drawing > MAX_PDF_DRAWING:
            raise InputError(f"The PDF's pages unpack to more than {MAX_PDF_DRAWING // 2**20} MiB.")
    return [page.extract_text() for page in reader.pages]
