"""The one place where Morrow's parts are wired together. Heavy ones are imported when first used."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from agent.core.calendar import Calendar
from agent.core.clock import Clock, system_clock
from agent.core.letter import Letter
from agent.core.mailbox import Mailbox, Thread
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.core.state import StateFile
from agent.mail.approvals import Approvals
from agent.mail.threads import History
from agent.store.connection import Store
from agent.store.flags import Flags
from agent.store.leases import Leases
from agent.store.ledger import Ledger
from agent.store.notices import Notices
from agent.store.progress import Progress
from agent.store.spend import Spend
from agent.store.table import Table
from agent.store.vitals import Vitals

if TYPE_CHECKING:
    from agent.agenda.timers import Timers
    from agent.agenda.writer import EventWriter
    from agent.google.session import GoogleSession
    from agent.knowledge.memory import Memory
    from agent.knowledge.records import Records
    from agent.knowledge.skills import Skills
    from agent.knowledge.vault import Vault
    from agent.mail.outbox import Outbox

# send(name, run id or ""): a wake-up that may be lost or repeated. It never raises.
Send = Callable[[str, str], None]


def leave_to_the_tick(name: str, run_id: str) -> None:
    """For callers with no queue at hand: the next tick finds whatever is owed."""


class Services:
    def __init__(self, settings: Settings, send: Send = leave_to_the_tick, clock: Clock = system_clock) -> None:
        self.settings = settings
        self.send = send
        self.clock = clock
        self.state = StateFile(settings.home)
        self.redact = Redactor(settings)
        self.store = Store(settings.redis_url, clock)
        self.flags = Flags(self.store)
        self.leases = Leases(self.store, settings.lease)
        self.ledger = Ledger(self.store, self.leases)
        self.progress = Progress(self.store, self.leases)
        self.spend = Spend(self.store, self.leases)
        self.notices = Notices(self.store)
        self.vitals = Vitals(self.store)
        self.letters = Table(self.store, "letter", Letter)
        self.histories = Table(self.store, "thread", History)
        self.approvals = Approvals(self.store, self.letters, settings)

    @cached_property
    def google(self) -> GoogleSession:
        from agent.google.session import GoogleSession

        return GoogleSession(self.settings)

    @cached_property
    def calendar(self) -> Calendar:
        from agent.google.calendar import GoogleCalendar

        return GoogleCalendar(self.google, self.settings)

    @cached_property
    def mailbox(self) -> Mailbox:
        from agent.google.gmail import Gmail

        return Gmail(self.google)

    @cached_property
    def writer(self) -> EventWriter:
        from agent.agenda.writer import EventWriter

        return EventWriter(self.calendar, self.state, self.settings.google.write_gap_seconds)

    @cached_property
    def timers(self) -> Timers:
        from agent.agenda.timers import Timer, Timers

        return Timers(Table(self.store, "timer", Timer), self.calendar, self.writer, self.settings, self.clock)

    @cached_property
    def outbox(self) -> Outbox:
        from agent.mail.outbox import Outbox

        return Outbox(self.store, self.letters, self.histories, self.mailbox, self.settings)

    @cached_property
    def vault(self) -> Vault:
        from agent.knowledge.vault import Vault

        return Vault(self.settings.home / "vault")

    @cached_property
    def records(self) -> Records:
        from agent.knowledge.records import Records

        return Records(self.settings.home / "vault", self.settings.zone)

    @cached_property
    def memory(self) -> Memory:
        from agent.knowledge.memory import Memory

        return Memory(self.settings.home / "memory.db", self.settings.memory.embedder)

    @cached_property
    def skills(self) -> Skills:
        from agent.knowledge.skills import Skills

        return Skills(self.settings.home / "skills")

    @property
    def slots(self) -> int:
        return self.settings.clones.slots * self.settings.clones.workers

    def today(self) -> date:
        return self.clock().astimezone(self.settings.zone).date()

    def is_paused(self) -> bool:
        return self.state.read().is_paused(self.clock())

    def own_address(self) -> str:
        return self.state.read().address or self.state.change(address=self.mailbox.address().lower()).address

    def mail_owner(
        self, key: str, subject: str, body: str, thread: Thread | None = None, exposed: bool = False
    ) -> None:
        """Queue one of Morrow's own mails to the owner, once for its key."""
        to = (thread.sender if thread else self.settings.owner.emails[0],)
        letter = Letter(
            key=key,
            to=to,
            subject=self.redact(subject),
            body=self.redact(body),
            created=self.clock(),
            thread=thread,
            exposed=exposed,
        )
        if self.letters.add(letter):
            self.send("post", "")
