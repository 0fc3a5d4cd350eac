"""Turn an incoming message into a run. Who wrote it decides what the run may do, or that it ends at once."""

from datetime import datetime

from agent.core.channel import MAIL, IncomingMessage, Thread
from agent.core.grant import OUTSIDER, OWNER, Grant
from agent.core.run import Lane, Run
from agent.core.settings import Settings
from agent.messaging.channels import message_run_id
from agent.messaging.control_words import read_control
from agent.messaging.held_replies import HeldReplies
from agent.messaging.owner_words import OwnerWords
from agent.messaging.threads import Threads
from agent.pipeline.answers import AnswerRouter
from agent.pipeline.screening import OthersMessages
from agent.runs.interrupts import AlreadySettled, Ended
from agent.runs.reread import ended_earlier, lost_track
from agent.runs.stopping import Stopper
from agent.text.catalog import reason


class Triage:
    def __init__(
        self,
        threads: Threads,
        owner_words: OwnerWords,
        held: HeldReplies,
        others: OthersMessages,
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
