"""Text out of the character sets that mail really comes in."""

import codecs
import re
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header

from imap_tools.utils import decode_value

from agent.core.errors import InputError

_MEANT = {
    # Mail programs name a small character set and write in the larger one that grew out of it.
    **dict.fromkeys(("gb2312", "gbk", "x-gbk", "gb_2312-80", "euc-cn"), "gb18030"),
    **dict.fromkeys(("ks_c_5601-1987", "euc-kr"), "cp949"),
    **dict.fromkeys(("shift_jis", "x-sjis", "windows-31j"), "cp932"),
    "big5": "cp950",
    "iso-8859-1": "cp1252",
    "iso-2022-jp": "iso2022_jp_ext",
    # Names that Python does not know.
    "windows-874": "cp874",
    "iso-8859-8-i": "iso-8859-8",
    "unicode-1-1-utf-7": "utf-7",
}
# These say nothing about bytes past ASCII, or name a codec of Python's that is no character set.
_NO_LABEL = re.compile("^(?:us-ascii|ascii|unknown-8bit)?$|puny|idna|undefined|escape|\0")
_BYTE_ORDER_MARKS = {
    **dict.fromkeys((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    **dict.fromkeys((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    codecs.BOM_UTF8: "utf-8",
}
_WORD = r"=\?[\w.*:-]+\?[bq]\?[^?]*\?="
# The library takes quadratic time over a run of words, and 200 of them fill any subject or name.
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD}){{0,199}}", re.I | re.A)


def decode_text(content: bytes | str, charset: str | None) -> str:
    """With plain line ends, and nothing that cannot be stored: no NUL and no lone surrogate."""
    name = (charset or "").lower().partition("*")[0]
    if isinstance(content, bytes):
        content = (
            decode_unlabelled(content) if _NO_LABEL.search(name) else decode_value(content, _MEANT.get(name, name))
        )
    return re.sub("\r\n?", "\n", content.encode(errors="replace").decode("utf-8-sig")).replace("\0", "")


def decode_file(content: bytes, charset: str) -> tuple[str, bool]:
    """An attached text file, and whether GB2312 was assumed.

    Mail apps seldom know a file's encoding, so a wrong one is named, not repaired.
    """
    label = charset.lower()
    marked = [name for mark, name in _BYTE_ORDER_MARKS.items() if content.startswith(mark)][:1]
    declared = [] if _NO_LABEL.search(label) else [_MEANT.get(label, label)]
    for name in marked or declared or ("utf-8", "gb2312"):
        with suppress(ValueError, LookupError):
            if "\0" not in (text := content.decode(name)):  # UTF-16 with no mark, or not text at all
                return decode_text(text, None), name == "gb2312"  # a label of that name is read as gb18030
    raise InputError(
        "The attachment's text encoding is not UTF-8, and the mail does not correctly say what it is. "
        "Save the file as UTF-8 and send it again."
    )


def decode_unlabelled(content: bytes) -> str:
    """Older Chinese and Western programs write their own character set and do not say so."""
    for charset in ("utf-8", "gb2312"):
        with suppress(UnicodeDecodeError):
            return content.decode(charset)
    return content.decode("cp1252", errors="replace")


def decode_words(header: str) -> str:
    """Only the runs of encoded words go to the library, which garbles any other non-ASCII text beside them."""

    def decode(words: re.Match[str]) -> str:
        try:
            return "".join(decode_text(*piece) for piece in decode_header(words[0]))
        except (HeaderParseError, ValueError):
            return words[0]

    return _ENCODED_WORDS.sub(decode, header)
