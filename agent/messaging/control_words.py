"""The few words with which the owner steers Morrow with no model."""

import re
from dataclasses import dataclass
from typing import Literal, cast

from agent.core.channel import IncomingMessage
from agent.text.strings import normalised

Word = Literal["pause", "resume", "status", "stop", "new", "approve", "reject"]

_WORDS: dict[str, Word] = {
    "pause": "pause",
    "resume": "resume",
    "status": "status",
    "暂停": "pause",
    "暫停": "pause",
    "恢复": "resume",
    "恢復": "resume",
    "状态": "status",
    "狀態": "status",
}
# In a mail these would be a newsletter's footer or a subject.
_CHAT_WORDS: dict[str, Word] = {
    **dict.fromkeys(("stop", "停止", "停", "停下"), "stop"),
    **dict.fromkeys(("new", "新对话", "新對話"), "new"),
}
# Every code holds a digit, so that no word is taken for one.
_DECISION = re.compile(
    r"(?:(?P<yes>approve[ :]|批准)|reject[ :]|拒绝|拒絕)[ :]*(?P<code>(?=[a-z]*\d)[a-z0-9]{6})", re.A
)


@dataclass(frozen=True)
class Control:
    word: Word
    code: str = ""

    def encode(self) -> str:
        """The form in which it is stored, as the title of its run."""
        return f"{self.word} {self.code}".strip()

    @classmethod
    def decode(cls, stored: str) -> "Control":
        word, _, code = stored.partition(" ")
        return cls(cast(Word, word), code)


def read_control(message: IncomingMessage) -> Control | None:
    if message.forwarded:
        return None
    words = _plain(message.own_words)
    if message.thread.is_chat and not message.attachments and words.removeprefix("/") in _CHAT_WORDS:
        return Control(_CHAT_WORDS[words.removeprefix("/")])
    if decision := _DECISION.fullmatch(words):
        if decision["yes"] and not message.may_approve:
            return None
        return Control("approve" if decision["yes"] else "reject", decision["code"].upper())
    # A signature may hold a logo, but a document under the subject "Status" is a report.
    documents = any(not attachment.content_type.startswith("image/") for attachment in message.attachments)
    if not (words or message.quoted or message.inline_quotes or documents):
        words = _plain(message.thread.subject)
    # "status?" asks for it; "approve ABC123?" decides nothing.
    word = _WORDS.get(words.rstrip("?!. "))
    return Control(word) if word else None


def codes_named(message: IncomingMessage) -> set[str]:
    """Whatever in the sender's own words might be an approval's code."""
    return set(re.findall(r"\b[A-Z]\d[A-Z\d]{4}\b", _plain(message.own_words).upper(), re.A))


def starts_thread(text: str) -> bool:
    return _CHAT_WORDS.get(_plain(text).removeprefix("/")) == "new"


def _plain(text: str) -> str:
    """Without the width, case, emphasis and end punctuation that keyboards and copying add."""
    text = re.sub("[*`\u200b-\u200d\u2060\ufeff]", "", normalised(text))
    return " ".join(text.lower().split()).rstrip(".!。,;~ ").strip("\"'“”「」")
