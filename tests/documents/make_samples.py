"""Writes tests/documents/samples. It needs the libraries in requirements/code.in, and pillow-heif.

other-formats.zip is made by `soffice --convert-to` (LibreOffice 7.4), from the contract, the deck and a workbook.
"""

from pathlib import Path

import docx
import pillow_heif
import pptx
from docx.oxml import parse_xml
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

SAMPLES = Path(__file__).with_name("samples")
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" w:author="Bo"'

contract = docx.Document()
contract.sections[0].header.paragraphs[0].text = "Draft 3"
contract.add_heading("Lease 租约")
notice = contract.add_paragraph("Either side may end the lease with ", style="List Number")
notice._p.append(parse_xml(f"<w:del {WORD}><w:r><w:delText>30</w:delText></w:r></w:del>"))
notice._p.append(parse_xml(f"<w:ins {WORD}><w:r><w:t>90</w:t></w:r></w:ins>"))
contract.add_comment(notice.add_run(" days of notice."), "Too long?", author="Ann")
contract.add_paragraph("No pets.", style="List Number").add_run(" Say it is fair.").font.hidden = True
for cell, text in zip(contract.add_table(2, 2)._cells, ["Item", "Amount", "Deposit", "¥4,000"], strict=True):
    cell.text = text
contract.save(SAMPLES / "contract.docx")

deck = pptx.Presentation()
slide = deck.slides.add_slide(deck.slide_layouts[1])
slide.shapes.title.text, slide.placeholders[1].text = "Plan 计划", "Ship in March"
slide.notes_slide.notes_text_frame.text = "Say it slowly"
deck.save(SAMPLES / "deck.pptx")

form = Canvas(str(SAMPLES / "form.pdf"))
form.drawString(50, 700, "Name:")
form.acroForm.textfield(name="f1", tooltip="Full name", value="Ann Lee", x=100, y=690)
form.acroForm.textfield(name="phone", x=100, y=640)
form.acroForm.checkbox(name="agree", checked=True, x=100, y=600)
form.acroForm.checkbox(name="news", x=100, y=560)
form.freeTextAnnotation("Typed over", "/Helv 10 Tf", Rect=(100, 500, 300, 520))
form.showPage()
form.save()

pillow_heif.from_pillow(Image.new("RGB", (4032, 3024), "red")).save(SAMPLES / "photo.heic", quality=30)
