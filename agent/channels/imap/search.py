"""A search as people type it, run on an IMAP folder."""

import re
from collections.abc import Iterator
from datetime import date

from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from agent.channels.imap.folder import OpenFolder
from agent.channels.mail.parse import parse_headers, parse_mail
from agent.core.errors import InputError

MAX_TERMS = 20
SCANNED_LOCALLY = 100  # the newest mails, on a server that cannot search for text outside ASCII
SCANNED_BYTES = 256 * 2**10

_TERM = re.compile(r'(-?)(?:([A-Za-z0-9_]+)[:：](?=\S))?(?:["“]([^"”]*)["”]|(\S+))')
_PUNCTUATION = re.compile(r"[，、；。？！]|[,;.?!]+$")  # between typed words, and no part of them
_HEADERS = {"from": "FROM", "to": "TO", "cc": "CC", "subject": "SUBJECT"}
_DATES = {"after": "SINCE", "before": "BEFORE"}
_STATES = {"unread": "UNSEEN", "read": "SEEN"}
# Gmail's other operators. Taken for words, they would quietly match nothing.
_UNSUPPORTED = {"in", "is", "has", "label", "category", "filename", "newer_than", "older_than", "larger", "smaller"}
_HELP = 'Use words, "phrases", from:, to:, cc:, subject:, after:2027/01/31, before: and is:unread.'

Term = list[str | date]  # IMAP search criteria, such as ["NOT", "FROM", "ann"]


def parse_query(query: str) -> list[Term]:
    terms = [["NOT", *piece] if negated else piece for negated, term in _terms(query) for piece in _split(term)]
    if len(terms) > MAX_TERMS:
        raise InputError(f"A search can have at most {MAX_TERMS} terms.")
    return terms


def matching_uids(folder: OpenFolder, terms: list[Term]) -> list[int]:
    """Newest first."""
    ascii_terms = [term for term in terms if str(term[-1]).isascii()]
    try:
        return folder.search([word for term in terms for word in term])
    except IMAPClientError as error:
        if ascii_terms == terms or isinstance(error, IMAPClientAbortError):
            raise
    candidates = folder.search([word for term in ascii_terms for word in term])[:SCANNED_LOCALLY]
    other_terms = [term for term in terms if term not in ascii_terms]
    return [uid for uid in candidates if matches_locally(folder.content(uid, SCANNED_BYTES) or b"", other_terms)]


def _terms(query: str) -> Iterator[tuple[bool, Term]]:
    printable = "".join(character if character.isprintable() else " " for character in query)
    for minus, operator, phrase, word in _TERM.findall(printable):
        name, value = operator.lower(), phrase or word
        if name in _HEADERS:
            yield bool(minus), [_HEADERS[name], value]
        elif name == "rfc822msgid":
            yield bool(minus), ["HEADER", "Message-ID", value]
        elif name in _DATES:
            yield bool(minus), [_DATES[name], _date(value)]
        elif name == "is" and value.lower() in _STATES:
            yield bool(minus), [_STATES[value.lower()]]
        elif name in _UNSUPPORTED or word == "OR":
            raise InputError(f"This mailbox cannot search with {operator + ':' if operator else word}. {_HELP}")
        elif phrase:
            yield bool(minus), ["TEXT", f"{operator}:{value}" if operator else value]
        elif value and word != "AND":
            words = _PUNCTUATION.split(f"{operator}:{value}" if operator else value)
            yield from ((bool(minus), ["TEXT", each]) for each in words if each)


def _split(term: Term) -> list[Term]:
    """The library does not quote these characters, which are IMAP syntax. The text around them is searched for."""
    *criterion, value = term
    if not criterion or isinstance(value, date):
        return [term]
    return [[*criterion, piece] for piece in re.findall(r"[^(){}%*\]]+", value)]


def _date(text: str) -> date:
    try:
        year, month, day = map(int, re.split("[/-]", text))
        return date(year, month, day)
    except (ValueError, OverflowError):
        raise InputError(f"{text[:40]!r} is not a date such as 2027/01/31.") from None


def matches_locally(content: bytes, terms: list[Term]) -> bool:
    try:
        mail = parse_mail(content)
    except InputError:
        mail = parse_headers(content)
    fields = {"FROM": f"{mail.sender_name} {mail.sender}", "SUBJECT": mail.subject}
    everything = " ".join((*fields.values(), mail.text))
    return all(
        (str(term[-1]).casefold() in fields.get(str(term[-2]), everything).casefold()) != (term[0] == "NOT")
        for term in terms
    )
