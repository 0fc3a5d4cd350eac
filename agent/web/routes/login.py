"""Logging in and out, and the check in front of everything that is the owner's."""

from flask import Blueprint, abort, current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from agent.core.errors import InputError
from agent.core.login_link import is_valid_code
from agent.text.catalog import Reason, reason
from agent.web.access import has_csrf_token, is_logged_in, log_in, matches, presented_token
from agent.web.revoked import Revoked
from agent.web.routes.context import count_wrong_token, services

blueprint = Blueprint("login", __name__)


def require_owner() -> ResponseReturnValue | None:
    settings, bearer = services.settings, presented_token()
    if not settings.web.token:
        abort(404, settings.translate("page.off"))
    if request.endpoint == "login.login" or matches(bearer, settings.web.token):
        return None  # no browser sends a bearer token unasked, so it needs no CSRF token
    if bearer or not is_logged_in(_revoked()):
        # A cookie can be made from a guessed token, so a bad one is a guess too.
        if bearer or current_app.config["SESSION_COOKIE_NAME"] in request.cookies:
            count_wrong_token()
        return _login_form(401)
    if request.method == "POST" and not has_csrf_token():
        abort(403, settings.translate("page.stale_form"))
    return None


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if request.method == "GET" and "once" in request.args:
        return _follow_link(request.args["once"])
    if request.method != "POST":
        return _login_form(200)
    if not matches(request.form.get("token", "").strip().encode(), services.settings.web.token):
        count_wrong_token()
        return _login_form(401, reason("page.wrong_token"))
    log_in()
    return redirect(url_for("pages.today"), 303)


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    if "csrf" in session:
        _revoke(session["csrf"])  # or a copy of the cookie would still work
    session.clear()
    return redirect(url_for(".login"), 303)


def _follow_link(code: str) -> ResponseReturnValue:
    if is_valid_code(code, services.settings.web.token, services.clock()) and _revoke(code):
        log_in()
    elif not is_logged_in(_revoked()):
        count_wrong_token()
        return _login_form(401, reason("page.dead_link"))
    return redirect(url_for("chat.conversation"), 303)


def _revoked() -> Revoked:
    return Revoked(services.settings.home)


def _revoke(secret: str) -> bool:
    try:
        return _revoked().add(secret)
    except OSError as error:
        raise InputError(reason("page.cannot_revoke", cause=str(error.strerror))) from None


def _login_form(status: int, problem: Reason | None = None) -> ResponseReturnValue:
    return render_template("login.html", problem=problem), status, {"WWW-Authenticate": 'Bearer realm="Morrow"'}
