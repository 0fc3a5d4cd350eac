"""Mail from a clone, and its last words. The event comes first, then the words that promise it."""

from agent.clones.clone import ROOT, Clone, SendBack
from agent.core.errors import InputError, Rejected
from agent.core.mailbox import Thread
from agent.core.run import stable_key
from agent.promises.finder import find_promise, without_promises
from agent.runs.follow_up import follow_up, follow_up_id, is_covered
from agent.runs.sending import LONGEST_BODY, REPLY, TO_OWNER, count_mail, mail_key, send, within_daily_cap
from agent.text.strings import code_block, escape_markdown, shorten


def send_from(clone: Clone, to: tuple[str, ...], subject: str, body: str, thread: Thread | None = None) -> str:
    key = mail_key(clone.attempt.run, to, subject, body)
    try:
        body = _with_promise_kept(clone, key, body)
    except SendBack as reason:
        raise InputError(str(reason)) from None
    count_mail(clone.attempt, key, to, body)
    return send(clone.attempt, key, to, subject, body, thread)


def reply_from(clone: Clone, body: str) -> str:
    """A mail gets one answer, from the clone that has the whole job."""
    run = clone.attempt.run
    to = (run.thread.sender if run.thread else clone.settings.owner.emails[0],)
    subject = run.thread.subject if run.thread else run.title
    if run.message_id and clone.brief.path != ROOT:
        raise InputError("Not sent: the clone that gave you this job answers the owner. Tell it in your last words.")
    if run.message_id and _has_sent(clone, REPLY) and mail_key(run, to, subject, body) not in clone.attempt.effects():
        raise InputError("Not sent: this mail has had its answer. Only if you have news since, use send_mail.")
    return send_from(clone, to, subject, body, run.thread)


def answer_mail(clone: Clone, words: str) -> None:
    if not _has_sent(clone, REPLY):
        _mail_last_words(clone, words)


def answer_task(clone: Clone, words: str) -> None:
    task = clone.attempt.task
    if task and task.notify and not _has_sent(clone, REPLY, TO_OWNER):
        _mail_last_words(clone, words)


def _has_sent(clone: Clone, *kinds: str) -> bool:
    return any(each.kind in kinds and each.run == clone.attempt.run.id for each in clone.attempt.effects().values())


def _mail_last_words(clone: Clone, words: str) -> None:
    run, settings = clone.attempt.run, clone.settings
    key = stable_key(run.keys, "last words", run.edition)
    body = _with_promise_kept(clone, key, shorten(words, LONGEST_BODY) or settings.say("Done.", "已完成。"))
    if not within_daily_cap(clone.services, key):
        text = f"**mail.daily_cap**: {escape_markdown(run.title)}\n\n{code_block(shorten(body, 4000))}"
        return clone.services.notices.tell(key, text, exposed=run.grant.exposed)
    to = run.thread.sender if run.thread else settings.owner.emails[0]
    send(clone.attempt, key, (to,), run.title, body, run.thread)


def _with_promise_kept(clone: Clone, key: str, body: str) -> str:
    services, attempt, conversation = clone.services, clone.attempt, clone.conversation
    promise = find_promise(body[:LONGEST_BODY], services.clock(), clone.settings.zone)
    if promise is None or key in attempt.effects() or is_covered(services, attempt.run, promise):
        return body
    if conversation.sent_back in (None, conversation.turns):
        conversation.sent_back = conversation.turns
        raise SendBack(
            f"Not sent: “{shorten(promise.words, 300)}” promises later work, and nothing is scheduled for it. "
            "Schedule it or take it out, then give the whole message again."
        )
    try:
        attempt.once(
            follow_up_id(attempt.run),
            "follow-up",
            f"scheduled a follow-up: {shorten(promise.words, 200)}",
            lambda: follow_up(services, attempt.run, attempt.task, promise).key,
        )
    except (InputError, Rejected):
        note = clone.settings.say(
            "(The later work could not be put on the calendar, so it is not promised.)",
            "（后面的工作未能加入日历，因此不作承诺。）",
        )
        return f"{without_promises(body)}\n\n{note}".strip()
    return body
