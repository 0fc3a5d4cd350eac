"""What a run sends: counted, held for approval when it must be, and otherwise handed to the outbox."""

from typing import Literal

from agent.core.channel import MAIL, OutgoingMessage, StoredFile, Thread
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import Run, stable_key
from agent.core.secrets import Redactor
from agent.core.settings import Settings
from agent.messaging.approvals import Approvals
from agent.messaging.channels import Channels, Route
from agent.messaging.held import HeldAction, NoteChange
from agent.messaging.held_replies import HeldReplies
from agent.messaging.limits import SendLimits
from agent.messaging.outbox import Outbox
from agent.policy.approval import needs_approval
from agent.policy.exposure import urls_in
from agent.runs.attempt import Attempt
from agent.text.catalog import reason
from agent.text.strings import one_line

LONGEST_BODY = 100_000
_LONGEST_SUBJECT = 500
_LONGEST_TASK = 1000

# The kinds of effect, as they are stored.
SendKind = Literal["reply", "mail to the owner", "mail", "held mail"]
REPLY: SendKind = "reply"
TO_OWNER: SendKind = "mail to the owner"
TO_OTHERS: SendKind = "mail"
HELD: SendKind = "held mail"
Files = tuple[StoredFile, ...]
_SUMMARIES = {
    REPLY: "messaging.sent_reply",
    TO_OWNER: "messaging.sent_to_owner",
    TO_OTHERS: "messaging.sent_to_others",
    HELD: "messaging.held",
}


def mail_key(run: Run, to: tuple[str, ...], subject: str, body: str, attachments: Files = ()) -> str:
    """From the content, so that a retried run that writes the same message meets the same key."""
    return stable_key(run.keys, "mail", to, subject, body.strip(), *((each.name, each.sha256) for each in attachments))


def _shown_urls(attempt: Attempt, body: str) -> tuple[str, ...]:
    """With those in its task, for a message that no model wrote."""
    task = attempt.task.event.description if attempt.task and not attempt.run.grant.exposed else ""
    return tuple(sorted(urls_in(body) & (attempt.shown_urls | urls_in(task))))


class Sender:
    """Each way of sending returns what to tell the clone."""

    def __init__(
        self,
        channels: Channels,
        outbox: Outbox,
        approvals: Approvals,
        replies: HeldReplies,
        limits: SendLimits,
        settings: Settings,
        redact: Redactor,
        clock: Clock,
    ) -> None:
        self._channels = channels
        self._outbox = outbox
        self._approvals = approvals
        self._replies = replies
        self._limits = limits
        self._settings = settings
        self._redact = redact
        self._clock = clock

    def send(
        self,
        attempt: Attempt,
        key: str,
        to: tuple[str, ...],
        subject: str,
        body: str,
        thread: Thread | None = None,
        attachments: Files = (),
    ) -> str:
        """A mail to any address, or a message into `thread`."""
        route = Route(thread.channel if thread else MAIL, to, thread)
        if route.channel not in self._channels.names:
            raise InputError("Not sent: Morrow has no mailbox. The owner can add one with `morrow connect`.")
        return self._send(attempt, key, route, subject, body, attachments)

    def answer(self, attempt: Attempt, key: str, subject: str, body: str, attachments: Files = ()) -> str:
        """Into the thread that the run came from, or else to the owner's channel."""
        return self._send(attempt, key, self._channels.route(attempt.run.thread), subject, body, attachments)

    def answer_address(self, run: Run) -> tuple[str, ...]:
        return self._channels.route(run.thread).to

    def answer_key(self, run: Run, body: str, attachments: Files = ()) -> str:
        return mail_key(
            run, self.answer_address(run), run.thread.subject if run.thread else run.title, body, attachments
        )

    def count(self, run: Run, key: str, to: tuple[str, ...], body: str) -> None:
        """Raises InputError past a limit."""
        if not body.strip() or len(body) > LONGEST_BODY:
            raise InputError(f"A message's body holds between 1 and {LONGEST_BODY:,} characters.")
        self._limits.count(run, key, to)

    def hold(self, attempt: Attempt, action: NoteChange | HeldAction) -> str:
        """Ask the owner to approve an effect, once for its key. Call it inside `attempt.once`."""
        if isinstance(action, HeldAction):
            if self._redact.within(fields := action.model_dump()) != fields:
                raise InputError("Not done: it holds one of Morrow's own secrets, which cannot be shown for approval.")
            self.count(attempt.run, action.key, ("approval", action.key), action.shown)
        self._approvals.hold(action, attempt.run, self._replies.replaced_by(action, attempt.run))
        return "Held: the owner has been shown this, and it is done if they approve. Do not ask for it again."

    def _send(self, attempt: Attempt, key: str, route: Route, subject: str, body: str, attachments: Files) -> str:
        run = attempt.run
        message = OutgoingMessage(
            key=key,
            channel=route.channel,
            to=route.to,
            thread=route.thread,
            subject=one_line(self._redact(subject), _LONGEST_SUBJECT),
            body=self._redact(body),
            attachments=attachments,
            created=self._clock(),
            run_id=run.id,
            task=f"{run.title}\n{attempt.task.body[:_LONGEST_TASK]}".strip() if attempt.task else "",
            event_id=run.event_id,
            edition=run.edition,
            exposed=run.grant.exposed,
            can_wait=not run.may_interrupt and all(self._channels.is_owner(route.channel, each) for each in route.to),
            shown_urls=_shown_urls(attempt, body),
        )
        kind = self._kind(message, run)
        summary = reason(_SUMMARIES[kind], to=", ".join(message.to), subject=message.subject)
        return attempt.once(
            key, kind, summary, lambda: self._hold(message, run) if kind == HELD else self._deliver(message)
        )

    def _kind(self, message: OutgoingMessage, run: Run) -> SendKind:
        others = [address for address in message.to if not self._channels.is_owner(message.channel, address)]
        if needs_approval(others, run.grant, self._approvals.allowed.all()):
            return HELD
        # A new draft is shown even if its address needs no approval, and stays held when a crash repeats the call.
        if others and (self._replies.replaced_by(message, run) or self._approvals.for_action(message.key)):
            return HELD
        if len(others) == len(message.to):
            return TO_OTHERS
        return REPLY if message.thread else TO_OWNER

    def _hold(self, message: OutgoingMessage, run: Run) -> str:
        replaced = self._replies.replaced_by(message, run)
        old = replaced[0].action if replaced else None
        if thread := message.thread or (
            old.thread if isinstance(old, OutgoingMessage) and old.to == message.to else None
        ):
            # An answer to an outsider stays in their thread, and the owner is shown the subject that this gives it.
            is_reply = thread.subject.lstrip().lower().startswith("re:")
            subject = one_line(thread.subject if is_reply else f"Re: {thread.subject}", _LONGEST_SUBJECT)
            message = message.model_copy(update={"thread": thread, "subject": self._redact(subject)})
        self._approvals.hold(message, run, replaced)
        return "Held: the owner has been shown this mail, and it goes out if they approve. Do not send it again."

    def _deliver(self, message: OutgoingMessage) -> str:
        outcome = self._outbox.send(message)  # the event was re-read a moment ago
        if outcome is None or outcome.is_open:
            return "Queued: it goes out as soon as the service answers. Do not send it again."
        if outcome.state == "deferred":
            return "Queued: it goes out when the owner's quiet hours end. Do not send it again."
        if outcome.cause:
            return f"Not sent: {outcome.cause.words('en').rstrip('.')}. The owner is being told."
        return "Sent."
