"""Screen the messages that are not proved to be the owner's, with no model."""

from collections.abc import Callable
from datetime import timedelta

from agent.core.channel import IncomingMessage
from agent.core.log import log_and_continue
from agent.core.run import Run, stable_key
from agent.core.settings import Settings
from agent.messaging.channels import OVER_OUTSIDER_CAP
from agent.messaging.limits import SendLimits
from agent.messaging.notifier import Notifier
from agent.messaging.threads import Threads, Turn
from agent.runs.interrupts import Ended
from agent.store.notices import Notices
from agent.text.catalog import reason
from agent.text.strings import code_block, escape_markdown, shorten

_LONGEST_PASSED_ON = 10_000
_EXPLAIN_EVERY = timedelta(days=7)


class OthersMessages:
    def __init__(
        self,
        threads: Threads,
        notices: Notices,
        notifier: Notifier,
        limits: SendLimits,
        recheck_event: Callable[[str], None],
        settings: Settings,
    ) -> None:
        self._threads = threads
        self._notices = notices
        self._notifier = notifier
        self._limits = limits
        self._recheck_event = recheck_event
        self._settings = settings

    def screen(self, message: IncomingMessage, run: Run) -> None:
        """Raises Ended unless a clone should read it."""
        why = message.author_note or ""
        if message.author == "unproven":
            self._explain_unproven(message)
            raise Ended("refused", reason("inbox.unproven", why=why), quiet=True)
        if message.author == "calendar":
            if message.event_hint:
                with log_and_continue("taking a calendar hint"):  # the calendar step finds the event in any case
                    self._recheck_event(message.event_hint)
            raise Ended("skipped", reason("inbox.calendar_hint"), quiet=True)
        if message.author == "own":
            raise Ended("skipped", reason("inbox.own"), quiet=True)
        if self._answers_morrow(message):
            self._pass_on(message, run)
            raise Ended("done", self._settings.translate("inbox.passed_on"))
        if message.author == "noise":
            raise Ended("skipped", reason("inbox.noise", why=why), quiet=True)
        if not self._limits.admit_outsider(run):
            text = self._settings.translate("inbox.over_cap_notice", cap=self._settings.mail.outsider_daily_cap)
            self._notices.tell(f"outsiders:{self._settings.date_at(run.opened)}", text)
            raise Ended("skipped", reason(OVER_OUTSIDER_CAP), quiet=True)

    def _answers_morrow(self, message: IncomingMessage) -> bool:
        history = self._threads.get(message.thread.key)
        if history is None:
            return False
        if message.author == "outsider":
            return True
        # A bounce is news, but passing on the owner's own away message would loop.
        return history.wrote_outside and message.thread.sender not in self._settings.owner.emails

    def _pass_on(self, message: IncomingMessage, run: Run) -> None:
        translate, thread, key = self._settings.translate, message.thread, stable_key(run.id, "pass on")
        sender, subject = escape_markdown(thread.sender or "?"), escape_markdown(thread.subject)
        opening = translate("inbox.passed_on_opening", sender=sender, subject=subject)
        body = f"{opening}\n\n{code_block(shorten(message.text, _LONGEST_PASSED_ON))}"
        if self._limits.admit_passed_on(key):
            self._notifier.send(key, translate("inbox.passed_on_subject", title=run.title), body, exposed=True)
        else:
            self._notices.tell(key, body, exposed=True)
        turn = Turn(
            id=message.id,
            author="outsider",
            address=thread.sender,
            at=message.received,
            text=message.text,
            exposed=True,
        )
        self._threads.add(thread.key, turn)

    def _explain_unproven(self, message: IncomingMessage) -> None:
        translate, sender = self._settings.translate, message.thread.sender
        why = escape_markdown(translate(message.author_note)) if message.author_note else ""
        text = translate("inbox.unproven_notice", sender=escape_markdown(sender), why=why)
        self._notices.tell(f"unproven:{sender}", text, exposed=True, quiet_for=_EXPLAIN_EVERY)
