"""Turn an incoming message into a run. Who wrote it decides what the run may do, or that it ends at once."""

from collections.abc import Callable
from datetime import datetime, timedelta

from agent.core.channel import MAIL, IncomingMessage, Thread
from agent.core.grant import OUTSIDER, OWNER, Grant
from agent.core.log import log_and_continue
from agent.core.run import Lane, Run, stable_key
from agent.core.settings import Settings
from agent.messaging.channels import OVER_OUTSIDER_CAP, message_run_id
from agent.messaging.control_words import read_control
from agent.messaging.held_replies import HeldReplies
from agent.messaging.limits import SendLimits
from agent.messaging.notifier import Notifier
from agent.messaging.owner_words import OwnerWords
from agent.messaging.threads import Threads, Turn
from agent.pipeline.answers import AnswerRouter
from agent.runs.interrupts import AlreadySettled, Ended
from agent.runs.reread import ended_earlier, lost_track
from agent.runs.stopping import Stopper
from agent.store.notices import Notices
from agent.text.catalog import reason
from agent.text.strings import code_block, escape_markdown, shorten

_LONGEST_PASSED_ON = 10_000
_EXPLAIN_EVERY = timedelta(days=7)


class Triage:
    def __init__(
        self,
        threads: Threads,
        owner_words: OwnerWords,
        held: HeldReplies,
        others: "OthersMessages",
        stopper: Stopper,
        answers: AnswerRouter,
        settings: Settings,
    ) -> None:
        self._stopper = stopper
        self._answers = answers
        self._threads = threads
        self._owner_words = owner_words
        self._held = held
        self._others = others
        self._settings = settings

    def run_for(self, message: IncomingMessage, now: datetime, installed: datetime) -> Run:
        run = self._describe(message, now)
        try:
            if message.mark == "handled":
                raise ended_earlier("done", self._settings)
            if not message.thread.is_chat and message.received < installed.replace(microsecond=0):
                raise AlreadySettled("skipped", reason("inbox.before_install"), quiet=True)
            if message.mark == "acting":
                raise lost_track()
            if message.unreadable:  # only the owner's is reported, or anyone could fill the digest with junk
                raise Ended("refused", reason("inbox.unreadable", why=message.unreadable), quiet=not run.for_owner)
            if message.replaces:
                self._stopper.supersede(message_run_id(run.channel, message.replaces.id))
            if not run.for_owner:
                self._answers.take_third_party_reply(message)
                self._others.screen(message, run)
            elif run.lane != "control":
                self._note_owners(message, run)
                if self._answers.take_owner_answer(message):
                    raise Ended("done", self._settings.translate("waits.taken"))
        except Ended as ended:
            return ended.apply(run, now)
        return run

    def _describe(self, message: IncomingMessage, now: datetime) -> Run:
        thread, title = message.thread, message.title or "(no subject)"
        lane: Lane = "task"
        grant, outside_title = OUTSIDER, True
        if message.author == "owner":
            history = self._threads.get(thread.key)
            # A reply's subject may be anyone's, unless Morrow has seen its thread begin. A chat has no subject.
            outside_thread = not thread.is_chat and (history.exposed if history else message.is_reply)
            lane, outside_title = "mail", message.forwarded or bool(message.attachments) or outside_thread
            grant = OWNER.after_outside_text() if outside_title or message.inline_quotes else OWNER
            if not message.unreadable and (control := read_control(message) or self._held.decision(message)):
                lane, title, outside_title = "control", control.encode(), False
        can_answer = message.author == "owner" or (message.author == "outsider" and thread.sender)
        return _new_run(
            thread.channel,
            message.id,
            title,
            now,
            due=min(message.received, now),
            lane=lane,
            grant=grant,
            outside_title=outside_title,
            thread=thread if can_answer else None,
        )

    def _note_owners(self, message: IncomingMessage, run: Run) -> None:
        self._held.note_discussed(message, run)
        self._owner_words.record(message, run)


class OthersMessages:
    """What becomes of a message that is not proved to be the owner's."""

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


def unreadable_run(channel: str, message_id: str, error: str, now: datetime) -> Run:
    run = _new_run(
        channel, message_id, "(unreadable mail)" if channel == MAIL else "(unreadable message)", now, due=now
    )
    return run.end("failed", reason("inbox.unreadable", why=error), now)


def _new_run(
    channel: str,
    message_id: str,
    title: str,
    now: datetime,
    *,
    due: datetime,
    lane: Lane = "task",
    grant: Grant = OUTSIDER,
    outside_title: bool = True,
    thread: Thread | None = None,
) -> Run:
    run_id = message_run_id(channel, message_id)
    return Run(
        id=run_id,
        root=run_id,
        keys=run_id,
        title=title,
        trigger="mail" if channel == MAIL else "chat",
        lane=lane,
        grant=grant,
        due=due,
        opened=now,
        for_owner=grant.origin == "owner",
        outside_title=outside_title,
        message_id=message_id,
        thread=thread,
    )
