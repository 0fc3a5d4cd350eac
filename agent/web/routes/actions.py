"""The buttons."""

from typing import Literal

from flask import Blueprint, redirect, url_for
from flask.typing import ResponseReturnValue

from agent.web.routes.context import services

blueprint = Blueprint("actions", __name__)


@blueprint.post("/plan")
def plan() -> ResponseReturnValue:
    services.plans.request()
    return _done("plan")


@blueprint.post("/pause")
def pause() -> ResponseReturnValue:
    services.pause.start()
    return _done("pause")


@blueprint.post("/resume")
def resume() -> ResponseReturnValue:
    services.pause.end()
    services.enqueue("tick", "")
    return _done("resume")


@blueprint.post("/held/<code>/<any(approved, rejected):verdict>")
def decide(code: str, verdict: Literal["approved", "rejected"]) -> ResponseReturnValue:
    services.approvals.decide(code, verdict, by=f"page:{verdict}")  # the same `by` again is no error
    services.enqueue("post", "")
    return _done(verdict)


def _done(what: str) -> ResponseReturnValue:
    return redirect(url_for("pages.today", did=what), 303)
