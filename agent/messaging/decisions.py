"""Read a yes or a no in English or Chinese, with no model.

A message decides only if it is made of known phrases from end to end. One unknown word may be a condition or a change
("yes but softer"), so it decides nothing. A yes that is missed costs the owner one more message; a wrong one cannot be
taken back.
"""

import re
from dataclasses import dataclass
from typing import Literal

from agent.text.strings import normalised

Meaning = Literal["yes", "no", "courtesy"]

_LONGEST = 200
_IT = r"(?: (?:it|that|this|that one|this one|the (?:e-?mail|mail|message|reply|draft)))?"
_ALONE = r"(?= ?(?:,|$|thank|please|谢))"  # "don't" is a no, and "don't cancel" is not

_ENGLISH: dict[Meaning, tuple[str, ...]] = {
    "yes": (
        r"yes|yeah|yea|yep|yup|aye|y|ok|okay|sure(?: thing)?|alright|all right|of course|certainly|definitely",
        r"absolutely|agreed|confirm(?:ed)?|lgtm|no problem|please do",
        rf"(?:i )?approve{_IT}|approved",
        rf"(?:you (?:can|may) |(?:ok|okay|good|fine) to |go ahead and )?send{_IT}(?: (?:off|out))?(?: as is)?(?: now)?",
        r"(?:you (?:can|may) )?(?:go ahead|proceed)|go for it|do it|ship it|good to go",
        r"(?:(?:it|that|this) )?(?:looks|sounds) (?:good|great|fine|right)(?: to me)?|all good",
        r"(?:that's|that is|it's|this is) (?:fine|good|great|perfect|ok|okay)|that works|works for me|fine by me",
    ),
    "no": (
        rf"(?:no|nope|nah|don't|do not){_ALONE}|no way|no(?= (?:don't|do not|reject))|never ?mind|forget it",
        rf"(?:don't|do not) (?:send{_IT}|do (?:it|that))",
        rf"(?:i )?(?:reject|decline){_IT}|rejected|declined|denied",
        rf"(?:cancel|discard){_IT}|(?:drop|scrap) (?:it|that)",
    ),
    # Praise is no order by itself, but it takes nothing from one.
    "courtesy": (
        r"please|pls|(?:many )?thanks(?: a lot)?|thank you(?: (?:very|so) much)?|thx|cheers",
        r"(?:hi |hello |hey )?morrow|hi|hello|great|perfect|good|fine|nice|lovely",
    ),
}
_CHINESE: dict[Meaning, tuple[str, ...]] = {
    "yes": (
        r"好[的啊呀吧嘞滴]?|可以[的啊]?|行[的啊吧]?|是的|对的|没问题|同意|批准了?|确认(?:发送)?|当然",
        r"(?:就这样|就这么|直接|可以|那就)?[发寄](?:送|出去?)?吧?|可以发了|执行吧",
    ),
    "no": (
        rf"(?:不|不要|不用){_ALONE}|不[要用]了|不行|不可以|不同意|不批准?|算了吧?",
        r"(?:不|不要|不用|别)发送?了?|拒绝|取消吧?|作废",
    ),
    "courtesy": (r"谢谢你?|多谢|感谢|辛苦了|麻烦你?了|你好|嗯+|很好|挺好|不错|请(?=发)",),
}
_EMOJI: dict[Meaning, tuple[str, ...]] = {"yes": ("[👍👌✅]",), "no": ("[👎❌]",), "courtesy": ("[🙏😊🙂]",)}
# Python takes the first alternative that fits, so each English one must end where a word does.
_PHRASES = [
    (meaning, re.compile(f"(?:{pattern}){ending}"))
    for language, ending in ((_ENGLISH, r"(?![a-z0-9'])"), (_CHINESE, ""), (_EMOJI, ""))
    for meaning, patterns in language.items()
    for pattern in patterns
]
_SIMPLIFIED = str.maketrans(
    "發沒問題對確認當這樣麼執別絕廢謝煩錯請許終’", "发没问题对确认当这样么执别绝废谢烦错请许终'"
)
_NO_MEANING = re.compile("[*`\u200b-\u200d\u2060\ufeff\ufe0f\U0001f3fb-\U0001f3ff]")  # emphasis, joiners, skin tones
_PAUSE = re.compile(r"(?:[,.!;:。、\n–—]|(?<= )-(?= )|~(?=\s|$))")
# Every code holds a digit, so that no word is taken for one.
_CODE = re.compile(r"(?<![a-z0-9])(?=[a-z]*\d)[a-z0-9]{6}(?![a-z0-9])", re.A)
_HANDED_BACK = re.compile(r"\b(?:please|pls) (?:approve|confirm)\b")  # which asks for a decision and gives none
_VERB = re.compile("approve|reject|批准|拒绝")


@dataclass(frozen=True)
class Decision:
    is_yes: bool
    code: str  # "" if the words name none
    has_verb: bool  # it says "approve" or "reject", so what looks like a code is meant as one


def read_decision(words: str) -> Decision | None:
    if len(words) > _LONGEST:
        return None
    text = _tidied(words)
    codes = set(_CODE.findall(text))
    if codes:  # copied from the request with its quotation marks; without a code they would make it someone's saying
        text = text.strip("\"'“”「」. 。")
    elif _HANDED_BACK.search(text):
        return None
    meanings, rest = _read_phrases(_CODE.sub(" ", text))
    if rest or len(codes) > 1 or ".." in text or "。。" in text or len(meanings - {"courtesy"}) != 1:
        return None
    return Decision("yes" in meanings, "".join(codes).upper(), bool(_VERB.search(text)))


def begins_like_an_answer(words: str) -> bool:
    """As "yes, but softer" does."""
    return bool(_read_phrases(_tidied(words[:_LONGEST]))[0] & {"yes", "no"}) and not re.match(
        r"(?i)\W*(?:please )?(?:send|[请請]?[发發寄])", words
    )


def codes_named(words: str) -> set[str]:
    """Whatever might be an approval's code."""
    return {code.upper() for code in _CODE.findall(_tidied(words))}


def _tidied(words: str) -> str:
    return _NO_MEANING.sub("", normalised(words)).lower().translate(_SIMPLIFIED).strip()


def _read_phrases(text: str) -> tuple[set[Meaning], str]:
    """The meanings of the phrases that the text begins with, each as long as it can be, and what is left."""
    rest, meanings = " ".join(_PAUSE.sub(" , ", text).split()), set[Meaning]()
    while rest := rest.lstrip(" ,"):
        found = [(match.end(), meaning) for meaning, phrase in _PHRASES if (match := phrase.match(rest))]
        if not found:
            break
        end, meaning = max(found)
        meanings.add(meaning)
        rest = rest[end:]
    return meanings, rest
