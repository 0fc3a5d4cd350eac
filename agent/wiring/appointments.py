"""The owner's own calendars and contacts."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from agent.core.people import Person, folded, search_words
from agent.core.settings import ADDRESS
from agent.core.settings.accounts import AccountPart
from agent.wiring.inboxes import InboxParts

if TYPE_CHECKING:
    from agent.agenda.appointments import Appointments
    from agent.calendars.caldav.appointments import CalDavAppointments
    from agent.calendars.caldav.contacts import Contacts
    from agent.calendars.google.appointments import GoogleAppointments
    from agent.calendars.ical.appointments import Viewer
    from agent.calendars.ical.feed import Feed
    from agent.calendars.ical.feed_download import FeedDownload


class AppointmentParts(InboxParts):
    @cached_property
    def appointments(self) -> Appointments:
        from agent.agenda.appointments import Appointments, Source

        sources = {name: Source(self.other_calendar(name)) for name in self.settings.google.read_calendars}
        for name, account in self.settings.accounts.items():
            using = partial(self.account_vitals.using, name)
            if account.caldav_url:
                sources[name] = Source(self.caldav_appointments(name), partial(using, "caldav"))
            if account.ics_url:
                sources[f"{name} feed" if name in sources else name] = Source(self.feed(name), partial(using, "ics"))
        return Appointments(sources, self.clock)

    @property
    def may_write_appointments(self) -> bool:
        """Whether a calendar is of a kind that can be written to. Its server has the last word."""
        accounts = self.settings.accounts.values()
        return bool(self.settings.google.read_calendars) or any(account.caldav_url for account in accounts)

    @cached_property
    def directories(self) -> list[Callable[[str], list[Person]]]:
        """Contacts first, since their names are the owner's own choice."""
        accounts = self.settings.accounts.items()
        return [
            *(partial(self._look_up, name, self.contacts(name)) for name, each in accounts if each.carddav_url),
            *(partial(self._written_to, name) for name, each in accounts if each.imap_url),
        ]

    def other_calendar(self, name: str) -> GoogleAppointments:
        from agent.calendars.google.appointments import GoogleAppointments

        return GoogleAppointments(self.google, self.settings, name)

    def caldav_appointments(self, name: str) -> CalDavAppointments:
        from agent.calendars.caldav.appointments import CalDavAppointments

        settings, account = self.settings, self.settings.accounts[name]
        organizer = account.own_address or next(iter(settings.owner.emails), "")
        return CalDavAppointments(account, self._viewer(), settings.home, self._work_url, organizer)

    def feed(self, name: str) -> Feed:
        from agent.calendars.ical.feed import Feed

        return Feed(self._feed_download(name), self._viewer())

    def contacts(self, name: str) -> Contacts:
        from agent.calendars.caldav.contacts import Contacts

        return Contacts(self.settings.accounts[name])

    def try_account(self, name: str, part: AccountPart) -> None:
        if part == "ics":
            self._feed_download(name).text()
        else:
            super().try_account(name, part)

    def _probes_by_part(self) -> dict[AccountPart, Callable[[str], object]]:
        """These run in the pipeline, so they load no iCalendar or vCard parser."""
        return {
            **super()._probes_by_part(),
            "caldav": self._probe_caldav,
            "carddav": self._probe_carddav,
            "ics": self._probe_feed,
        }

    def _probe_caldav(self, name: str) -> None:
        from agent.calendars.caldav.account import DavAccount, appointment_calendars
        from agent.calendars.caldav.discovery import CALENDAR

        account = self.settings.accounts[name]
        appointment_calendars(DavAccount(account, account.caldav_url, CALENDAR), self._work_url)

    def _probe_carddav(self, name: str) -> None:
        from agent.calendars.caldav.account import DavAccount
        from agent.calendars.caldav.discovery import ADDRESS_BOOK

        account = self.settings.accounts[name]
        DavAccount(account, account.carddav_url, ADDRESS_BOOK).collections()

    def _probe_feed(self, name: str) -> None:
        download = self._feed_download(name)
        if self.account_vitals.is_up(name, "ics"):
            download.check_address()
        else:
            download.text()

    def _feed_download(self, name: str) -> FeedDownload:
        from agent.calendars.caldav.account import client_for
        from agent.calendars.ical.feed_download import SERVICE, FeedDownload

        account = self.settings.accounts[name]
        hosts = {urlsplit(getattr(account, f"{part}_url")).hostname for part in account.parts if part != "ics"}
        # A mailbox's password is not for whoever hosts a feed.
        is_its_login = account.password and (not hosts or urlsplit(account.ics_url).hostname in hosts)
        return FeedDownload(
            account.ics_url, partial(client_for(account, SERVICE).send, "GET") if is_its_login else None
        )

    @property
    def _work_url(self) -> str:
        return self.settings.caldav.url if self.settings.caldav else ""

    def _look_up(self, account: str, contacts: Contacts, name: str) -> list[Person]:
        with self.account_vitals.using(account, "carddav"):
            return contacts.candidates(name)

    def _written_to(self, account: str, name: str) -> list[Person]:
        spellings = dict.fromkeys(" ".join(search_words(name, fold=fold)) for fold in (str.lower, folded))
        found = [each for words in spellings for each in self.inboxes[account].recipients_named(words)]
        return [Person(name, (address,)) for name, address in found if ADDRESS.fullmatch(address)]

    def _viewer(self) -> Viewer:
        from agent.calendars.ical.appointments import Viewer
        from agent.core.appointments import own_addresses

        return Viewer(own_addresses(self.settings), self.settings.home_zone, self.clock)
