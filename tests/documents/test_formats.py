"""Each format, parsed in this process. test_reader.py covers the child process that parses for a clone."""

import base64
import io
from datetime import date
from email.message import EmailMessage

import pytest
from openpyxl.comments import Comment
from PIL import Image

from agent.core.channel import Attachment
from agent.core.errors import InputError
from agent.documents.document import LARGEST_FILE, LONGEST_TEXT
from agent.documents.packages import LARGEST_UNPACKED
from agent.documents.parse import parse
from tests.documents.files import members_of, pdf, picture, sample, saved, scan, workbook, zipped


def read(content, name="file", part="", content_type="application/octet-stream", charset=""):
    return parse(Attachment(name, content_type, content, charset), part, "Asia/Shanghai")


def shown(document):
    return [Image.open(io.BytesIO(base64.b64decode(each))) for each in document.pictures]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_csv_reads_as_it_was_saved(encoding):
    assert read("姓名;金额\r\n007;1,5%".encode(encoding), "Bill.CSV").text == "姓名;金额\n007;1,5%"


@pytest.mark.parametrize(
    ("encoding", "label"), [("utf-32", ""), ("utf-16", "us-ascii"), ("utf-8-sig", "gbk"), ("gbk", "gb2312")]
)
def test_a_byte_order_mark_or_a_label_says_how_a_file_is_read(encoding, label):
    assert read("朱镕基,1".encode(encoding), "a.csv", charset=label).text == "朱镕基,1"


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


def test_an_encoding_that_was_assumed_is_said_to_be():
    (note,) = read("안녕하세요".encode("euc-kr"), "a.txt").notes  # these bytes are valid GB2312 too
    assert "ask for the file in UTF-8" in note
    assert read("姓名".encode("gbk"), "a.txt", charset="gb2312").notes == read("姓名".encode(), "a.txt").notes == ()


def test_html_becomes_text_even_when_a_bank_calls_it_xls():
    assert read(b"<a href='https://x.com'>Hi</a>", "a.html").text == "Hi (https://x.com)"
    assert read(b"<table><tr><td>007</td></tr></table>", "a.xls").text.strip("| ") == "007"
    assert read(b"BMW,<table>", "a.csv").text == "BMW,<table>"


def test_a_sheet_keeps_dates_zeros_and_percentages_as_shown():
    book = workbook([date(2027, 1, 5), "00123", 123, 0.15, 1234.5, "NA", 0.1 + 0.2])
    for cell, shape in {"C1": "00000", "D1": "0%", "E1": '"¥"#,##0.00'}.items():
        book.active[cell].number_format = shape
    assert "| 2027-01-05 | 00123 | 00123 | 15% | ¥1,234.50 | NA | 0.3 |" in read(saved(book.save), "wrong.doc").text


def test_what_a_workbook_hides_or_never_calculated_is_named():
    book = workbook([1, "column"], ["row"], ["=SUM(A1:A2)"])
    book.active.row_dimensions[2].hidden = book.active.column_dimensions["B"].hidden = True
    book.active["A1"].comment = Comment("An estimate", "Ann")
    book.create_sheet("工资").append(["salary"])
    book["工资"].sheet_state = "veryHidden"
    document, whole = read(saved(book.save)), read(saved(book.save), part="hidden")
    assert "rows 2 of “Sheet”; columns B of “Sheet”; the sheet “工资”. They are left out" in document.notes[1]
    assert "Sheet!A3 =SUM(A1:A2)" in document.notes[2]
    assert "[Comment on Sheet!A1] An estimate" in document.text
    for word in ("column", "row", "salary"):
        assert (word in document.text, word in whole.text) == (False, True)


@pytest.mark.parametrize(("value", "is_named"), [(b"0", True), (b"7", False)])
def test_the_zero_that_a_library_stores_for_a_formula_is_not_taken_for_its_value(value, is_named):
    members, name = members_of(saved(workbook([7, "=A1"]).save)), "xl/worksheets/sheet1.xml"
    before, after = members[name].split(b"</f>")
    members[name] = b"%s</f><v>%s</v>%s" % (before, value, after[after.index(b"</c>") :])
    assert any("=A1" in note for note in read(zipped(members)).notes) == is_named


def test_a_contract_comes_with_its_tables_margins_comments_and_changes():
    document = read(sample("contract.docx"))
    for words in (
        "# Lease 租约",
        "1. Either side may end the lease with 90 days of notice.",
        "| Deposit | ¥4,000 |",
        "[Page header] Draft 3",
        "[Comment by Ann] Too long?",
        "[Tracked deletion by Bo] 30",
    ):
        assert words in document.text
    assert "tracked changes" in document.notes[0]
    assert "Say it is fair." in document.notes[1]


