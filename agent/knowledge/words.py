"""Turn text into words to search by.

Chinese has no spaces, so it is indexed by single characters and by overlapping pairs. That needs no dictionary.
In Korean, Thai, Russian and other scripts a word is often only part of what stands between two spaces.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from agent.text.strings import casefolded

QUERY_LIMIT = 20_000  # Characters of a query that count: a long mail.

_HAN = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002fa1f"
_RUN = re.compile(f"([{_HAN}]+)|([^\\W_{_HAN}]+)")
_ENGLISH_STOPS = """
    a about after again all also am an and any are as at be because been before being but by can could d did do does
    doing don for from had has have having he hello her here hers hi him his how i if in into is it its just ll m me
    more most much my no nor not of off on once only or other our out over own please re regards s she should so some
    such t than thank thanks that the their them then there these they this those to too under until up us ve very was
    we were what when where which while who whom whose why will with would you your
"""
_STOP_WORDS = frozenset(_ENGLISH_STOPS.split())
# What almost any request or memory may hold, whatever it is about.
_ENGLISH_EVERYDAY = """
    owner owners user morrow task tasks job today tomorrow yesterday tonight now time times day days week weeks next
    last first new good best one two thing things way make makes get gets give go goes take takes put use uses need
    needs want wants like likes let know tell say says see look find check keep write send ask help remind list note
    every always never usually anything something yes ok okay http https www com
"""
_EVERYDAY_WORDS = frozenset(_ENGLISH_EVERYDAY.split())
_EVERYDAY_PHRASES = re.compile("主人|用户|任务|今天|明天|昨天|现在|时间|时候|需要|提醒|告诉|安排|看看|每天|事情|东西")
_STOP_PHRASES = re.compile(
    "什么时候|为什么|怎么样|是不是|有没有|什么|怎么|哪里|哪儿|哪个|哪些|多少|如何|我们|你们|他们|她们|这个|那个|这些|那些"
    "|一个|一下|一些|可以|应该|已经|因为|所以|但是|如果|然后|或者|请问|谢谢|你好|您好"
)
_STOP_CHARACTERS = "的了是在我你您他她它们这那哪谁几吗呢吧啊和与或也都就很还又不没有要会能把被给对从到去叫请帮个么"
_BETWEEN_STOPS = re.compile(f"[^{_STOP_CHARACTERS}]+")
_KOREAN_PARTICLE = re.compile(
    "(?<=[가-힣])(?:(?:에서|에게|한테|으로|부터|까지|처럼|보다|[에로와과])[는도의]?|이랑|입니다|이에요|예요|이다|[은는이가을를의도만랑])$"
)
_OTHER_SCRIPT = re.compile(f"(?![{_HAN}])[\u0370-\u1cff\uac00-\ud7a3]")


def is_chinese(word: str) -> bool:
    match = _RUN.match(word)
    return bool(match and match[1])


def index_terms(text: str) -> str:
    """The text as words with spaces between them."""
    words: list[str] = []
    for chinese, other in _RUN.findall(casefolded(text)):
        words += [other] if other else [*chinese, *map("".join, pairwise(chinese))]
    return " ".join(words)


def keywords(query: str) -> list[str]:
    """The words of a query that say what it is about, each once, in order."""
    words: list[str] = []
    for chinese, other in _RUN.findall(casefolded(query[:QUERY_LIMIT])):
        if chinese:
            words += _chinese_keywords(chinese)
        elif other not in _STOP_WORDS:
            words += [other, _without_particle(other)]
    return list(dict.fromkeys(words))


def topic_words(query: str) -> list[str]:
    """The keywords that are not everyday words."""
    words = keywords(_EVERYDAY_PHRASES.sub(" ", query[:QUERY_LIMIT]))
    return [word for word in words if word not in _EVERYDAY_WORDS]


def in_other_scripts(words: list[str]) -> list[str]:
    """Those that are neither in Latin letters nor Chinese."""
    return [word for word in words if _OTHER_SCRIPT.match(word)]


def longer_forms(words: list[str], terms: Iterable[str]) -> list[str]:
    """The terms that hold one of the words. A word of one letter must be the whole term, but for a Korean particle."""
    inside = re.compile("|".join(re.escape(word) for word in words if len(word) > 1) or "(?!)")
    short = {word for word in words if len(word) == 1}
    return [term for term in terms if inside.search(term) or (short and _without_particle(term) in short)]


def _without_particle(word: str) -> str:
    return _KOREAN_PARTICLE.sub("", word)


def _chinese_keywords(run: str) -> Iterator[str]:
    for part in _STOP_PHRASES.split(run):
        yield from (a + b for a, b in pairwise(part) if a not in _STOP_CHARACTERS or b not in _STOP_CHARACTERS)
        # A character counts alone only where it stands alone (我的猫), or 上海 would find 早上.
        yield from (word for word in _BETWEEN_STOPS.findall(part) if len(word) == 1)
