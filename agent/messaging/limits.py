"""Caps on what Morrow sends and reads. Each call counts its key once, however often it is repeated.

The daily and hourly caps are on mail alone: a chat has no sender's reputation to lose, and no robot in it to answer.
"""

from agent.core.channel import MAIL, OWNER_ADDRESS, Thread
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import RETENTION, Run, stable_key
from agent.core.settings import Settings
from agent.messaging.channels import Channels
from agent.store.flags import Flags

MESSAGES_PER_RUN = 10
MESSAGES_TO_THE_SAME_PEOPLE = 3
PASSED_ON_PER_DAY = 20  # as messages of their own; more go in the digest, so that nobody can use up the daily cap
_TICKS_BETWEEN_DIGESTS = 60  # once the daily cap is reached


class SendLimits:
    def __init__(self, flags: Flags, channels: Channels, settings: Settings, clock: Clock) -> None:
        self._flags = flags
        self._channels = channels
        self._settings = settings
        self._clock = clock

    def admit_today(self, key: str, thread: Thread | None = None) -> bool:
        """For a message to the owner, in `thread` or else on their channel."""
        return self._channels.route(thread).channel != MAIL or self._admit_mail(key)

    def admit_in_thread(self, run: Run) -> bool:
        """Two robots that answer each other stop here."""
        if run.thread is None or run.thread.is_chat:
            return True
        name = f"thread:{run.thread.key}:{self._clock():%Y%m%d%H}"
        return self._flags.admit(name, run.root, self._settings.mail.thread_hourly_cap)

    def admit_digest(self, key: str) -> bool:
        """Past the daily cap digests slow down but never stop: they are how the owner hears of it."""
        period = self._clock().timestamp() // (_TICKS_BETWEEN_DIGESTS * self._settings.loop.tick_seconds)
        return self.admit_today(key) or self._flags.admit(f"digests:{period}", key, 1)

    def admit_passed_on(self, key: str) -> bool:
        return self._admit_daily("passed on", key, PASSED_ON_PER_DAY) and self.admit_today(key)

    def admit_outsider(self, run: Run) -> bool:
        return self._admit_daily("outsiders", run.id, self._settings.mail.outsider_daily_cap)

    def count(self, run: Run, key: str, to: tuple[str, ...]) -> None:
        """Count a message that a clone wrote. Past a cap, raises InputError with words for the clone."""
        if not self._flags.admit(f"mail:{run.keys}:{stable_key(to)}", key, MESSAGES_TO_THE_SAME_PEOPLE, RETENTION):
            raise InputError(f"Not sent: a run may mail the same people {MESSAGES_TO_THE_SAME_PEOPLE} times at most.")
        if not self._flags.admit(f"mail:{run.keys}", key, MESSAGES_PER_RUN, RETENTION):
            raise InputError(f"Not sent: a run may send {MESSAGES_PER_RUN} mails at most.")
        if to != (OWNER_ADDRESS,) and not self._admit_mail(key):
            cap = self._settings.mail.daily_cap
            raise InputError(f"Not sent: today's cap of {cap} mails is reached (mail.daily_cap).")

    def _admit_mail(self, key: str) -> bool:
        return self._admit_daily("mail", key, self._settings.mail.daily_cap)

    def _admit_daily(self, name: str, key: str, cap: int) -> bool:
        return self._flags.admit(f"{name}:{self._settings.date_at(self._clock())}", key, cap)
