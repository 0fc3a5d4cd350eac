"""Notices that come together go out to the owner as one message."""

from itertools import accumulate

from agent.core.channel import OutgoingMessage
from agent.core.run import stable_key
from agent.core.settings import Settings
from agent.messaging.limits import SendLimits
from agent.messaging.notifier import Notifier
from agent.messaging.outbox import UNSENT
from agent.store.connection import Store, Transaction
from agent.store.notices import Notice, Notices
from agent.store.table import Table
from agent.text.strings import shorten

_LONGEST_DIGEST = 150_000  # characters, inside what a message may hold; the rest follows in the next
_QUIET_TICKS = 1.5
_LONGEST_WAIT_TICKS = 10


class Digest:
    def __init__(
        self, store: Store, outgoing: Table[OutgoingMessage], notifier: Notifier, limits: SendLimits, settings: Settings
    ) -> None:
        self._store = store
        self._lines = Notices(store).lines
        self._outgoing = outgoing
        self._notifier = notifier
        self._limits = limits
        self._settings = settings

    def has_work(self) -> bool:
        return self._lines.open_since() is not None

    def queue_if_due(self) -> None:
        notices = self._lines.open()
        if not notices or not self._limits.admit_digest(stable_key("digest", notices[0].key, notices[0].created)):
            return
        now, tick = self._store.clock(), self._settings.tick
        more_may_come = now - notices[-1].created < _QUIET_TICKS * tick
        if more_may_come and now - notices[0].created < _LONGEST_WAIT_TICKS * tick:
            return
        sizes = accumulate(len(notice.text) + 2 for notice in notices)
        self._queue(notices[: max(1, sum(size <= _LONGEST_DIGEST for size in sizes))])

    def _queue(self, notices: list[Notice]) -> None:
        message = self._notifier.compose(
            stable_key("digest", *((notice.key, notice.created) for notice in notices)),
            self._settings.translate("messaging.digest_subject", count=len(notices)),
            "\n\n".join(notice.text for notice in notices),
            exposed=any(notice.exposed for notice in notices),
        )
        # Cut after redacting, so that half a secret is never left.
        body = shorten(message.body, _LONGEST_DIGEST)
        reports_unsent = any(notice.key.startswith(UNSENT) for notice in notices)
        message = message.model_copy(update={"body": body, "reports_unsent": reports_unsent})

        def decide(transaction: Transaction) -> None:
            if [self._lines.get(notice.key, transaction) for notice in notices] == notices:
                self._outgoing.add(message, transaction)
                for notice in notices:
                    self._lines.put(notice.close(), transaction)

        self._store.transact(decide)
        self._notifier.wake_delivery()
