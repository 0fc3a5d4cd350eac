"""Messages from a clone, and its final answer. What a message promises is scheduled before the message is sent."""

from collections.abc import Sequence
from datetime import timedelta

from agent.clones.assignment import SendBack
from agent.clones.attaching import Attacher
from agent.clones.clone import ROOT, Clone
from agent.clones.rare_tools import as_direct_call
from agent.core.clock import Clock
from agent.core.errors import InputError, Rejected
from agent.core.run import Run, stable_key
from agent.core.settings import Settings
from agent.messaging.limits import SendLimits
from agent.models.messages import ModelMessage
from agent.promises.finder import find_promise, without_promises
from agent.runs.follow_up import FollowUps, follow_up_id
from agent.runs.interrupts import Waiting
from agent.runs.sending import LONGEST_BODY, REPLY, TO_OWNER, Sender, mail_key
from agent.store.notices import Notices
from agent.text.catalog import reason
from agent.text.strings import code_block, escape_markdown, shorten


class Answers:
    def __init__(
        self,
        sender: Sender,
        attacher: Attacher,
        limits: SendLimits,
        follow_ups: FollowUps,
        notices: Notices,
        settings: Settings,
        clock: Clock,
    ) -> None:
        self._sender = sender
        self._attacher = attacher
        self._limits = limits
        self._follow_ups = follow_ups
        self._notices = notices
        self._settings = settings
        self._clock = clock

    def wait_at_thread_cap(self, run: Run) -> None:
        """Before any model call, so that two robots that answer each other cost nothing more."""
        if not self._limits.admit_in_thread(run):
            next_hour = self._clock().replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
            raise Waiting(reason("clones.thread_cap"), next_hour)

    def send_mail(self, clone: Clone, to: tuple[str, ...], subject: str, body: str, paths: Sequence[str] = ()) -> str:
        files = self._attacher.attach(clone, paths)
        key = mail_key(clone.run, to, subject, body, files)
        body = self._with_promise_kept(clone, key, body)
        self._sender.count(clone.run, key, to, body)
        return self._sender.send(clone.attempt, key, to, subject, body, attachments=files)

    def reply(self, clone: Clone, body: str, paths: Sequence[str] = ()) -> str:
        """A message gets one answer, from the clone that has the whole job."""
        body, linked = self._attacher.linked(clone, body)
        files = self._attacher.attach(clone, [*paths, *linked])
        run, key = clone.run, self._sender.answer_key(clone.run, body, files)
        if run.message_id and clone.role.path != ROOT:
            raise InputError(
                "Not sent: the clone that gave you this job answers the owner. Tell it in your last words."
            )
        if run.message_id and _has_sent(clone, REPLY) and key not in clone.attempt.effects():
            raise InputError("Not sent: this message has had its answer. Only if you have news since, use send_mail.")
        body = self._with_promise_kept(clone, key, body)
        self._sender.count(run, key, self._sender.answer_address(run), body)
        return self._sender.answer(clone.attempt, key, run.thread.subject if run.thread else run.title, body, files)

    def deliver_reply(self, clone: Clone, answer: str) -> None:
        if not _has_sent(clone, REPLY):
            self._deliver(clone, answer)

    def deliver_task_result(self, clone: Clone, answer: str) -> None:
        task = clone.attempt.task
        # Whoever answered its question expects to hear what came of it, unless they said `notify: no`.
        was_answered = task and task.directives.notify is None and clone.run.woken_by == "owner"
        if task and (task.notify or was_answered) and not _has_sent(clone, REPLY, TO_OWNER):
            self._deliver(clone, answer)

    def _deliver(self, clone: Clone, answer: str) -> None:
        run = clone.run
        key = stable_key(run.keys, "last words", run.edition)
        body = shorten(answer, LONGEST_BODY) or self._settings.translate(
            "clones.done" if _has_used_a_tool(clone) else "clones.empty_answer"
        )
        body, linked = self._attacher.linked(clone, self._with_promise_kept(clone, key, body))
        try:
            files = self._attacher.attach(clone, linked)
        except InputError as error:  # the clone has ended, so the answer goes without them and says why
            files, body = (), f"{body}\n\n{escape_markdown(self._settings.translate(error.reason))}"
        if self._limits.admit_today(key, run.thread):
            self._sender.answer(clone.attempt, key, run.title, body, files)
        else:
            text = f"**mail.daily_cap**: {escape_markdown(run.title)}\n\n{code_block(shorten(body, 4000))}"
            self._notices.tell(key, text, exposed=run.grant.exposed)

    def _with_promise_kept(self, clone: Clone, key: str, body: str) -> str:
        """The clone gets one chance to schedule its promise. After that Morrow does, or takes the promise out."""
        attempt, conversation = clone.attempt, clone.conversation
        promise = find_promise(body[:LONGEST_BODY], self._clock(), self._settings.zone)
        if promise is None or key in attempt.effects() or _is_about_to_wait(clone):
            return body
        if self._follow_ups.is_covered(attempt.run, promise):
            return body
        if conversation.sent_back in (None, conversation.turns):
            conversation.sent_back = conversation.turns
            unclear = "Its time is unclear, so name an exact one. " if promise.unclear else ""
            raise SendBack(
                f"Not sent: “{shorten(promise.words, 300)}” promises later work, and nothing is scheduled for it. "
                f"{unclear}Schedule it or take it out, then give the whole message again."
            )
        try:
            attempt.once(
                follow_up_id(attempt.run),
                "follow-up",
                reason("effects.follow_up", words=shorten(promise.words, 200)),
                lambda: self._follow_ups.schedule(attempt.run, attempt.task, promise).key,
            )
        except (InputError, Rejected):
            return f"{without_promises(body)}\n\n{self._settings.translate('clones.not_promised')}".strip()
        return body


def _has_sent(clone: Clone, *kinds: str) -> bool:
    since = (each for key, each in clone.attempt.effects().items() if key not in clone.conversation.sent_before_wait)
    return any(each.kind in kinds and each.run == clone.run.id for each in since)


def _has_used_a_tool(clone: Clone) -> bool:
    replies = (each for each in clone.conversation.messages if isinstance(each, ModelMessage))
    return bool(clone.conversation.approved) or any(reply.calls for reply in replies)


def _is_about_to_wait(clone: Clone) -> bool:
    """The run itself will then do the later work."""
    last = clone.conversation.messages[-1]
    calls = map(as_direct_call, last.calls) if isinstance(last, ModelMessage) else ()
    return any(call.name in ("ask_owner", "wait_for_reply") for call in calls)
