"""Numbers as they are written in English and Chinese."""

import re

ONE_TO_TWELVE = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_TEENS = "thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
EN_NUMBER = rf"(?:(?:{_TENS})(?:[ -](?:{ONE_TO_TWELVE}))?|{_TEENS}|{ONE_TO_TWELVE})"
ZH_NUMBER = r"(?:\d{1,4}|[零一二三四五六七八九十两]{1,3})"

_DIGITS = dict(zip("零一二三四五六七八九两", (*range(10), 2), strict=True))
_WORDS = {word: number for number, word in enumerate(f"{ONE_TO_TWELVE}|{_TEENS}".split("|"), 1)}
_WORDS |= {word: 10 * number for number, word in enumerate(_TENS.split("|"), 2)}


def read_number(written: str) -> float:
    """Read "3", "forty-five" or "二十三"."""
    if written[0].isdecimal():
        return float(written)
    if written.isascii():
        return sum(_WORDS[word] for word in re.split("[ -]", written))
    tens, ten, units = written.rpartition("十")
    return (10 * _DIGITS.get(tens, 1) if ten else 0) + _DIGITS.get(units[-1:], 0)
