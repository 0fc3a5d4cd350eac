"""Decide, edit and always allow what is held. Each button is safe to press twice."""

from typing import Literal

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from agent.core.channel import OutgoingMessage
from agent.core.errors import InputError
from agent.core.run import stable_key
from agent.messaging.held import Approval
from agent.web.routes.context import go_back, services
from agent.web.routes.pages import MOST_HELD_SHOWN

blueprint = Blueprint("held", __name__)


@blueprint.post("/held/<code>/<any(approved, rejected, always):verdict>")
def decide(code: str, verdict: Literal["approved", "rejected", "always"]) -> ResponseReturnValue:
    state: Literal["approved", "rejected"] = "rejected" if verdict == "rejected" else "approved"
    # The same `by` again is no error.
    approval = services.approvals.decide(code, state, by=f"page:{state}", always=verdict == "always")
    return _show_decided(approval, "always" if verdict == "always" else "")


@blueprint.get("/held/<code>/edit")
def edit(code: str) -> ResponseReturnValue:
    approval, mail = _held_mail(code)
    is_held = services.approvals.fate(approval)[0] == "held"
    problem = None if is_held else services.approvals.why_closed(approval)
    return render_template("edit_held.html", approval=approval, subject=mail.subject, body=mail.body, problem=problem)


@blueprint.post("/held/<code>/edit")
def send_edited(code: str) -> ResponseReturnValue:
    """When it cannot be sent, the form comes back with what the owner typed."""
    approval, mail = _held_mail(code)
    subject, body = request.form.get("subject", mail.subject), request.form.get("body", "").replace("\r\n", "\n")
    try:
        services.approvals.decide(code, "approved", by=f"page:{stable_key(subject, body)}", edit=(subject, body))
    except InputError as error:
        return render_template(
            "edit_held.html", approval=approval, subject=subject, body=body, problem=error.reason
        ), 400
    return _show_decided(approval)


@blueprint.post("/allowed/remove")
def disallow() -> ResponseReturnValue:
    services.approvals.allowed.remove(request.args.get("address", ""))
    return go_back(did="disallow")


def _held_mail(code: str) -> tuple[Approval, OutgoingMessage]:
    approval = services.approvals.table.get(code)
    if approval is None:
        abort(404, services.settings.translate("approvals.unknown_code", code=code))
    if not isinstance(approval.action, OutgoingMessage):
        abort(404, services.settings.translate("approvals.only_mail_is_edited"))
    return approval, approval.action


def _show_decided(approval: Approval, did: str = "") -> ResponseReturnValue:
    decided = [*request.form.get("decided", "").split(), approval.key]
    return go_back(decided=" ".join(decided[-MOST_HELD_SHOWN:]), **{"did": did} if did else {})
