"""Give a World's owner a calendar and contacts of their own, and play their phone on them."""

import re
import uuid
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import icalendar
import requests

from tests.support.radicale import PASSWORD, CalDavClient

OWNER = "owner@example.com"
SHANGHAI = ZoneInfo("Asia/Shanghai")
_GOOGLE_ANSWERS = {"NEEDS-ACTION": "needsAction"}


class Entry(NamedTuple):
    """Times are the owner's, as "06 14:00" in January 2027, or "06" for a whole day."""

    title: str
    start: str
    end: str
    guests: tuple[str, ...] = ()


def jan(day, hour=0, minute=0):
    return datetime(2027, 1, day, hour, minute, tzinfo=SHANGHAI)


def handles(listing):
    return re.findall(r"appointment (\d{8}-\w{8})", listing)


def _short(moment):
    return f"{moment.astimezone(SHANGHAI):%d %H:%M}" if isinstance(moment, datetime) else f"{moment:%d}"


class OwnGoogleCalendar:
    def __init__(self, world, role="writer"):
        self._calendar = world.calendar
        self.delete = world.calendar.delete
        world.calendar.create(OWNER, zone=SHANGHAI.key, role=role)
        world.configure(google={"read_calendars": [OWNER]})

    def add(self, title, start, minutes=60, *, all_day=False, free=False, organizer=None, guests=None, **more):
        """`guests` maps an address to its answer, as iCalendar spells it. `more`: location, description, rrule."""
        if guests:
            answers = {address: _GOOGLE_ANSWERS.get(answer, answer.lower()) for address, answer in guests.items()}
            more["attendees"] = [{"email": address, "responseStatus": answer} for address, answer in answers.items()]
        more |= {"transparency": "transparent"} if free else {}
        more |= {"creator": organizer, "organizer": organizer, "recurrence": more.pop("rrule", None)}
        return self._calendar.add(title, start, minutes=minutes, all_day=all_day, calendar_id=OWNER, **more)["id"]

    def edit(self, uid, summary=None, **changes):
        self._calendar.edit(uid, summary, **changes)

    def answer(self, uid, address):
        self._calendar.edit(uid, attendees=[{"email": address, "responseStatus": "accepted"}])

    def ids(self):
        return [event["id"] for event in self._calendar.events(OWNER)]

    def entries(self):
        def edge(when):
            return _short(
                date.fromisoformat(when["date"]) if "date" in when else datetime.fromisoformat(when["dateTime"])
            )

        return [
            Entry(e["summary"], edge(e["start"]), edge(e["end"]), tuple(g["email"] for g in e.get("attendees", ())))
            for e in self._calendar.events(OWNER)
        ]


class OwnCalDavCalendar:
    def __init__(self, world, client):
        self.client, self.edit, self.delete = client, client.edit, client.delete
        login = {"username": client.auth[0], "password": client.auth[1]}
        home = world.sections.get("accounts", {}).get("home", {})
        world.configure(
            accounts={"home": home | login | {"address": home.get("address", OWNER), "caldav_url": client.url}}
        )

    def add(self, title, start, minutes=60, *, all_day=False, free=False, organizer=None, guests=None, **more):
        if guests:
            more["organizer"] = f"mailto:{organizer or OWNER}"
            more["attendee"] = [_guest(address, answer) for address, answer in guests.items()]
        more |= {"transp": "TRANSPARENT"} if free else {}
        if all_day:
            start, minutes = start.date(), max(minutes, 1440)
        return self.client.add(title, start, minutes=minutes, **more)

    def answer(self, uid, address):
        self.client.edit(uid, attendee=_guest(address, "ACCEPTED"))

    def ids(self):
        return [str(event["uid"]).removesuffix("@morrow.invalid") for event in self.client.events()]

    def entries(self):
        def guests(event):
            return tuple(each.email for each in event.attendees if each.email != OWNER)

        found = (Entry(str(e["summary"]), _short(e.start), _short(e.end), guests(e)) for e in self.client.events())
        return sorted(found, key=lambda entry: entry.start)


def _guest(address, answer):
    return icalendar.vCalAddress(f"mailto:{address}", params={"PARTSTAT": answer})


class DavUser:
    """A new account on a running Radicale."""

    def __init__(self, radicale):
        self.name = f"user-{uuid.uuid4().hex[:8]}"
        with (radicale.folder / "users").open("a") as users:
            users.write(f"{self.name}:{PASSWORD}\n")
        self.server, self.login = radicale.url, {"username": self.name, "password": PASSWORD}

    def calendar(self, title, component="VEVENT"):
        kinds = f'<c:supported-calendar-component-set><c:comp name="{component}"/></c:supported-calendar-component-set>'
        return self._collection(title, "<c:calendar/>", kinds)

    def address_book(self, *cards):
        """Each card is its lines, without BEGIN, VERSION, UID and END."""
        book = self._collection("Contacts", "<a:addressbook/>")
        for card in cards:
            uid = uuid.uuid4().hex
            text = "\r\n".join(["BEGIN:VCARD", "VERSION:3.0", f"UID:{uid}", *card.splitlines(), "END:VCARD", ""])
            requests.put(f"{book.url}{uid}.vcf", text.encode(), auth=book.auth, timeout=30).raise_for_status()
        return book

    def _collection(self, title, kind, more=""):
        client = CalDavClient(f"{self.server}/{self.name}/{uuid.uuid4().hex}/", self.name, PASSWORD)
        spaces = 'xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav" xmlns:a="urn:ietf:params:xml:ns:carddav"'
        properties = f"<resourcetype><collection/>{kind}</resourcetype><displayname>{title}</displayname>{more}"
        client.request("MKCOL", "", f"<mkcol {spaces}><set><prop>{properties}</prop></set></mkcol>".encode())
        return client