def test_slides_come_with_their_notes_and_pictures_on_request():
    deck = zipped(members_of(sample("deck.pptx")) | {"ppt/media/image1.png": picture()})
    assert all(words in read(deck).text for words in ("Plan 计划", "Ship in March", "Say it slowly"))
    assert "part=pictures" in read(deck).notes[0]
    assert [each.size for each in shown(read(deck, part="pictures"))] == [(40, 20)]


def test_a_pdf_that_opens_without_a_password_gives_each_page():
    for password in (None, ""):
        document = read(pdf("One", "Two", password=password))
        assert (document.text, document.pictures) == ("[PDF page 1]\nOne\n\n[PDF page 2]\nTwo", ())


def test_a_form_gives_its_values():
    assert read(sample("form.pdf")).text.splitlines()[1:] == [
        "Name:",
        "[Form field] f1 (Full name): Ann Lee",
        "[Form field] phone: (empty)",
        "[Form field] agree: ticked (Yes)",
        "[Form field] news: not ticked (Yes)",
        "[Written on the page] Typed over",
    ]


def test_a_scan_is_shown_eight_pages_at_a_time():
    first, rest = read(scan(10)), read(scan(10), part="9-16")
    assert [len(first.pictures), len(rest.pictures)] == [8, 2]
    assert "pages 9-10" in first.notes[1]
    assert [each.getpixel((50, 50))[0] > 200 for each in shown(first)[:2]] == [True, False]


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_a_small_picture_is_passed_on_as_it_is(kind):
    assert read(picture(kind=kind), "a.bmp").pictures == (base64.b64encode(picture(kind=kind)).decode(),)


def test_a_phones_photo_is_scaled_down_and_turned_upright():
    exif = Image.Exif()
    exif[0x112] = 6
    sideways = picture((4032, 3024), "JPEG", exif=exif).ljust(6 * 2**20, b"\0")
    photos = shown(read(sideways)) + shown(read(sample("photo.heic")))
    assert [(each.format, each.size) for each in photos] == [("JPEG", (1500, 2000)), ("JPEG", (2000, 1500))]
    assert all(each.getpixel((9, 9))[0] > 200 > each.getpixel((9, 9))[1] for each in photos)


def test_a_long_screenshot_keeps_its_width_and_transparency_turns_white():
    pieces = shown(read(picture((300, 5000), mode="RGBA", colour=(0, 0, 0, 0))))
    assert [each.width for each in pieces] == [300] * 3
    assert sum(each.height for each in pieces) >= 5000
    assert pieces[0].getpixel((0, 0)) == (255, 255, 255)


def test_an_invitation_is_in_the_owners_zone():
    ics = (
        "\ufeffBEGIN:VCALENDAR\r\nMETHOD:CANCEL\r\nBEGIN:VEVENT\r\nSUMMARY:评审\\, final\r\n"
        "DTSTART;TZID=Eastern Standard Time:20270105T200000\r\nDTEND:20270106T020000Z\r\nRRULE:FREQ=WEEKLY\r\n"
        "ORGANIZER;CN=Bo:mailto:bo@example.org\r\nEND:VEVENT\r\nBEGIN:VEVENT\r\nDTSTART;VALUE=DATE:20270110\r\n"
        "DTEND;VALUE=DATE:20270112\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"
    ).encode()
    middle = ics.index("审".encode()) + 1
    assert read(ics[:middle] + b"\r\n " + ics[middle:]).text == (
        "Method: CANCEL\n\nEvent: 评审, final\n"
        "Starts: Wednesday 2027-01-06 09:00 Asia/Shanghai (2027-01-05 20:00 Eastern Standard Time)\n"
        "Ends: Wednesday 2027-01-06 10:00 Asia/Shanghai\nRepeats: FREQ=WEEKLY\nOrganizer: Bo, bo@example.org\n\n"
        "Event: (no title)\nStarts: Sunday 2027-01-10, all day\nLast day: Monday 2027-01-11, all day"
    )


def test_a_saved_mail_is_read_with_what_is_attached_to_it():
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "b@example.org", "S"
    mail.set_content("Hi")
    mail.add_attachment(pdf("One"), "application", "pdf", filename="a.pdf")
    text = read(mail.as_bytes(), "a.eml").text
    assert text == "From: b@example.org\nSubject: S\nAttachments: a.pdf\n\nHi\n\n[File a.pdf]\n[PDF page 1]\nOne"


