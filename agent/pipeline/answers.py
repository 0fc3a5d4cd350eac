"""Tie an incoming message to the parked run that it answers, with no model."""

from agent.core.channel import BROWSER, IncomingMessage
from agent.messaging.threads import Threads, Turn
from agent.messaging.waits import ANSWER_THREAD, Answer, Wait, Waits


class AnswerRouter:
    def __init__(self, waits: Waits, threads: Threads) -> None:
        self._waits = waits
        self._threads = threads

    def take_owner_answer(self, message: IncomingMessage) -> bool:
        """True when the message is the direct answer to an open question, and so needs no run of its own."""
        answer = Answer.of(message, exposed=self._holds_outside_text(message))
        if message.thread.channel == BROWSER and message.thread.id.startswith(ANSWER_THREAD):
            return self._waits.answer(message.thread.id.removeprefix(ANSWER_THREAD), answer)
        asked = [(turn, self._waits.asked_by(turn.key)) for turn in self._morrows_turns(message)]
        if taken := next((wait for _, wait in asked if wait and wait.answer and wait.answer.id == message.id), None):
            return self._waits.answer(taken.key, answer)  # a crash came before its run was opened
        wait = _answered(message, asked) if message.text.strip() else None
        return wait is not None and self._waits.answer(wait.key, answer)

    def take_third_party_reply(self, message: IncomingMessage) -> None:
        """Only from a person whom the run wrote to. An away message is no answer, and nor is a stranger's."""
        if message.author != "outsider":
            return
        for turn in reversed(self._morrows_turns(message)):
            if turn.run and message.thread.sender in turn.address.split(", "):
                return self._waits.add_reply(turn.run, Answer.of(message))

    def _holds_outside_text(self, message: IncomingMessage) -> bool:
        """As its turn was recorded, which also catches a quote that the owner's app did not mark."""
        history = self._threads.get(message.thread.key)
        return history is not None and any(turn.exposed for turn in history.turns if turn.id == message.id)

    def _morrows_turns(self, message: IncomingMessage) -> list[Turn]:
        history = self._threads.get(message.thread.key)
        return [turn for turn in history.turns if turn.author == "morrow"] if history else []


def _answered(message: IncomingMessage, asked: list[tuple[Turn, Wait | None]]) -> Wait | None:
    """A reply to the question itself, or the next message while it is Morrow's latest and its thread's only one."""
    target = message.replies_to or (message.replied_to.id if message.replied_to else "")
    for turn, wait in asked:
        if turn.id == target:
            return wait
    if target and message.thread.is_chat:
        return None
    seen = [wait for turn, wait in asked if turn.at.replace(microsecond=0) <= message.received]
    still_open = {wait.key for wait in seen if wait and wait.is_waiting()}
    return seen[-1] if seen and seen[-1] and still_open == {seen[-1].key} else None
