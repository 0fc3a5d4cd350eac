"""The calendar and the mailbox that a story is told on: Google's sandbox, open servers, or the built-in calendar."""

import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.support.appointments import OwnCalDavCalendar, OwnGoogleCalendar
from tests.support.calendars import on_calendar
from tests.support.chat_apps import OnMatrix, OnTelegram
from tests.support.inboxes import own_inbox
from tests.support.mail_servers import Dovecot, MailAccount
from tests.support.radicale import RadicaleServer
from tests.support.synapse import Synapse

BUILT_IN = SimpleNamespace(radicale=None)  # with the sandbox's Gmail


@contextmanager
def start_open_servers():
    with tempfile.TemporaryDirectory() as folder, RadicaleServer(Path(folder)) as radicale, Dovecot() as dovecot:
        yield SimpleNamespace(radicale=radicale, dovecot=dovecot)


def matrix_servers(synapse):
    return SimpleNamespace(radicale=None, synapse=synapse)  # with the sandbox's Google


@contextmanager
def start_matrix():
    with tempfile.TemporaryDirectory() as folder, Synapse(folder) as synapse:
        yield matrix_servers(synapse)


@contextmanager
def attach(world, wire, open_servers):
    synapse = getattr(open_servers, "synapse", None)
    with _calendar_and_mailbox(world, wire, None if synapse else open_servers) as servers, ExitStack() as cleanup:
        servers.cleanup, servers.wire = cleanup, wire
        servers.chat_app = lambda: OnMatrix(world, synapse) if synapse else OnTelegram(world)
        servers.struck_at = lambda: wire.steps[wire.at].what if wire.struck else ""
        yield servers


@contextmanager
def _calendar_and_mailbox(world, wire, open_servers):
    if open_servers is None:
        yield OnGoogle(world)
        return
    if open_servers is BUILT_IN:
        with on_calendar(world, "builtin"):
            yield OnBuiltIn(world)
        return
    with MailAccount(open_servers.dovecot, lambda: world.now) as mail:
        world.configure(mailbox=mail.settings)
        with on_calendar(world, "caldav", open_servers.radicale):
            yield OnOpenServers(world, mail, wire, open_servers.radicale)


class OnGoogle:
    def __init__(self, world):
        self.mail, self.task, self._calendar = world.gmail, world.task, world.calendar

    def owners_calendar(self, world):
        return OwnGoogleCalendar(world)

    def subjects_sent(self):
        return [mail.subject for mail in self.mail.sent]

    def events(self):
        return [(event["summary"], event.get("location", "")) for event in self._calendar.events()]

    def labels(self, message):
        return self.mail.labels(message) - {"INBOX"}


class ByPhone:
    """The owner's side of a calendar, through a CalDAV client."""

    def task(self, title, description=""):
        self._world.phone.add(title, self._world.now + self._world.settings.tick, description)

    def events(self):
        return [(str(event["summary"]), str(event.get("location", ""))) for event in self._world.phone.events()]


class OnBuiltIn(ByPhone, OnGoogle):
    def __init__(self, world):
        self.mail, self._world = world.gmail, world


class OnOpenServers(ByPhone):
    def __init__(self, world, mail, wire, radicale):
        self.mail, self._world, self._wire, self._radicale = mail, world, wire, radicale

    def owners_calendar(self, world):
        return OwnCalDavCalendar(world, self._radicale.new_calendar())

    def owners_inbox(self, world):
        return self.cleanup.enter_context(own_inbox(world, self.mail.dovecot))

    def subjects_sent(self):
        """SMTP cannot say whether a mail went. One in doubt counts as sent if the owner was told so."""
        in_doubt = self._reported_in_doubt()
        self._wire.left_a_doubt |= bool(in_doubt)
        sent = [mail for mail in self.mail.sent if not (in_doubt and "may not have been sent" in mail.text)]
        certain = [mail for mail in sent if mail.header("X-Morrow-Key") not in in_doubt]
        keys = Counter(mail.header("X-Morrow-Key") for mail in sent)
        doubted = [subject for key, subject in in_doubt.items() for _ in range(max(keys[key], 1))]
        return [mail.subject for mail in certain] + doubted + self._filing_faults(certain)

    def _reported_in_doubt(self):
        """Allowed only when the fault hit the data, or the record that is written on either side of it."""
        world, what = self._world, self._wire.steps[self._wire.at].what if self._wire.struck else ""
        if what != "SMTP data" and "smtp:" not in what:
            return {}
        keys = (name.removeprefix("morrow:letter:") for name in world.redis.client.scan_iter("morrow:letter:*"))
        messages = [world.services.outgoing.get(key) for key in keys]
        told = world.services.notices.alerts.get
        in_doubt = [each for each in messages if each.state == "unknown" and told(f"unsent:{each.key}")]
        return {
            each.key: f"Re: {each.thread.subject.removeprefix('Re: ')}" if each.thread else each.subject
            for each in in_doubt
        }

    def _filing_faults(self, sent):
        """A copy that could not be filed waits for the hourly tidying, which is brought forward here."""
        mailbox, now = self._world.services.mailbox, self._world.now
        if not self._world.services.outgoing.open():
            self._world.skip(hours=2)
            mailbox.tidy(keep=())
            self._world.now = now
        filed = Counter(mail.header("Message-ID") for mail in self.mail.mails("Sent"))
        return ["not in Sent exactly once" for mail in sent if filed[mail.header("Message-ID")] != 1]

    def labels(self, message):
        return self.mail.flags(message) ^ {"\\Seen"}
