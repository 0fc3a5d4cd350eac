"""Send the text of a task's `say:` line, with no model."""

from agent.core.run import stable_key
from agent.messaging.limits import SendLimits
from agent.runs.attempt import Attempt
from agent.runs.sending import Sender
from agent.store.notices import Notices


def send_reminder(attempt: Attempt, sender: Sender, limits: SendLimits, notices: Notices) -> str:
    run, task = attempt.run, attempt.task
    assert task is not None
    text, key = f"{task.directives.say}\n{task.body}".strip(), stable_key(run.keys, "say", run.edition)
    if limits.admit_today(key, run.thread):
        sender.answer(attempt, key, run.title, text)
    else:  # past the day's cap on mail, only the digest still goes out
        notices.tell(key, text, exposed=run.grant.exposed)
    return text