def test_one_bad_or_large_member_does_not_spoil_an_archive():
    members = {
        "d/a.txt": "Hi",
        "bad.pdf": "%PDF-",
        "big.txt": "x" * 200_000,
        "__MACOSX/._a": "",
        "b.pdf": pdf("1", "2"),
    }
    document = read(archive := zipped(members))
    assert "[File d/a.txt]\nHi" in document.text
    assert "MACOSX" not in document.text
    assert [note[:21] for note in document.notes] == ["bad.pdf: The PDF is d", "Not read yet: big.txt"]
    assert len(read(archive, part="big.txt").text) == 200_000
    assert read(archive, part="b.pdf/2").text == "[PDF page 2]\n2"


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_an_archives_names_are_read_as_windows_and_a_mac_write_them(encoding):
    name = "发票".encode(encoding)
    archive = zipped({f"{'Q' * len(name)}.txt": "Hi"}).replace(b"Q" * len(name), name)
    assert read(archive, part="发票.txt").text == "Hi"


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)}) if depth else b"Hi"


@pytest.mark.parametrize(
    ("build", "name", "part", "cause"),
    [
        (lambda: pdf("a", password="secret"), "a", "", "encrypted"),
        (lambda: pdf("a"), "a", "2", "The file has 1"),
        (lambda: b"%PDF-1.7 and no more", "a", "", "damaged"),
        (lambda: sample("contract.docx")[:9000], "a.docx", "", "damaged"),
        (lambda: b"Log in first", "a.xlsx", "", "damaged"),
        (lambda: picture((400, 400))[:200], "a", "", "damaged"),
        (lambda: picture((11_000, 11_000), mode="1", colour=0), "a", "", "million pixels"),
        (lambda: b"\x7fELF\0\0\xff", "a", "", "Morrow reads Word"),
        (lambda: b"a" * (LONGEST_TEXT + 1), "a", "", "longer"),
        (lambda: zipped({"a": bytes(LARGEST_FILE + 1)}), "a", "a", "larger than 50 MiB"),
        (lambda: zipped(members_of(sample("deck.pptx")) | {"a.xml": bytes(LARGEST_UNPACKED)}), "a", "", "unpacks"),
        (lambda: nested(5), "a", "a.zip/a.zip/a.zip/a.zip", "inside more than 3"),
        (lambda: nested(1), "a", "b", "It holds: a.zip"),
    ],
)
def test_what_cannot_be_read_says_why(build, name, part, cause):
    with pytest.raises(InputError, match=cause):
        read(build(), name, part)


def as_libreoffice_saved(name):
    return read(members_of(sample("other-formats.zip"))[name])


@pytest.mark.parametrize("name", ["contract.doc", "contract.rtf", "contract.odt", "contract.epub"])
def test_a_contract_in_another_format_keeps_its_words_and_its_table(name):
    text = as_libreoffice_saved(name).text
    assert ("Lease 租约" in text, "| Deposit | ¥4,000 |" in text) == (True, True)


@pytest.mark.parametrize("name", ["contract.doc", "contract.rtf"])
def test_a_format_whose_deleted_words_stay_in_the_text_says_so(name):
    document = as_libreoffice_saved(name)
    assert ("with 3090 days" in document.text, "ask for the file as .docx" in document.notes[0]) == (True, True)
    assert read(rb"{\rtf1 With \deleted0 90 days.}").notes == ()


def test_an_opendocument_comment_stays_out_of_its_sentence():
    document = as_libreoffice_saved("contract.odt")
    assert "with 90 days of notice" in document.text
    assert document.text.endswith("[Comment by Ann] Too long?")
    assert "tracked changes" in document.notes[0]


@pytest.mark.parametrize(
    ("name", "day", "has_hidden"), [("expenses.xls", "2027-01-05", False), ("expenses.ods", "2027年1月5日", True)]
)
def test_a_sheet_in_another_format_keeps_its_values_as_shown(name, day, has_hidden):
    document = as_libreoffice_saved(name)
    assert f"| {day} | 00123 | 15% | ¥4,000.50 | 8001 |" in document.text
    assert ("Hidden words" in document.text, "shown like the rest" in document.notes[0]) == (has_hidden, has_hidden)


@pytest.mark.parametrize("name", ["deck.ppt", "deck.odp"])
def test_slides_in_another_format_keep_their_text_and_notes(name):
    text = as_libreoffice_saved(name).text
    assert all(words in text for words in ("Plan 计划", "Ship in March", "Say it slowly"))


@pytest.mark.parametrize("kind", ["AVIF", "BMP", "TIFF"])
def test_a_picture_that_no_model_takes_comes_as_a_jpeg(kind):
    (image,) = shown(read(picture(kind=kind)))
    assert (image.format, image.size, image.getpixel((1, 1))[0] > 245) == ("JPEG", (40, 20), True)


def test_a_tiff_is_read_by_its_pages():
    fax = picture(kind="TIFF", save_all=True, append_images=[Image.new("RGB", (30, 10))] * 9)
    assert [len(read(fax, part=part).pictures) for part in ("", "9-16")] == [8, 2]
