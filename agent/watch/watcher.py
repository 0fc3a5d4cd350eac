"""The watcher inside Morrow. It needs neither beat, a worker nor Redis to tell the owner that one of them is gone."""

import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from agent.core.errors import Outage
from agent.core.log import log_and_continue
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.store.connection import Store
from agent.store.notices import Notices
from agent.store.vitals import Vitals
from agent.text.strings import shorten
from agent.watch.courier import Courier
from agent.watch.facts import Facts, gather
from agent.watch.health import Health, has_come_up, health
from agent.watch.incident import news
from agent.watch.journal import Journal, Message, Record
from agent.watch.routes import Route, apprise_routes
from agent.watch.waits import waits

_MAIL = "mail"
_MAIL_NEEDS = ("redis", "google", "inbox", "outbox")
_LONGEST_NAP_SECONDS = 10
_CRASH_LOOP = timedelta(minutes=10)  # starts that are closer than this, with no health between, count as one
_ONE_OFFS_A_MESSAGE = 100
_LONGEST_BODY = 2000


class Watcher:
    def __init__(self, settings: Settings, store: Store, mail: Route, redact: Callable[[str], str]) -> None:
        self._settings = settings
        self._store = store
        self._redact = redact
        self._journal = Journal.of(settings.home)
        self.courier = Courier(self._journal, apprise_routes(settings.alerts.urls) | {_MAIL: mail}, settings.retry)
        self._pinged: datetime | None = None
        self._is_new = True

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with log_and_continue("watching"):
                self.look(self._store.clock())
            stop.wait(min(self._settings.loop.tick_seconds / 2, _LONGEST_NAP_SECONDS))
        self.courier.wait(1)

    def look(self, now: datetime) -> Health:
        if self._is_new:
            self._note_start(now)
        facts = gather(self._settings, self._store, self._journal.read())
        verdict = health(facts, now)
        with self._journal.edit() as record:
            _remember(record, facts, verdict, now)
            if message := news(record, verdict, now, self._settings):
                self.courier.record(record, message)
            if verdict.healthy or any(check.name in _MAIL_NEEDS for check in verdict.faults):
                _drop_stale_mail(record)
        if not facts.redis_problem:
            with suppress(Outage):
                self._relay_one_offs(now)
                Vitals(self._store).succeeded("watcher")
        self.courier.deliver(now)
        url = self._settings.heartbeat.url
        if url and verdict.healthy and not (self._pinged and self._pinged <= now < self._pinged + self._settings.tick):
            self._pinged = now
            self.courier.ping(url)
        return verdict

    def _note_start(self, now: datetime) -> None:
        with self._journal.edit() as record:
            if not (record.started and record.last_start and now - record.last_start < _CRASH_LOOP):
                record.started = now
            record.last_start = now
        self._is_new = False

    def _relay_one_offs(self, now: datetime) -> None:
        """They are recorded here before they are closed there, and the digest mails them."""
        table = Notices(self._store).alerts
        alerts = table.open()[:_ONE_OFFS_A_MESSAGE]
        if not alerts:
            return
        with self._journal.edit() as record:
            if fresh := [alert for alert in alerts if alert.key not in record.relayed]:
                keys = [alert.key for alert in fresh]
                more = f" (+{len(fresh) - 1})" if len(fresh) > 1 else ""
                body = shorten(self._redact("\n\n".join(alert.body for alert in fresh)), _LONGEST_BODY)
                message = Message(key=stable_key(*keys), title=fresh[0].title + more, body=body, created=now)
                self.courier.record(record, message, without=_MAIL)
                record.relayed = [*record.relayed, *keys][-2 * _ONE_OFFS_A_MESSAGE :]
        for alert in alerts:
            table.change(alert.key, is_open=False)


def _remember(record: Record, facts: Facts, verdict: Health, now: datetime) -> None:
    if verdict.healthy and has_come_up(facts):
        record.started = None
    if not facts.redis_problem:
        record.waiting_since = {name: record.waiting_since.get(name, now) for name in waits(facts, now).values()}


def _drop_stale_mail(record: Record) -> None:
    """Bad news that could be mailed only once it is over is left to the recovery mail, which says what it was."""
    for message in record.messages:
        if not message.good_news:
            message.owed.pop(_MAIL, None)
