"""A PDF: each page's text, what was filled in or written on it, and scanned pages as pictures."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from agent.core.errors import InputError
from agent.documents.document import MOST_PICTURES, Document, as_ranges, page_numbers

MOST_PAGES = 1000  # in one reading
_LITTLE_TEXT = 200  # characters; a scanner's app adds its name, and a stamp or a page number may be text too
_SIDE = 1800  # pixels


def read_pdf(content: bytes, part: str) -> Document:
    """Pages that are asked for by number are also shown, for their charts and layout."""
    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("The PDF is encrypted. Only a copy that opens without a password can be read.") from None
        raise InputError("The PDF is damaged and cannot be read.") from None
    pdf.init_forms()
    numbers = page_numbers(part, len(pdf)) if part else list(range(1, len(pdf) + 1))
    if len(numbers) > MOST_PAGES:
        raise InputError(f"The PDF has {len(pdf):,} pages. Name up to {MOST_PAGES:,} in part, such as 1-100.")
    texts, to_show = [], []
    pictures: list[str] = []
    for number in numbers:
        page = pdf[number - 1]
        text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").replace("\x02", "-\n").strip()
        if _is_scan(page, text) or (part and len(numbers) <= MOST_PICTURES):
            to_show.append(number)
            if len(pictures) < MOST_PICTURES:
                pictures.append(_draw(page))
        texts.append("\n".join(filter(None, [f"[PDF page {number}]", text, *_annotations(pdf, page)])))
        page.close()
    notes = [f"The pictures show pages {as_ranges(to_show[:MOST_PICTURES])}."] if pictures else []
    if later := to_show[MOST_PICTURES:]:
        notes.append(f"Not shown: scanned pages {as_ranges(later)}. Name them in part, {MOST_PICTURES} at a time.")
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        notes.append("It is an XFA form, whose values cannot be read. Ask for a copy that was printed to PDF.")
    return Document(text="\n\n".join(texts), notes=tuple(notes), pictures=tuple(pictures))


def _is_scan(page: Any, text: str) -> bool:
    if len(text) >= _LITTLE_TEXT:
        return False
    if not text:  # letters may be drawn as outlines
        return any(True for _ in page.get_objects())
    width, height = page.get_size()
    bounds = (each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return bool(sum((right - left) * (top - bottom) for left, bottom, right, top in bounds) > width * height / 4)


def _draw(page: Any) -> str:
    from agent.documents.pictures import as_jpeg

    return as_jpeg(page.render(scale=_SIDE / max(page.get_size())).to_pil())


def _annotations(pdf: Any, page: Any) -> Iterator[str]:
    """A form's values are not part of its page's text. Nor is what someone typed over a form that has no fields."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET:
            is_listed = pdf.formenv and _string(raw.FPDFAnnot_GetFormFieldName, pdf.formenv, annotation)
            yield _field(pdf.formenv, annotation) if is_listed else _loose_field(annotation)
        elif kind not in (raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_LINK) and (words := _entry(annotation, b"Contents")):
            yield f"[Written on the page] {words}"
        raw.FPDFPage_CloseAnnot(annotation)


def _field(form: Any, widget: Any) -> str:
    name = _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
    label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind == raw.FPDF_FORMFIELD_PUSHBUTTON:
        return ""
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        option = _string(raw.FPDFAnnot_GetFormFieldExportValue, form, widget)
        value = f"{'ticked' if raw.FPDFAnnot_IsChecked(form, widget) else 'not ticked'} ({option})"
    elif kind == raw.FPDF_FORMFIELD_SIGNATURE:
        value = "(a signature field, which Morrow does not check)"
    return f"[Form field] {name}{f' ({label})' if label and label != name else ''}: {value or '(empty)'}"


def _loose_field(widget: Any) -> str:
    """Programs that merge or split PDFs keep the fields and lose the form that lists them."""
    name, value = _entry(widget, b"T"), _entry(widget, b"V")
    return f"[Form field] {name}: {value or '(empty)'}" if name or value else ""


def _entry(annotation: Any, key: bytes) -> str:
    return _string(raw.FPDFAnnot_GetStringValue, annotation, key)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """PDFium gives a string's length first, and then fills a buffer with UTF-16."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw.decode("utf-16-le", errors="replace").rstrip("\0").split())
