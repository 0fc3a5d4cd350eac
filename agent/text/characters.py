"""Remove invisible characters, and fold text for comparing."""

import regex

from agent.text.strings import casefolded

_JOINING = (
    r"[[\p{L}\p{M}]&&[\p{scx=Arab}\p{scx=Syrc}\p{scx=Nkoo}\p{scx=Deva}\p{scx=Beng}\p{scx=Guru}\p{scx=Gujr}\p{scx=Orya}"
    r"\p{scx=Taml}\p{scx=Telu}\p{scx=Knda}\p{scx=Mlym}\p{scx=Sinh}\p{scx=Khmr}\p{scx=Mymr}\p{scx=Mong}]--\p{DI}]"
)
_PICTURE = r"\p{Extended_Pictographic}"
# Tag characters can spell any text unseen, so they pass only in the three flags that are drawn with them.
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)
_NEEDED = "|".join(
    (
        _FLAGS,
        rf"(?<={_PICTURE}[\ufe0f\p{{Emoji_Modifier}}]?)\u200d(?={_PICTURE})",
        rf"(?<={_PICTURE})[\ufe0e\ufe0f]",
        r"(?<=[0-9#*])\ufe0f(?=\u20e3)",
        rf"(?<={_JOINING})[\u200c\u200d\u180b-\u180f]",
        r"(?<=\p{Han})[\U000e0100-\U000e011f]",
    )
)
_UNSEEN = regex.compile(rf"({_NEEDED})|[[\p{{DI}}\p{{Cc}}\p{{Cs}}\ufff9-\ufffb]--[\n\t]]", regex.V1)
_DIRECTION = regex.compile(r"\p{Bidi_Control}")
_BREAK = regex.compile(r"\r\n?|[\v\f\x85\u2028\u2029]")
_WIDE_SPACE = regex.compile(r"[\xa0\u1680\u2000-\u200a\u202f\u205f]")


def strip_unseen(text: str) -> tuple[str, tuple[str, ...]]:
    """The text with plain spaces and line breaks, and the kinds of character that were taken out.

    A joiner or selector stays where an emoji or a script needs it.
    """
    kinds: set[str] = set()

    def keep(match: regex.Match[str]) -> str:
        if not match[1]:
            kinds.add("direction-changing characters" if _DIRECTION.match(match[0]) else "hidden characters")
        return match[1] or ""

    seen = _UNSEEN.sub(keep, _WIDE_SPACE.sub(" ", _BREAK.sub("\n", text)))
    return seen, tuple(sorted(kinds))


def fold(text: str) -> str:
    """The text without differences of case, width or white space, for comparing."""
    return " ".join(casefolded(text).split())


def spell_out_tags(text: str) -> str:
    """The letters that a model would read in the text's tag characters."""
    return "".join(chr(ord(tag) - 0xE0000) for tag in regex.findall("[\U000e0020-\U000e007e]", text))
