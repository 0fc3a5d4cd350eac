"""The owner's control words. They use no model, so they work when Claude is down or the budget is gone."""

from datetime import datetime

from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.runs.attempt import Attempt
from agent.runs.sending import within_thread_cap
from agent.text.strings import escape_markdown
from agent.wiring import Services


def pause(services: Services, until: datetime | None = None) -> None:
    services.pause.start(until)


def resume(services: Services) -> None:
    services.pause.end()
    services.enqueue("tick", "")


def obey(attempt: Attempt) -> str:
    services, run, key = attempt.services, attempt.run, stable_key(attempt.run.keys, "control")
    word, _, code = run.title.partition(" ")
    answer = attempt.once(key, "control", run.title, lambda: _act(services, word, code, run.root))
    if run.thread and within_thread_cap(services, run, run.thread):
        exposed = run.grant.exposed or word not in ("pause", "resume")  # the others' answers hold titles
        services.notifier.send(key, run.thread.subject, answer, run.thread, exposed)
    return answer


def _act(services: Services, word: str, code: str, run_id: str) -> str:
    say = services.settings.say
    if word == "pause":
        pause(services)
        return say("Paused. Write “resume” to go on.", "已暂停。回复“恢复”即可继续。")
    if word == "resume":
        resume(services)
        return say("Resumed.", "已恢复。")
    if word == "status":
        from agent.runs.status import status_text

        return status_text(services)
    try:
        approval = services.approvals.decide(code, "approved" if word == "approve" else "rejected", by=run_id)
    except InputError as error:
        return str(error)
    verdict = say("Approved: ", "已批准：") if word == "approve" else say("Rejected: ", "已拒绝：")
    return verdict + escape_markdown(approval.summary)
