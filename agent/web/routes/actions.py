"""The buttons. Each is safe to press twice."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from agent.core.clock import parse_moment
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.messaging.waits import ANSWER_THREAD
from agent.text.catalog import reason
from agent.web.routes.context import failures, go_back, services
from agent.web.routes.pages import find_run

blueprint = Blueprint("actions", __name__)


@blueprint.post("/plan")
def plan() -> ResponseReturnValue:
    services.plans.request()
    return go_back(did="plan_paused" if services.pause.is_on() else "plan")


@blueprint.post("/pause")
def pause() -> ResponseReturnValue:
    services.pause.start()
    return go_back(did="pause")


@blueprint.post("/resume")
def resume() -> ResponseReturnValue:
    services.pause.end()
    services.enqueue("tick", "")
    return go_back(did="resume")


@blueprint.post("/answer/<key>")
def answer(key: str) -> ResponseReturnValue:
    """As a message, so that it is kept in the home and the planner hears of it like any other."""
    text, wait = request.form.get("text", ""), services.waits.asked_by(key)
    message_id = stable_key(key, text)
    if wait is None or not (wait.is_waiting() or (wait.answer and wait.answer.id == message_id)):
        raise InputError(reason("waits.closed"))
    services.conversation.post(text, id=message_id, thread=ANSWER_THREAD + wait.key)
    return go_back(did="answer")


@blueprint.post("/retry/<path:run_id>")
def retry(run_id: str) -> ResponseReturnValue:
    run = find_run(run_id)
    if not run.successor:  # a second press must not retry the retry
        services.retrier.retry(run)
    return go_back(did="retry")


@blueprint.post("/undo/<path:run_id>")
def undo(run_id: str) -> ResponseReturnValue:
    services.undo_inbox_changes(find_run(run_id))  # the run's page then shows what became of each change
    return go_back()


@blueprint.post("/dismiss/<path:run_id>")
def dismiss(run_id: str) -> ResponseReturnValue:
    failures.dismiss(find_run(run_id).id)
    return go_back(did="dismiss")


@blueprint.post("/dismiss")
def dismiss_all() -> ResponseReturnValue:
    """Only as far as the page showed: a failure that came since is still news."""
    failures.dismiss_until(parse_moment(request.args.get("until", ""), services.settings.zone))
    return go_back(did="dismiss")
