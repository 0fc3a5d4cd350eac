"""Exactly-once mail. Gmail's send has no idempotency key, but a draft can be sent only once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from agent.channels.mail.compose import MAX_BODY, compose
from agent.core.errors import InputError, Rejected
from agent.core.mailbox import Mailbox, Sent
from agent.core.outgoing import OutgoingMessage
from agent.core.settings import Settings
from agent.messaging.threads import History, Turn, add_turn
from agent.store.connection import Store, Transaction
from agent.store.leases import Leases
from agent.store.notices import Notices
from agent.store.table import Table
from agent.text.strings import code_block, escape_markdown, shorten

_LONGEST_DELIVERY = timedelta(minutes=3)
_TICKS_TO_FIND = 3  # Gmail may list a sent mail a little late


@contextmanager
def _refusal_is_final() -> Iterator[None]:
    """Only for the mail itself. A refused look at its event, or at whether it went, says nothing about the mail."""
    try:
        yield
    except Rejected as refusal:
        raise InputError(f"Gmail refused it: {refusal}") from refusal


class Outbox:
    def __init__(
        self,
        store: Store,
        letters: Table[OutgoingMessage],
        histories: Table[History],
        mailbox: Mailbox,
        settings: Settings,
    ) -> None:
        self._store = store
        self._letters = letters
        self._histories = histories
        self._mailbox = mailbox
        self._settings = settings
        self._leases = Leases(store, settings.lease)
        self._notices = Notices(store)

    def deliver(self, key: str, still_wanted: Callable[[OutgoingMessage], bool]) -> OutgoingMessage | None:
        """Take a queued letter as far as it will go. An error leaves it queued, to be taken up at the same step."""
        with self._leases.held(f"letter:{key}", _LONGEST_DELIVERY) as mine:
            letter = self._letters.get(key)
            if mine and letter and letter.is_open:
                try:
                    self._advance(letter, still_wanted)
                except InputError as error:
                    self._give_up(letter, "refused", str(error).rstrip("."))
        return self._letters.get(key)

    def _advance(self, letter: OutgoingMessage, still_wanted: Callable[[OutgoingMessage], bool]) -> None:
        if letter.tried:
            if not self._mailbox.has_draft(letter.draft_id):
                return self._account_for(letter)
            if self._store.clock() < letter.tried + self._settings.retry / 2:
                return None  # Gmail may still be working on the last try
        if not still_wanted(letter):
            return self._give_up(letter, "dropped", "its task was deleted or changed first")
        if not letter.draft_id:
            with _refusal_is_final():
                self._draft(letter)
        current = self._letters.change(letter.key, tried=self._store.clock())
        if current is None:
            return None
        with _refusal_is_final():
            sent = self._mailbox.send_draft(current.draft_id)
        return self._record(current, sent) if sent else self._account_for(current)

    def _draft(self, letter: OutgoingMessage) -> None:
        thread = letter.thread
        # A notice is better cut than lost. What a run wrote, or the owner must approve, goes whole or not at all.
        body = letter.body if letter.run_id or letter.approval else shorten(letter.body, MAX_BODY)
        content = compose(key=letter.key, sender="", to=letter.to, subject=letter.subject, body=body, thread=thread)
        try:
            draft_id = self._mailbox.create_draft(content, thread.id if thread else "")
        except Rejected:
            if thread is None:
                raise
            draft_id = self._mailbox.create_draft(content)  # the thread may have been deleted
        # Only the first draft to be recorded is ever sent, whoever holds the lease by now.
        if not self._letters.change(letter.key, lambda each: each.is_open and not each.draft_id, draft_id=draft_id):
            self._mailbox.delete_draft(draft_id)

    def _account_for(self, letter: OutgoingMessage) -> None:
        """The draft is gone: it was sent, or someone deleted it. Neither is a reason to send again."""
        if sent := self._mailbox.find_sent(letter.key, letter.created):
            self._record(letter, sent)
        elif letter.tried and self._store.clock() > letter.tried + _TICKS_TO_FIND * self._settings.tick:
            self._give_up(letter, "unknown", "its draft is gone, yet it is not among the sent mail")

    def _record(self, letter: OutgoingMessage, sent: Sent) -> None:
        turn = Turn(
            id=sent.id,
            who=f"Morrow, to {', '.join(letter.to)}",
            at=self._store.clock(),
            text=letter.body,
            exposed=letter.exposed,
            task=letter.task,
        )
        outside = not set(letter.to) <= set(self._settings.owner.emails)

        def decide(transaction: Transaction) -> None:
            self._letters.put(letter.model_copy(update={"state": "sent", "body": ""}), transaction)
            add_turn(
                self._histories, transaction, sent.thread_id, turn, wrote_outside=outside, approval=letter.approval
            )

        self._store.transact(decide)

    def _give_up(self, letter: OutgoingMessage, state: str, why: str) -> None:
        about = f"“{escape_markdown(letter.subject)}” ({escape_markdown(', '.join(letter.to))})"
        fate, in_chinese = (
            ("may not have been sent", "可能没有发出") if state == "unknown" else ("was not sent", "没有发出")
        )
        if letter.run_id:
            opening = self._settings.say(f"The mail {about} {fate}: ", f"邮件{about}{in_chinese}：")
            text = f"{opening}{escape_markdown(why)}.\n\n{code_block(shorten(letter.body, 2000))}"
            self._notices.tell(f"unsent:{letter.key}", text, exposed=letter.exposed)
        if state != "dropped":  # mail may be the very thing that is broken
            self._notices.alert(f"unsent:{letter.key}", "Morrow could not send a mail", f"It {fate}: {why}.")
        closed = self._letters.change(letter.key, state=state, error=why)
        if closed and closed.draft_id and state != "unknown":
            self._mailbox.delete_draft(closed.draft_id)
