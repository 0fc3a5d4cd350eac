"""When a channel is down, what the owner needs to hear goes by another."""

from agent.core.channel import BROWSER, OutgoingMessage
from agent.core.clock import Clock
from agent.core.log import log_and_continue
from agent.core.settings import Settings
from agent.core.wakeups import delivery_step, receiving_step
from agent.messaging.channels import Channels
from agent.messaging.outbox import Outbox
from agent.store.table import Table
from agent.store.vitals import Trouble, Vitals
from agent.text.catalog import reason
from agent.text.strings import escape_markdown

_TICKS_TO_WAIT = 3
_TICKS_FOR_AN_ANSWER = 60  # the owner looks for it where they asked


class Fallback:
    def __init__(
        self,
        channels: Channels,
        outbox: Outbox,
        outgoing: Table[OutgoingMessage],
        vitals: Vitals,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._channels = channels
        self._outbox = outbox
        self._outgoing = outgoing
        self._vitals = vitals
        self._settings = settings
        self._clock = clock

    def has_work(self) -> bool:
        oldest = self._outgoing.open_since()
        return oldest is not None and self._clock() - oldest >= _TICKS_TO_WAIT * self._settings.tick

    def run(self) -> set[str]:
        """Returns the channels that were given something to deliver."""
        woken = set()
        for name in self._channels.names:
            if name != BROWSER and (trouble := self._trouble(name)):
                stand_in = self._stand_in(name)
                for message in filter(self._is_overdue, self._outbox.queued(name)):
                    with log_and_continue("sending by another channel"):  # it stays where it is
                        woken.add(self._pass_on(message, trouble, stand_in))
        return woken - {""}

    def around_outage(self, alert: OutgoingMessage) -> OutgoingMessage:
        """An alert cannot wait for its channel, and may be about it."""
        stand_in = self._stand_in(alert.channel) if self._trouble(alert.channel) else ""
        if not stand_in:
            return alert
        to = (self._channels.owner_address(stand_in),)
        return alert.model_copy(update={"key": f"{alert.key}:{stand_in}", "channel": stand_in, "to": to})

    def _trouble(self, name: str) -> Trouble | None:
        # A delivery step's trouble is cleared only by its next run, so with nothing queued it is old news.
        sending = self._vitals.trouble(delivery_step(name)) if self._outbox.queued(name) else None
        return self._vitals.trouble(receiving_step(name)) or sending

    def _stand_in(self, down: str) -> str:
        names = dict.fromkeys((self._settings.owner_channel, *self._channels.names))
        return next((name for name in names if name not in (down, BROWSER) and not self._trouble(name)), "")

    def _is_overdue(self, message: OutgoingMessage) -> bool:
        ticks = _TICKS_FOR_AN_ANSWER if message.is_answer else _TICKS_TO_WAIT
        for_owner = all(self._channels.is_owner(message.channel, address) for address in message.to)
        return for_owner and not message.moved_from and self._clock() - message.created >= ticks * self._settings.tick

    def _pass_on(self, message: OutgoingMessage, trouble: Trouble, stand_in: str) -> str:
        translate = self._settings.translate
        name, why = reason(f"messengers.name_{message.channel}"), escape_markdown(translate(trouble.cause))
        note = translate("messengers.came_instead", channel=name, why=why)
        if stand_in:
            moved = message.moved_to(stand_in, self._channels.owner_address(stand_in), note)
            return stand_in if self._outbox.replace_unsent(message, moved) else ""
        # The page tells nobody that it has news, so it gets a copy and the message stays queued.
        copy = message.moved_to(BROWSER, self._channels.owner_address(BROWSER), note)
        is_copied = self._settings.web.token and self._outgoing.add(copy.model_copy(update={"key": f"copy:{copy.key}"}))
        return BROWSER if is_copied else ""
