"""Tools that park a run. The call has no result yet, so resuming the conversation makes the same call again."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal, NoReturn

from agent.clones.clone import ROOT, Clone
from agent.clones.prompting import fence
from agent.clones.tool import Result, Tool, tool
from agent.core.channel import MAIL
from agent.core.clock import Clock
from agent.core.errors import InputError
from agent.core.run import RETENTION, Run, stable_key
from agent.core.secrets import Redactor
from agent.messaging.channels import Channels
from agent.messaging.limits import SendLimits
from agent.messaging.waits import LONGEST_WAIT, Answer, Wait, Waits
from agent.runs.interrupts import Ended, Waiting
from agent.runs.messages import RunMessages
from agent.runs.sending import REPLY, Sender
from agent.store.flags import Flags
from agent.store.progress import Effect
from agent.text.catalog import reason
from agent.text.strings import one_line, shorten
from agent.workspace.folders import Workspaces

WAITS_A_RUN = 10
OPEN_QUESTIONS = 20
LONGEST_QUESTION = 4000
_GRACE = timedelta(days=1)  # the tick ends a wait; if it cannot, the run wakes by itself this much later
_AFTER_DOWNTIME = timedelta(hours=1)


class Parking:
    def __init__(self, waits: Waits, channels: Channels, workspaces: Workspaces, flags: Flags, clock: Clock) -> None:
        self._waits = waits
        self._channels = channels
        self._workspaces = workspaces
        self._flags = flags
        self._clock = clock

    def key(self, clone: Clone) -> str:
        """Some providers use a call's id again in a later turn."""
        return stable_key(clone.run.id, "wait", clone.run.edition, clone.conversation.turns, clone.call_id)

    def begin(self, clone: Clone, kind: Literal["owner", "reply"], until: datetime, question: str = "") -> Wait:
        run, key = clone.run, self.key(clone)
        if clone.role.path != ROOT:
            raise InputError("Only the clone that gave you this job can wait. Say what you need in your last words.")
        if not self._flags.admit(f"waits:{run.id}", key, WAITS_A_RUN, RETENTION):
            raise InputError(f"A run may wait {WAITS_A_RUN} times at most. Finish with what you have.")
        clone.attempt.before_effect()
        return self._waits.begin(
            Wait(
                key=key,
                kind=kind,
                run_id=run.id,
                title=run.title,
                since=self._clock(),
                until=until,
                channel=self._channels.route(run.thread).channel if kind == "owner" else MAIL,
                question=question,
                exposed=run.grant.exposed,
                outside_title=run.outside_title,
                replies_seen=clone.conversation.replies_seen,
            )
        )

    def is_out_of_time(self, wait: Wait) -> bool:
        return not wait.is_waiting() or self._clock() >= self._last_moment(wait)

    def park(self, clone: Clone, wait: Wait) -> NoReturn:
        raise Waiting(wait.as_reason(clone.attempt.settings), self._last_moment(wait))

    def _last_moment(self, wait: Wait) -> datetime:
        """After Morrow has been down past it, the inbox first gets time to bring in an answer."""
        now, name = self._clock(), f"overdue:{wait.key}"
        if now < wait.until + _GRACE:
            return wait.until + _GRACE
        self._flags.set_once(name)
        return (self._flags.when(name) or now) + _AFTER_DOWNTIME

    def resume(self, clone: Clone, wait: Wait, text: str, answers: tuple[Answer, ...]) -> Result:
        attempt = clone.attempt
        files = [line for answer in answers for line in self._save_files(clone.run, answer)]
        attempt.save(lambda run: run.mark_woken(by_owner=wait.kind == "owner"))
        clone.conversation.sent_before_wait = set(attempt.effects())
        self._waits.table.update(wait.key, lambda each: each.become("taken"))
        now = self._clock().astimezone(attempt.settings.zone)
        listed = "\n\nAttachments, now in your workspace:\n" + fence("\n".join(files)) if files else ""
        exposed = any(answer.exposed for answer in answers)
        return Result(f"It is now {now:%A %Y-%m-%d %H:%M}. {text}{listed}", outside_text=exposed)

    def _save_files(self, run: Run, answer: Answer) -> list[str]:
        message = self._channels[answer.channel].fetch(answer.id) if answer.channel in self._channels.names else None
        lines = []
        for attachment in message.attachments if message else ():
            try:
                lines.append(self._workspaces.of(run).add_attachment(attachment.name, attachment.content))
            except InputError as error:
                lines.append(f"Not saved, so tell the owner: {error}")
        return lines


