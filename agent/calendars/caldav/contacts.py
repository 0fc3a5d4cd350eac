"""The address books of one of the owner's accounts, over CardDAV."""

import re
from collections.abc import Iterator
from html import escape
from urllib.parse import urlsplit

import vobject

from agent.calendars.caldav.account import DavAccount
from agent.calendars.caldav.client import xml
from agent.calendars.caldav.discovery import ADDRESS_BOOK
from agent.core.people import Person, folded, search_words
from agent.core.settings.accounts import Account
from agent.core.settings.fields import ADDRESS

_FETCHED_AT_ONCE = 100  # a server may send each card's photo, although it was not asked for
_FIELDS = ("VERSION", "FN", "N", "NICKNAME", "EMAIL", "ORG")
_WANTED = re.compile(rf"^(?:[\w-]+\.)?(?:{'|'.join(_FIELDS)})[;:].*$", re.M | re.I)
_FOLD = re.compile(r"\r?\n[ \t]")


class Contacts:
    """Names are matched here, because servers differ in how they search, above all outside ASCII."""

    def __init__(self, account: Account) -> None:
        self._dav = DavAccount(account, account.carddav_url, ADDRESS_BOOK)
        self._cards: dict[tuple[str, str], str] = {}  # the lines that matter, by URL and etag

    def candidates(self, name: str) -> list[Person]:
        with self._dav.reading():
            self._cards = dict(card for book in self._dav.collections() for card in self._cards_in(book.url))
        # By letter, as a card may split a Chinese name over two fields. Parsing every card would take seconds.
        letters = set("".join(search_words(name)))
        return [person for card in self._cards.values() if letters <= set(folded(card)) and (person := _person(card))]

    def _cards_in(self, url: str) -> Iterator[tuple[tuple[str, str], str]]:
        client = self._dav.client
        members = client.properties(url, "d:resourcetype", "d:getetag", depth=1)
        listed = [(each.url, each.text("d:getetag")) for each in members if not each.find("d:resourcetype/*")]
        yield from ((key, self._cards[key]) for key in listed if key[1] and key in self._cards)
        new = [card_url for card_url, etag in listed if not etag or (card_url, etag) not in self._cards]
        fields = "".join(f'<a:prop name="{name}"/>' for name in _FIELDS)
        wanted = f"<d:prop><d:getetag/><a:address-data>{fields}</a:address-data></d:prop>"
        for first in range(0, len(new), _FETCHED_AT_ONCE):
            paths = (urlsplit(each).path for each in new[first : first + _FETCHED_AT_ONCE])
            body = xml("a:addressbook-multiget", wanted + "".join(f"<d:href>{escape(each)}</d:href>" for each in paths))
            for each in client.query("REPORT", url, body, depth=1):
                lines = _WANTED.findall(_FOLD.sub("", each.text("a:address-data")))
                yield (each.url, each.text("d:getetag")), "\n".join(line.strip() for line in lines)


def _person(lines: str) -> Person | None:
    try:
        fields = vobject.readOne(f"BEGIN:VCARD\n{lines}\nEND:VCARD\n", ignoreUnreadable=True).contents
    except (vobject.base.VObjectError, ValueError, LookupError):
        return None
    names = [" ".join(str(each.value).split()) for field in ("fn", "n", "nickname") for each in fields.get(field, ())]
    names = [name for name in names if name]
    addresses = (str(each.value).strip().lower().removeprefix("mailto:") for each in fields.get("email", ()))
    company = next((str(each.value[0]) for each in fields.get("org", ()) if each.value), "")
    valid = tuple(dict.fromkeys(filter(ADDRESS.fullmatch, addresses)))
    return Person(names[0] if names else company, valid, tuple(names[1:]), company)
