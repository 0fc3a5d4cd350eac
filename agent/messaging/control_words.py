"""The few words with which the owner steers Morrow with no model."""

import re
from dataclasses import dataclass
from typing import Literal, cast

from agent.core.channel import IncomingMessage
from agent.messaging.decisions import read_decision
from agent.text.catalog import Reason, reason
from agent.text.strings import normalised

Word = Literal["pause", "resume", "status", "stop", "new", "approve", "reject", "allow", "edit", "allowed", "disallow"]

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
_LIST_ALLOWED = ("allowed addresses", "允许的地址", "允許的地址")
_CODE = r"[ :]*((?=[a-z]*\d)[a-z0-9]{6})"
_WITH_ARGUMENT: dict[Word, re.Pattern[str]] = {
    "allow": re.compile(rf"(?:always allow[ :]|始终允许|始終允許){_CODE}", re.A),
    "edit": re.compile(rf"(?:edit[ :]|修改|编辑|編輯){_CODE}", re.A),
    "disallow": re.compile(
        r"(?:stop allowing[ :]|不再允许|不再允許)[ :]*([^\s@<>]{1,64}@[^\s@<>]{1,255})(?: ?<mailto:\S+>)?"
    ),
}


@dataclass(frozen=True)
class Control:
    word: Word
    code: str = ""  # an approval's; with "disallow", an address

    def encode(self) -> str:
        """The form in which it is stored, as the title of its run."""
        return f"{self.word} {self.code}".strip()

    @property
    def words(self) -> Reason:
        """As the owner would type it."""
        return reason(f"messaging.control_{self.word}", code=self.code)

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
    if control := _about_approvals(message.own_words, words):
        return control if message.may_approve or control.word not in ("approve", "allow") else None
    # A signature may hold a logo, but a document under the subject "Status" is a report.
    documents = any(not attachment.content_type.startswith("image/") for attachment in message.attachments)
    if not (words or message.quoted or message.inline_quotes or documents):
        words = _plain(message.thread.subject)
    # "status?" asks for it; "approve ABC123?" decides nothing.
    word = _WORDS.get(words.rstrip("?!. "))
    return Control(word) if word else None


def _about_approvals(own_words: str, words: str) -> Control | None:
    """A yes or no that is less formal needs to know what is held, so `agent.messaging.held_replies` reads it."""
    if (decision := read_decision(own_words)) and decision.code and decision.has_verb:
        return Control("approve" if decision.is_yes else "reject", decision.code)
    for word, pattern in _WITH_ARGUMENT.items():
        if found := pattern.fullmatch(words):
            return Control(word, found[1] if word == "disallow" else found[1].upper())
    return Control("allowed") if words in _LIST_ALLOWED else None


def starts_thread(text: str) -> bool:
    return _CHAT_WORDS.get(_plain(text).removeprefix("/")) == "new"


def _plain(text: str) -> str:
    """Without the width, case, emphasis and end punctuation that keyboards and copying add."""
    text = re.sub("[*`\u200b-\u200d\u2060\ufeff]", "", normalised(text))
    return " ".join(text.lower().split()).rstrip(".!。,;~ ").strip("\"'“”「」")
