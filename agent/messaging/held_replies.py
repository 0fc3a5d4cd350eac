"""Which held action a message of the owner's is about, and whether a plain yes or no in it decides that."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from agent.core.channel import IncomingMessage, OutgoingMessage, Thread
from agent.core.run import Run
from agent.messaging.approvals import Approvals
from agent.messaging.channels import Channels
from agent.messaging.control_words import Control
from agent.messaging.decisions import begins_like_an_answer, codes_named, read_decision
from agent.messaging.held import Action, Approval, HeldAction, NoteChange
from agent.messaging.quotes import edited_quote
from agent.messaging.threads import Threads, Turn
from agent.store.flags import Flags
from agent.store.table import Table

_TIME_TO_SAY_THE_CHANGE = timedelta(hours=1)


class HeldReplies:
    def __init__(
        self,
        approvals: Approvals,
        threads: Threads,
        channels: Channels,
        outgoing: Table[OutgoingMessage],
        flags: Flags,
        has_open_question: Callable[[], bool],
    ) -> None:
        self._approvals = approvals
        self._threads = threads
        self._channels = channels
        self._outgoing = outgoing
        self._flags = flags
        self._has_open_question = has_open_question

    def decision(self, message: IncomingMessage) -> Control | None:
        """A yes or no with a code that is known, or with none in direct answer to a request."""
        decision = read_decision(message.own_words) if message.may_approve and not message.forwarded else None
        if decision is None:
            return None
        if decision.code:
            code = decision.code if self._approvals.table.get(decision.code) else ""
        else:
            code = self._directly_answered(message)
        return Control("approve" if decision.is_yes else "reject", code) if code else None

    def note_discussed(self, message: IncomingMessage, run: Run) -> None:
        """For a message that decides nothing. What it speaks of stays held, and its run's new draft replaces that."""
        if not (held := self._approvals.held()):
            return
        editing = f"editing:{message.thread.key}"
        request = self._replied_to(message)
        if request is None and begins_like_an_answer(message.own_words):
            request = self._latest_request(message)
        codes = {*codes_named(message.own_words), self._flags.value(editing), request.approval if request else ""}
        for approval in held:
            if approval.key in codes:
                self._approvals.table.update(approval.key, lambda each: each.mark_discussed(run.root))
        self._flags.clear(editing)

    def expect_change(self, thread: Thread, code: str) -> None:
        """The owner's next message in this thread says what to change."""
        self._flags.set(f"editing:{thread.key}", code, _TIME_TO_SAY_THE_CHANGE)

    def in_view(self, run: Run, turns: Sequence[Turn] | None = None) -> list[Approval]:
        """What is held that this run's message spoke of, or that was asked for in these turns of its thread."""
        if not (run.message_id and run.thread and run.for_owner and (held := self._approvals.held())):
            return []
        asked = {turn.approval for turn in (self._turns(run.thread) if turns is None else turns)}
        return [each for each in held if each.run_id != run.id and (run.root in each.discussed_by or each.key in asked)]

    def replaced_by(self, draft: Action, run: Run) -> list[Approval]:
        """At most one: a draft that could replace either of two replaces neither."""
        in_view = self.in_view(run)
        alike = [each for each in in_view if run.root in each.discussed_by and _is_alike(each.action, draft)]
        found = alike or [each for each in in_view if _is_same_mail(each.action, draft)]
        return found if len(found) == 1 else []

    def _directly_answered(self, message: IncomingMessage) -> str:
        # A file or a quote beside the yes may be a change. In a mail, a picture may be a signature's logo.
        is_chat = message.thread.is_chat
        has_files = any(is_chat or not each.content_type.startswith("image/") for each in message.attachments)
        if has_files or message.inline_quotes:
            return ""
        if request := self._replied_to(message):
            return "" if self._has_edited_quote(message, request) else request.approval
        request = self._latest_request(message)
        return request.approval if request and self._is_all_that_is_open(request, message.thread) else ""

    def _replied_to(self, message: IncomingMessage) -> Turn | None:
        thread = message.thread
        if (history := self._threads.get(thread.key)) is None:
            return None
        requests = [turn for turn in (*history.older_requests, *history.turns) if turn.approval]
        if thread.is_chat:
            return next((turn for turn in requests if turn.id == message.replies_to), None)
        parent = thread.references[-1] if thread.references else None
        return next((turn for turn in reversed(requests) if parent and self._is_named(turn, parent, thread)), None)

    def _is_named(self, turn: Turn, reference: str, thread: Thread) -> bool:
        """A reply may name a message by another id than the one it was sent under. Only the channel knows that one."""
        if turn.id == reference:
            return True
        sent = self._channels[thread.channel].fetch(turn.id)
        return sent is not None and sent.thread.reply_to == reference

    def _latest_request(self, message: IncomingMessage) -> Turn | None:
        """In a chat: the last thing said before this message, if that was a request."""
        if not message.thread.is_chat or message.is_reply or message.replies_to:
            return None
        # Some services time a message to the second.
        is_coarse = not message.received.microsecond
        earlier = [
            turn
            for turn in self._turns(message.thread)
            if turn.id != message.id and (turn.at.replace(microsecond=0) if is_coarse else turn.at) <= message.received
        ]
        return earlier[-1] if earlier and earlier[-1].approval else None

    def _is_all_that_is_open(self, request: Turn, thread: Thread) -> bool:
        # A message that is being sent may be on the owner's screen before it is among the turns.
        is_sending = any(each.channel == thread.channel and each.tried for each in self._outgoing.open())
        has_others = any(each.key != request.approval for each in self._approvals.held())
        return not (is_sending or has_others or self._has_open_question())

    def _has_edited_quote(self, message: IncomingMessage, request: Turn) -> bool:
        approval = self._approvals.table.get(request.approval)
        originals = [request.text, approval.shown if approval else ""]  # a turn keeps only the beginning
        return bool(message.answered_text and edited_quote(message.answered_text, originals, 1000))

    def _turns(self, thread: Thread) -> Sequence[Turn]:
        history = self._threads.get(thread.key)
        return history.turns if history else ()


def _is_alike(old: Action, new: Action) -> bool:
    if isinstance(old, OutgoingMessage) and isinstance(new, OutgoingMessage):
        return bool(set(old.to) & set(new.to)) or _topic(old) == _topic(new)
    if isinstance(old, NoteChange) and isinstance(new, NoteChange):
        return old.path == new.path
    return (
        isinstance(old, HeldAction) and isinstance(new, HeldAction) and (old.kind, old.target) == (new.kind, new.target)
    )


def _is_same_mail(old: Action, new: Action) -> bool:
    """The test where the message may have been about something else, such as a second mail to the same person."""
    if isinstance(old, OutgoingMessage) and isinstance(new, OutgoingMessage):
        return bool(set(old.to) & set(new.to)) and _topic(old) == _topic(new)
    return False


def _topic(mail: OutgoingMessage) -> str:
    return mail.subject.lower().removeprefix("re:").strip()