class QuestionTools:
    def __init__(
        self, parking: Parking, waits: Waits, sender: Sender, limits: SendLimits, redact: Redactor, clock: Clock
    ) -> None:
        self._parking = parking
        self._waits = waits
        self._sender = sender
        self._limits = limits
        self._redact = redact
        self._clock = clock

    @tool(reads="own", speaks=True)
    def ask_owner(self, clone: Clone, question: str) -> Result:
        """Ask what only the owner can decide, and wait, for days if need be. Returns their answer."""
        attempt, run, settings = clone.attempt, clone.run, clone.attempt.settings
        wait = self._waits.table.get(self._parking.key(clone)) or self._begin(clone, self._redact(question.strip()))
        if answer := wait.answer:
            told = reason("waits.answered", question=one_line(wait.question), answer=one_line(answer.text, 1000))
            effect = Effect(kind="answer", summary=told.words("en"), description=told, exposed=answer.exposed)
            attempt.record(stable_key(wait.key, "answer"), effect)
            return self._parking.resume(clone, wait, f"The owner answered:\n{answer.text}", (answer,))
        if self._parking.is_out_of_time(wait):
            raise Ended("missed", reason("waits.unanswered", question=one_line(wait.question)))
        until = settings.format_time(wait.until)
        how = "" if run.message_id else f"\n\n{settings.translate('waits.how', until=until)}"
        self._sender.answer(
            attempt, wait.key, settings.translate("waits.subject", title=run.title), wait.question + how
        )
        self._parking.park(clone, wait)

    def _begin(self, clone: Clone, question: str) -> Wait:
        if not 0 < len(question) <= LONGEST_QUESTION:
            raise InputError(f"A question holds between 1 and {LONGEST_QUESTION:,} characters.")
        if len(self._waits.questions()) >= OPEN_QUESTIONS:
            raise InputError(f"Not asked: the owner has {OPEN_QUESTIONS} questions open. Finish with what you have.")
        if not self._limits.admit_today(self._parking.key(clone), clone.run.thread):
            raise InputError("Not asked: today's cap on mail is reached (mail.daily_cap).")
        until = self._clock() + clone.attempt.settings.owner.answer_within
        return self._parking.begin(clone, "owner", until, question)


class ReplyWaitTools:
    def __init__(self, parking: Parking, waits: Waits, sender: Sender, clock: Clock) -> None:
        self._parking = parking
        self._waits = waits
        self._sender = sender
        self._clock = clock

    @tool(reads="mixed", speaks=True)  # `speaks`, so that it follows a mail that is sent in the same turn
    def wait_for_reply(self, clone: Clone, until: str) -> Result:
        """Wait until someone you mailed in this job answers, or until this ISO time. Returns their words, if any."""
        settings = clone.attempt.settings
        wait = self._waits.table.get(self._parking.key(clone)) or self._begin(clone, until)
        deadline = settings.format_time(wait.until)
        if replies := self._waits.replies_for(wait, clone.run):
            text = "\n".join(fence(f"From: {each.sender}\n\n{shorten(each.text, 10_000)}") for each in replies)
            result = self._parking.resume(clone, wait, f"An answer came. The owner has a copy.\n{text}", replies)
            clone.conversation.replies_seen = wait.replies_seen + len(replies)
            return result
        if self._parking.is_out_of_time(wait):
            held = "A mail that was held went out only if the owner approved it."
            return self._parking.resume(clone, wait, f"No answer came by {deadline}. {held}", ())
        if self._owes_a_word(clone):
            text = settings.translate("waits.will_wait", until=deadline)
            self._sender.answer(clone.attempt, wait.key, clone.run.title, text)
        self._parking.park(clone, wait)

    def _begin(self, clone: Clone, until: str) -> Wait:
        is_date = len(until.strip()) == len("2027-01-05")
        moment = clone.attempt.settings.parse_moment(f"{until.strip()}T18:00" if is_date else until)
        if not timedelta(0) < moment - self._clock() <= LONGEST_WAIT:
            raise InputError(f"until must lie ahead, by {LONGEST_WAIT.days} days at most.")
        return self._parking.begin(clone, "reply", moment)

    def _owes_a_word(self, clone: Clone) -> bool:
        """The owner wrote to it, and would otherwise hear nothing for days."""
        effects, run = clone.attempt.effects(), clone.run
        sent = {key for key, each in effects.items() if each.kind == REPLY} - clone.conversation.sent_before_wait
        return bool(run.message_id) and run.woken_by != "other" and not sent


class AnswerTools:
    """For an answer that code cannot tie to its question, such as one given on another channel."""

    def __init__(self, waits: Waits, messages: RunMessages) -> None:
        self._waits = waits
        self._messages = messages

    def offered(self) -> list[Tool]:
        return [replace(self.answer_question, details=self._listing)] if self._waits.questions() else []

    @tool(reads="own")
    def answer_question(self, clone: Clone, id: str) -> str:
        """If the owner's message answers one of these open questions, pass it to the task that waits."""
        wait = next((each for each in self._waits.table.open() if _short_id(each) == id.strip()), None)
        answer = Answer.of(self._messages.read(clone.run), exposed=clone.run.grant.exposed)

        def pass_on() -> str:
            if wait is None or not self._waits.answer(wait.key, answer):
                raise InputError("No open question has that id. It may have been answered, or have run out of time.")
            return "Passed on. That task goes on by itself: do not do its work."

        return clone.attempt.once(stable_key(clone.run.keys, "answer", id), "answer", reason("waits.passed"), pass_on)

    def _listing(self) -> str:
        """Outside text is left out, or every message would be exposed for as long as a question is open."""
        return " ".join(
            f"id {_short_id(wait)}, task {'(title withheld)' if wait.outside_title else one_line(wait.title, 100)}: "
            f"{'(its words are withheld)' if wait.exposed else one_line(wait.question, 300)}"
            for wait in self._waits.questions()
        )


def _short_id(wait: Wait) -> str:
    return wait.key[:8]
