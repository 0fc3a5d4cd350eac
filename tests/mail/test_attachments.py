import io
import struct

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from agent.channels.mail import attachments
from agent.channels.mail.attachments import Image, read_attachment
from agent.channels.mail.parse import MAX_TEXT, Attachment
from agent.core.errors import InputError
from agent.text.pdf import MAX_PDF_BYTES, MAX_PDF_DRAWING, MAX_PDF_PAGES

HELLO = b"BT /F1 12 Tf (Hello) Tj ET"


def read(content, name="file", content_type="application/octet-stream", charset=""):
    return read_attachment(Attachment(name, content_type, content, charset))


def png(height=1):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1, height) + bytes(9)


def pdf(drawing=HELLO, pages=1, password=None):
    writer, stream, file = PdfWriter(), StreamObject(), io.BytesIO()
    page, *_ = [writer.add_blank_page(100, 100) for _ in range(pages)]
    font = DictionaryObject(
        {NameObject("/Subtype"): NameObject("/Type1"), NameObject("/BaseFont"): NameObject("/Courier")}
    )
    page[NameObject("/Resources")] = DictionaryObject(
        {NameObject("/Font"): DictionaryObject({NameObject("/F1"): font})}
    )
    stream.set_data(drawing)
    page.replace_contents(stream.flate_encode())
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(file)
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_text_reads_the_same_however_it_was_saved(encoding):
    assert read("姓名,金额\r\n安,1".encode(encoding), "Bill.CSV") == "姓名,金额\n安,1"


def test_a_declared_charset_is_used():
    assert read("привет".encode("koi8-r"), content_type="text/plain", charset="koi8-r") == "привет"


def test_html_and_mail_become_text():
    assert read(b"<a href='https://x.com'>Hi</a>", "a.html") == "Hi (https://x.com)"
    assert read(b"From: b@x.com\nSubject: S\n\nHi", "a.eml") == "From: b@x.com\nSubject: S\n\nHi"


@pytest.mark.parametrize(
    ("content", "kind"),
    [(png(), "png"), (b"\xff\xd8\xff\xe0", "jpeg"), (b"GIF89a", "gif"), (b"RIFF\n\0\0\0WEBP", "webp")],
)
def test_an_images_type_comes_from_its_bytes(content, kind):
    assert read(content, "a.bmp", "image/bmp") == Image(f"image/{kind}", content)


def test_a_pdf_that_opens_without_a_password_gives_its_text():
    assert read(pdf()) == read(pdf(password="")) == "Hello"


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: pdf(b""), "scanned"),
        (lambda: pdf(password="secret"), "encrypted"),
        (lambda: b"%PDF-1.7 and no more", "damaged"),
        (lambda: b"%PDF-".ljust(MAX_PDF_BYTES + 1), "larger"),
        (lambda: pdf(HELLO.ljust(MAX_PDF_DRAWING + 1)), "unpack"),
        (lambda: b"PK\3\4", "cannot be read"),
    ],
)
def test_what_cannot_be_read_says_why(build, cause):
    with pytest.raises(InputError, match=cause):
        read(build())


@pytest.mark.parametrize(
    ("build", "limit", "cause"),
    [
        (lambda n: png().ljust(n), attachments.MAX_IMAGE_BYTES, "larger"),
        (png, attachments.MAX_IMAGE_SIDE, "pixels"),
        (lambda n: pdf(pages=n), MAX_PDF_PAGES, "pages"),
        (lambda n: b"a" * n, MAX_TEXT, "longer"),
    ],
)
def test_a_file_is_read_at_a_limit_and_refused_just_past_it(build, limit, cause):
    assert read(build(limit), "a.txt")
    with pytest.raises(InputError, match=cause):
        read(build(limit + 1), "a.txt")


@pytest.mark.parametrize(
    ("encoding", "label"), [("utf-32", ""), ("utf-16", "us-ascii"), ("utf-8-sig", "gbk"), ("gbk", "gb2312")]
)
def test_a_byte_order_mark_or_a_label_says_how_a_file_is_read(encoding, label):
    assert read("朱镕基,1".encode(encoding), "a.csv", charset=label) == "朱镕基,1"


@pytest.mark.parametrize(
    ("content", "label"),
    [
        ("朱镕基".encode("gbk"), ""),
        ("姓名".encode("gbk"), "utf-8"),
        ("許功蓋".encode("big5"), ""),
        ("Café 5 €".encode("cp1252"), "us-ascii"),
        ("Name,姓名".encode("utf-16-le"), ""),
    ],
)
def test_a_file_in_an_unnamed_encoding_is_named_and_not_garbled(content, label):
    with pytest.raises(InputError, match="Save the file as UTF-8"):
        read(content, "a.csv", charset=label)
