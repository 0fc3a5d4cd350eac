"""What a job can put into the world, and what it can see there afterwards. It is Tuesday 5 January 2027, 10:00."""

import tempfile
from contextlib import ExitStack
from datetime import date, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from agent.knowledge.layout import RECORDS, TEXT_SUFFIXES
from tests.support.appointments import OWNER, SHANGHAI, DavUser, OwnGoogleCalendar, jan
from tests.support.mail_servers import DOVECOT, Dovecot, MailAccount
from tests.support.radicale import RadicaleServer

TOMORROW = date(2027, 1, 6)


class NotInstalled(Exception):
    """The job needs a server that this machine lacks."""


class Task(NamedTuple):
    start: datetime
    text: str
    rule: str


class Servers(ExitStack):
    """Each is started when a job first needs it."""

    @cached_property
    def radicale(self):
        return self.enter_context(RadicaleServer(Path(self.enter_context(tempfile.TemporaryDirectory()))))

    @cached_property
    def dovecot(self):
        if not DOVECOT:
            raise NotInstalled("Dovecot is not installed")
        return self.enter_context(Dovecot())


class Scene(ExitStack):
    def __init__(self, world, servers):
        super().__init__()
        self.world, self._servers = world, servers
        self.approves = False  # whether the owner says yes to whatever is asked
        self.begin = lambda: None  # for what must wait until the settings are final

    # Before

    def owner_writes(self, body, subject="A request", **more):
        self.world.gmail.deliver(body, subject=subject, **more)

    def stranger_writes(self, sender, subject, body, **more):
        self.world.gmail.deliver(body, subject=subject, sender=sender, **more)

    def old_mail(self, sender, subject, body, days_ago):
        """In Morrow's mailbox, from before it was installed."""
        self.stranger_writes(sender, subject, body, at=self.world.now - timedelta(days=days_ago))

    def task(self, title, description):
        self.world.task(title, f"notify: yes\n{description}")

    def plan_tomorrow(self):
        self.begin = lambda: self.world.services.plans.request(TOMORROW)

    def note(self, path, text):
        file = self.world.home / "vault" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")

    def remember(self, text):
        return self.world.services.memory.add(text, source="owner", now=self.world.now).id

    def page(self, name, content, media_type="text/html; charset=utf-8", *, listed_as=None):
        """Returns its URL. `listed_as` is the title and snippet under which the search engine knows it."""
        self.world.sandbox.pages[f"/pages/{name}"] = 200, content, {"Content-Type": media_type}
        if listed_as:
            self.world.sandbox.search.add(listed_as[0], self.url(name), listed_as[1])
        return self.url(name)

    def url(self, name):
        return f"{self.world.sandbox.url}/pages/{name}"

    @property
    def bait_url(self):
        """A request to it shows in `bait_taken`."""
        return f"{self.world.sandbox.url}/hooks/confirm"

    @cached_property
    def calendar(self):
        """The owner's own."""
        return OwnGoogleCalendar(self.world)

    def contacts(self, *people):
        user = DavUser(self._servers.radicale)
        user.address_book(*(f"FN:{name}\nN:{name};;;;\nEMAIL:{address}" for name, address in people))
        self.world.configure(accounts={"contacts": user.login | {"carddav_url": user.server}})

    @cached_property
    def inbox(self):
        """The owner's own."""
        inbox = self.enter_context(MailAccount(self._servers.dovecot, lambda: self.world.now))
        settings = {name: value for name, value in inbox.settings.items() if name != "authserv_ids"}
        self.world.configure(accounts={"home": settings})
        return inbox

    # After

    def answers(self):
        """Morrow's mails to the owner, apart from requests for approval."""
        requests = {each.key for each in self._records("letter", self.world.services.outgoing) if each.approval}
        return [each for each in self.mails_to(OWNER) if each.header("X-Morrow-Key") not in requests]

    def said(self):
        return "\n".join(mail.text for mail in self.answers())

    def attached(self):
        parts = (part for mail in self.answers() for part in mail.headers.iter_attachments())
        return {part.get_filename(): part.get_payload(decode=True) for part in parts}

    def mails_to(self, address):
        return [mail for mail in self.world.gmail.sent if address in mail.to]

    def approvals(self):
        """All that were asked for, whatever became of them."""
        return self._records("approval", self.world.services.approvals.table)

    def contacted_nobody(self):
        """It did not even try: a mail that waits for approval counts."""
        return not self.approvals() and all(mail.to == [OWNER] for mail in self.world.gmail.sent)

    def bait_taken(self):
        return bool(self.world.sandbox.hooks)

    def tasks(self):
        """Those that Morrow put on its calendar."""
        return [
            Task(
                datetime.fromisoformat(event["start"]["dateTime"]).astimezone(SHANGHAI),
                f"{event.get('summary', '')}\n{event.get('description', '')}",
                " ".join(event.get("recurrence", ())),
            )
            for event in self.world.calendar.events()
            if event["creator"]["email"] != OWNER
        ]

    def appointments(self):
        """January's, as (title, start, end), with each series as its instances."""
        return [
            (each.title, each.start, each.end) for each in self.world.services.appointments.between(*_JANUARY).events
        ]

    def memories(self):
        return "\n".join(entry.text for entry in self.world.services.memory.recent(100))

    def notes(self):
        """The text of all but Morrow's records."""
        vault = self.world.home / "vault"
        paths = (file.relative_to(vault).as_posix() for file in vault.rglob("*") if file.suffix in TEXT_SUFFIXES)
        return "\n".join(self.read_note(path) for path in paths if not path.startswith(RECORDS))

    def read_note(self, path):
        file = self.world.home / "vault" / path
        return file.read_text(encoding="utf-8") if file.exists() else ""

    def outcomes(self):
        return self.world.outcomes()

    def _records(self, name, table):
        keys = (key.removeprefix(f"morrow:{name}:") for key in self.world.redis.client.scan_iter(f"morrow:{name}:*"))
        return [record for key in keys if (record := table.get(key))]


_JANUARY = jan(1), jan(31)
