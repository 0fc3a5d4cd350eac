"""The routes that need no login: `/health` is for anyone, and `/phone` has a token of its own."""

from flask import Blueprint, abort, jsonify, request
from flask.typing import ResponseReturnValue

from agent.core.log import log_and_continue
from agent.store.phone import Phone
from agent.web.access import matches, presented_token
from agent.web.phone_reports import read_report
from agent.web.routes.context import count_wrong_token, services

blueprint = Blueprint("public", __name__)


@blueprint.get("/health")
def health() -> ResponseReturnValue:
    verdict = services.status.health()
    if verdict.has_redis and request.user_agent.string.startswith("morrow-watchdog"):
        with log_and_continue("noting the watchdog's visit"):
            services.vitals.succeeded("watched")
    return jsonify(verdict.public()), 200 if verdict.healthy else 503


@blueprint.post("/phone")
def phone() -> ResponseReturnValue:
    token = services.settings.phone.token
    if not token:
        abort(404, "This is off: phone.token is not set.")
    if not matches(presented_token(basic=True), token):
        count_wrong_token()
        error = "Send phone.token as a bearer token or as the Basic password."
        return jsonify(error=error), 401, {"WWW-Authenticate": 'Basic realm="Morrow"'}
    if report := read_report(request.get_data(), services.clock()):
        Phone(services.store).record(report)
    return jsonify([])  # OwnTracks reads the answer as a list of commands
