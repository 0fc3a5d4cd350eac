"""Gmail's search box."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from agent.sandbox.gmail import Gmail
from agent.sandbox.message import Mail
from agent.sandbox.wire import Refusal

MAX_TOKENS = 200
TOKEN = re.compile(r'-?[({]|[)}]|(?:"[^"]*"|[^\s(){}])+')
AGES = {"h": 3600, "d": 86400, "m": 30 * 86400, "y": 365 * 86400}
Test = Callable[[Mail], bool]


class Search:
    def __init__(self, gmail: Gmail, text: str) -> None:
        self._gmail = gmail
        self._tokens = TOKEN.findall(text)[::-1]
        if len(self._tokens) > MAX_TOKENS:
            raise Refusal(400, "The query is too long", "invalidArgument")
        self._hidden = (
            set() if re.search(r"(?<!-)\b(in|label):(anywhere|spam|trash)", text, re.I) else {"SPAM", "TRASH"}
        )
        self._floor = float("-inf")  # Nothing older can match, so the search stops there.
        self._tests = self._group(top=True)

    def run(self, spam_and_trash: bool) -> Iterator[Mail]:
        """Newest first."""
        mails = self._gmail.by_time
        for mail in reversed(mails[bisect_left(mails, self._floor, key=lambda mail: mail.at.timestamp()) :]):
            if (spam_and_trash or not mail.label_ids & self._hidden) and all(test(mail) for test in self._tests):
                yield mail

    def _group(self, top: bool = False) -> list[Test]:
        choices: list[list[tuple[str, Test]]] = []
        joined = False
        while self._tokens and (token := self._tokens.pop()) not in (")", "}"):
            if token not in ("OR", "AND"):
                if not joined:
                    choices.append([])
                choices[-1].append((token, self._term(token)))
            joined = token == "OR" and bool(choices)
        for (token, _), *others in choices:
            if top and not others and token.startswith("after:"):
                self._floor = max(self._floor, _moment(token.removeprefix("after:")))
        return [_joined(any, [test for _, test in choice]) if choice[1:] else choice[0][1] for choice in choices]

    def _term(self, token: str) -> Test:
        if token.startswith("-"):
            test = self._term(token[1:].lstrip("-"))
            return lambda mail: not test(mail)
        if token in ("(", "{"):
            return _joined(all if token == "(" else any, self._group())
        word = token.replace('"', "").lower()
        operator, _, value = word.partition(":")
        match operator if value else "":
            case "after" | "before":
                moment = _moment(value)
                return lambda mail: (mail.at.timestamp() >= moment) == (operator == "after")
            case "newer_than" | "older_than":
                moment = self._gmail.clock().timestamp() - int(value[:-1]) * AGES[value[-1]]
                return lambda mail: (mail.at.timestamp() >= moment) == (operator == "newer_than")
            case "from" | "to" | "cc" | "rfc822msgid":
                name = "message-id" if operator == "rfc822msgid" else operator
                value = self._gmail.account if value == "me" else value
                return lambda mail: value in mail.header(name).lower()
            case "subject":
                return lambda mail: value in mail.subject.lower()
            case "label" | "in" | "is":
                return self._labelled(value)
            case "category":
                return self._labelled(f"category_{value}")
        return lambda mail: word in _words(mail)

    def _labelled(self, name: str) -> Test:
        if name == "anywhere":
            return lambda mail: True
        if name == "read":
            return lambda mail: "UNREAD" not in mail.label_ids
        name = "draft" if name == "drafts" else _slug(name)
        ids = {id for id, known in self._gmail.label_names.items() if _slug(known) == name}
        return lambda mail: not ids.isdisjoint(mail.label_ids)


def _joined(combine: Callable[[Iterator[bool]], bool], tests: list[Test]) -> Test:
    return lambda mail: combine(test(mail) for test in tests)


def _slug(name: str) -> str:
    return re.sub("[ /]", "-", name.lower())


def _words(mail: Mail) -> str:
    """What a plain word is looked for in. `X-` headers are not searchable."""
    try:
        body = mail.text or mail.html
    except (LookupError, ValueError, RecursionError):
        body = ""
    return f"{mail.header('From')} {mail.header('To')} {mail.subject} {body}".lower()


def _moment(text: str) -> float:
    """Seconds since 1970, or a date, which Gmail reads as midnight in California."""
    if text.isdecimal():
        return float(text)
    try:
        year, month, day = map(int, re.split("[/-]", text))
        return datetime(year, month, day, tzinfo=ZoneInfo("America/Los_Angeles")).timestamp()
    except ValueError:
        raise Refusal(400, "Invalid date in the query", "invalidArgument") from None
