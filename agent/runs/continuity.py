"""Check that the stores, the clock and the account are the ones that Morrow left, before it decides or does anything.

Stores that have changed are repaired, and Morrow goes on. A wrong clock, or another install on the account, halts it.
"""

from collections.abc import Callable
from datetime import datetime, timedelta

from agent.core.clock import Clock
from agent.core.errors import Halted, Outage, Rejected
from agent.core.install import ServerView, SharedServer, host_of, new_install_name
from agent.core.log import describe, log
from agent.core.settings import Settings
from agent.core.state import State, StateFile
from agent.runs.store_check import StoreCheck, copy_for_redis, known_names
from agent.store.flags import Flags
from agent.store.install import InstallRecords, ServerCheck
from agent.text.catalog import Reason, reason

_FRESH = timedelta(seconds=5)  # how old a check may be when Morrow acts
_UNLISTED_TICKS = 60  # between idle checks of a server that has no listing for them to ride on
_NAMES_KEPT = 8
_UNWRITABLE = "install:unwritable"


class Continuity:
    """`server` opens the calendar, or with a built-in calendar the mailbox. It is None when neither is remote."""

    def __init__(
        self,
        stores: StoreCheck,
        server: Callable[[], SharedServer] | None,
        state: StateFile,
        records: InstallRecords,
        flags: Flags,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._stores = stores
        self._server = server
        self._state = state
        self._records = records
        self._flags = flags
        self._settings = settings
        self._clock = clock

    def start(self) -> None:
        """Each start records a new name, so that of two copies of one home only the later one goes on."""
        self._state.installed(self._clock())
        with self._state.edit() as state:
            state.needs_new_name = True

    def check_stores(self) -> None:
        self._stores.run()

    def check(self, listing_follows: bool = False) -> None:
        """Before any step. Raises Halted. It asks the server only when no listing has lately, as after a clock jump."""
        if listing_follows and self._settings.calendar_kind != "builtin":
            self._stores.run()
        else:
            self._check(self._idle_age)

    def check_before_acting(self) -> None:
        self._check(min(_FRESH, self._settings.tick / 2))

    def check_listing(self, began: datetime) -> None:
        """After the tick has listed the calendar, and before it decides anything."""
        if self._server and self._settings.calendar_kind != "builtin" and (view := self._server().last_view()):
            _halt_on(self._judge(self._server(), view, began))

    def take_over(self) -> str:
        """Returns the host of the install that held the account, if another did."""
        assert self._server
        self._stores.run()
        server, began = self._server(), self._clock()
        view = server.view()
        other = host_of(view.install) if self._is_foreign(view, self._state.read()) else ""
        self._state.request_take_over()
        _halt_on(self._judge(server, view, began))
        return other

    @property
    def _idle_age(self) -> timedelta:
        tick = self._settings.tick
        return _UNLISTED_TICKS * tick if self._settings.calendar_kind == "builtin" else tick + timedelta(minutes=2)

    def _check(self, oldest: timedelta) -> None:
        self._stores.run()
        last, now = self._records.last_check(), self._clock()
        if self._server is None:
            return self._correct_install_time(timedelta(0), now, confirmed=False)
        if last and last.problem:
            oldest = min(oldest, self._settings.tick / 2)
        elif last and not last.answered:
            oldest = self._idle_age
        if last is None or abs(now - last.at) > oldest or (self._state.read().take_over and last.answered):
            last = self._ask(self._server(), last)
        return _halt_on(last)

    def _ask(self, server: SharedServer, last: ServerCheck | None) -> ServerCheck:
        began = self._clock()
        try:
            return self._judge(server, server.view(), began)
        except (Outage, Rejected) as error:
            # The last verdict stands, so that one service's outage stops no other. Its own step reports the outage.
            if last is None or last.answered:
                log.warning("the clock and the install could not be checked", error=describe(error))
            check = (last or ServerCheck(at=began)).model_copy(update={"at": self._clock(), "answered": False})
            self._records.save_check(check)
            return check

    def _judge(self, server: SharedServer, view: ServerView, began: datetime) -> ServerCheck:
        now = self._clock()
        error = clock_error(view, began, now, self._settings.loop.clock_tolerance)
        self._correct_install_time(error, now, confirmed=view.time is not None)
        state = self._state.read()
        if error:
            check = ServerCheck(at=now, problem="clock", cause=wrong_clock(error))
        elif self._is_foreign(view, state) and not state.take_over:
            check = ServerCheck(at=now, problem="standby", cause=reason("recovery.standby", host=host_of(view.install)))
        else:
            self._hold_account(server, view, state)
            check = ServerCheck(at=now)
        self._records.save_check(check)
        return check

    def _is_foreign(self, view: ServerView, state: State) -> bool:
        return bool(view.install) and view.install not in known_names(state, self._records.state_copy())

    def _hold_account(self, server: SharedServer, view: ServerView, state: State) -> None:
        last = self._records.last_check()
        stood_by = last is not None and last.problem == "standby"
        wants_new_name = not view.install or state.needs_new_name
        if not (state.take_over or stood_by or (wants_new_name and not self._flags.get(_UNWRITABLE))):
            return
        name = new_install_name()
        with self._state.edit() as state:
            if self._is_foreign(view, state) or (stood_by and not view.install):
                self._stores.recover(f"took-over:{view.install}", reason("recovery.took_over"))
            # Saved before the server has the new name, and with the one it has now: either may be read next.
            names = [*known_names(state, self._records.state_copy()), view.install, name]
            state.install_names = [each for each in dict.fromkeys(reversed(names)) if each][:_NAMES_KEPT][::-1]
            self._records.update_state_copy(lambda _: copy_for_redis(state, None))
        try:
            server.record_install(name)
        except Rejected as refusal:  # `morrow doctor` then says that a second install would go unnoticed
            log.warning("the server does not take this install's name", error=describe(refusal))
            self._flags.set(_UNWRITABLE, keep=timedelta(days=1))
        with self._state.edit() as state:
            state.take_over = state.needs_new_name = False

    def _correct_install_time(self, error: timedelta, now: datetime, *, confirmed: bool) -> None:
        """Morrow ignores all that is older than its first start, so that time must not come from a wrong clock."""
        state = self._state.read()
        if state.installed and state.clock_unchecked and (confirmed or state.installed > now):
            with self._state.edit() as state:
                if state.installed and state.clock_unchecked:
                    state.installed, state.clock_unchecked = min(state.installed, now) - error, not confirmed


def clock_error(view: ServerView, began: datetime, ended: datetime, tolerance: timedelta) -> timedelta:
    """How far this clock is ahead of the server's. Zero within the tolerance, or if the server gave no time."""
    if view.time is None or began - tolerance <= view.time <= ended + tolerance:
        return timedelta(0)
    return ended - view.time


def wrong_clock(error: timedelta) -> Reason:
    minutes = round(abs(error) / timedelta(minutes=1))
    return reason("recovery.clock_ahead" if error > timedelta(0) else "recovery.clock_behind", minutes=minutes)


def _halt_on(check: ServerCheck) -> None:
    if check.cause:
        raise Halted(check.cause, fix=reason(f"recovery.fix_{check.problem}"))
