"""People whom the owner knows, and whether a name means one of them."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from agent.text.strings import casefolded

_WORD = re.compile(r"[^\W_]+")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "dr", "prof"})
_CHINESE_TITLES = re.compile(r"^[小老](?=.$)|(?<=.)(?:老师|先生|女士|小姐|经理|医生|教授|律师|总|姐|哥)$")

Match = Literal["exact", "near"]


@dataclass(frozen=True)
class Person:
    name: str
    addresses: tuple[str, ...]
    other_names: tuple[str, ...] = ()
    company: str = ""


def folded(text: str) -> str:
    """Without case or accents."""
    letters = unicodedata.normalize("NFD", casefolded(text))
    return unicodedata.normalize("NFC", "".join(each for each in letters if not "\u0300" <= each <= "\u036f"))


def search_words(name: str, fold: Callable[[str], str] = folded) -> list[str]:
    """What any match holds: the name's words, less titles such as Dr and 老师."""
    return [_CHINESE_TITLES.sub("", word) for word in _words(name, fold)]


def match(name: str, person: Person) -> Match | None:
    """Exact when each word is a whole word of the person's name. A beginning, or a name less its title, is near."""
    names = [_WORD.findall(folded(each)) for each in (person.name, *person.other_names)]
    own = {word for words in names for word in words}
    own.update(word for address in person.addresses for word in _WORD.findall(address.partition("@")[0]))
    # Chinese names are stored with or without a space, and in either order.
    joined = ["".join(order) for words in names for order in (words, reversed(words))]

    def is_whole(word: str) -> bool:
        return any(word in each for each in joined) if _UNSPACED.search(word) else word in own

    if not (words := _words(name)):
        return None
    if folded(name.strip()) in person.addresses or all(map(is_whole, words)):
        return "exact"
    near = all(is_whole(word) or any(each.startswith(word) for each in own) for word in search_words(name))
    return "near" if near else None


def _words(name: str, fold: Callable[[str], str] = folded) -> list[str]:
    return [word for word in _WORD.findall(fold(name)) if word not in _TITLES]
