"""The watcher inside Morrow. It needs neither beat, a worker nor Redis to tell the owner that one of them is gone."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import datetime, timedelta

from agent.core.errors import Outage
from agent.core.log import log_and_continue
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.store.connection import Store
from agent.store.notices import Alert, Notices
from agent.store.vitals import Vitals
from agent.text.strings import shorten
from agent.watch.health import Health, health
from agent.watch.incident import next_alert
from agent.watch.lines import Watched
from agent.watch.routes import Route, apprise_routes
from agent.watch.sender import AlertSender
from agent.watch.snapshot import Snapshot, take_snapshot
from agent.watch.stalled import stalls
from agent.watch.state import AlertMessage, WatchState, WatchStateFile

_CHANNEL = "mail"  # the name in watch.json of the route through the owner's channel, whichever that is
_LONGEST_SLEEP_SECONDS = 10
_CRASH_LOOP = timedelta(minutes=10)  # starts that are closer than this, with no health between, count as one
_ONE_OFFS_A_MESSAGE = 100
_LONGEST_BODY = 2000


class Watcher:
    def __init__(
        self, settings: Settings, store: Store, watched: Watched, channel: Route, redact: Callable[[str], str]
    ) -> None:
        self._settings = settings
        self._store = store
        self._watched = watched
        self._redact = redact
        self._file = WatchStateFile.in_home(settings.home)
        routes = apprise_routes(settings.alerts.urls) | {_CHANNEL: channel}
        self.sender = AlertSender(self._file, routes, settings.retry)
        self._pinged: datetime | None = None
        self._is_new = True

    def run(self, stop: threading.Event, busy: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        while not stop.is_set():
            with busy(), log_and_continue("watching"):  # if this lasts, the heartbeat stops and status warns
                self.check()
            stop.wait(min(self._settings.loop.tick_seconds / 2, _LONGEST_SLEEP_SECONDS))
        self.sender.wait(1)

    def check(self) -> Health:
        now = self._store.clock()
        if self._is_new:
            self._note_start(now)
        snapshot = take_snapshot(self._settings, self._store, self._watched.steps, self._file.read(), brief=True)
        verdict = health(snapshot, self._watched)
        with self._file.edit() as state:
            _remember(state, snapshot, verdict)
            if alert := next_alert(state, verdict, now, self._settings):
                alert.body = self._redact(alert.body)
                self.sender.queue(state, alert)
            if verdict.healthy or _is_channel_down(snapshot, verdict):
                _drop_stale_alerts(state)
        if verdict.has_redis:
            with suppress(Outage):  # the next check finds Redis down, and says so
                self._relay_one_offs(now)
                Vitals(self._store).succeeded("watcher")
        self.sender.deliver(now)
        url = self._settings.heartbeat.url
        if url and verdict.healthy and not (self._pinged and self._pinged <= now < self._pinged + self._settings.tick):
            self._pinged = now
            self.sender.ping(url, now)
        return verdict

    def _note_start(self, now: datetime) -> None:
        with self._file.edit() as state:
            if not (state.started and state.last_start and now - state.last_start < _CRASH_LOOP):
                state.started = now
            state.last_start = now
        self._is_new = False

    def _relay_one_offs(self, now: datetime) -> None:
        """Pass alerts from Redis to Apprise; the digest takes them to the channel. Saved here before closed there."""
        table = Notices(self._store).alerts
        alerts = table.open()[:_ONE_OFFS_A_MESSAGE]
        if not alerts:
            return
        with self._file.edit() as state:
            if fresh := [alert for alert in alerts if alert.key not in state.relayed]:
                keys = [alert.key for alert in fresh]
                more = f" (+{len(fresh) - 1})" if len(fresh) > 1 else ""
                body = shorten(self._redact("\n\n".join(alert.body for alert in fresh)), _LONGEST_BODY)
                message = AlertMessage(key=stable_key(*keys), title=fresh[0].title + more, body=body, created=now)
                self.sender.queue(state, message, without=_CHANNEL)
                state.relayed = [*state.relayed, *keys][-2 * _ONE_OFFS_A_MESSAGE :]
        for alert in alerts:
            table.update(alert.key, Alert.close)


def _remember(state: WatchState, snapshot: Snapshot, verdict: Health) -> None:
    if verdict.healthy and snapshot.has_come_up:
        state.started = None
    if verdict.has_redis:
        known = state.waiting_since
        state.waiting_since = {stall: known.get(stall, snapshot.now) for stall in stalls(snapshot).values()}


def _is_channel_down(snapshot: Snapshot, verdict: Health) -> bool:
    steps = {step.name for step in snapshot.steps if step.reaches_owner}
    down = {name for name, trouble in snapshot.troubles.items() if trouble.refused_by}
    down |= {check.name for check in verdict.faults}
    return "redis" in down or (bool(steps) and steps <= down) or ("outbox" in down and len(steps) <= 1)


def _drop_stale_alerts(state: WatchState) -> None:
    """Bad news that the channel could carry only once it is over is left to the recovery message, which repeats it."""
    for message in state.messages:
        if not message.good_news:
            message.owed.pop(_CHANNEL, None)
