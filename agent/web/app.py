"""The web app: `/health` for anyone, `/phone` for the phone, and the pages for the owner."""

import hashlib
import math
import threading

from flask import Flask, Response, abort, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from agent.core.attachments import MOST_BYTES
from agent.core.errors import InputError, Outage
from agent.core.log import describe, log
from agent.core.settings import Settings
from agent.text.catalog import Reason, reason, verbatim
from agent.web.access import Cookies, Throttle
from agent.web.calendar_cache import CalendarCache
from agent.web.filters import install_filters
from agent.web.revoked import LOGIN_LASTS
from agent.web.routes import actions, chat, dav, files, held, hooks, login, messages, pages, public, tasks
from agent.web.routes.context import pause_state, this_page
from agent.web.views.attention import Failures
from agent.wiring import Services

LARGEST_BODY = 64 * 2**10
_LARGEST_MESSAGE = 384 * 2**10  # the longest text fits, at up to 12 bytes a character once it is escaped
MOST_AT_ONCE = 20  # requests other than /health
THREADS = MOST_AT_ONCE + 4  # so /health always finds one
_OWNERS = [
    each.blueprint for each in (login, pages, actions, held, tasks, chat, messages, files)
]  # these need the token or a login
_TAKE_FILES = ("chat.send", "messages.post")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; "
        "manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}


def create_app(services: Services, throttle: Throttle | None = None) -> Flask:
    settings = services.settings
    app = Flask(__name__)
    app.extensions.update(
        services=services,
        throttle=throttle or Throttle(),
        calendar_cache=CalendarCache(lambda: services.calendar, settings, services.clock),
        failures=Failures(services.ledger, services.flags),
    )
    app.session_interface = Cookies()
    app.config.update(
        MAX_CONTENT_LENGTH=LARGEST_BODY,
        SECRET_KEY=hashlib.sha256(f"morrow login {settings.web.token}".encode()).digest(),  # a new token ends them all
        SESSION_COOKIE_NAME=f"morrow-{settings.web.port}",  # browsers share cookies between ports
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=LOGIN_LASTS,
    )
    install_filters(app.jinja_env, settings, services.clock)
    app.jinja_env.globals.update(this_page=this_page, pause_state=pause_state)
    _limit_requests(app, settings)
    _explain_errors(app, settings)

    for blueprint in (public.blueprint, hooks.blueprint, dav.blueprint, *_OWNERS):
        app.register_blueprint(blueprint)
    for blueprint in _OWNERS:
        app.before_request_funcs.setdefault(blueprint.name, []).append(login.require_owner)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = "no-store"
        if g.get("delay"):
            response.headers["Retry-After"] = str(math.ceil(g.delay))
        return response

    return app


def _limit_requests(app: Flask, settings: Settings) -> None:
    slots = threading.BoundedSemaphore(MOST_AT_ONCE)

    @app.before_request
    def take_a_slot() -> None:
        largest = dav.LARGEST_BODY if request.blueprint == "dav" else LARGEST_BODY
        if request.endpoint in _TAKE_FILES and request.mimetype == "multipart/form-data":
            largest = request.max_content_length = MOST_BYTES + 2**20
            if (request.content_length or 0) > largest:
                abort(413, settings.translate("attachments.too_large", limit=MOST_BYTES // 2**20))
        elif request.endpoint in _TAKE_FILES:
            largest = request.max_content_length = _LARGEST_MESSAGE
        if (request.content_length or 0) > largest:
            abort(413, settings.translate("page.too_large", limit=largest))
        if request.endpoint not in ("public.health", "static"):
            g.has_slot = slots.acquire(blocking=False)
            if not g.has_slot:
                g.delay = 1
                abort(503, settings.translate("page.too_busy"))

    @app.teardown_request
    def free_the_slot(error: BaseException | None) -> None:
        if g.pop("has_slot", False):
            slots.release()


def _explain_errors(app: Flask, settings: Settings) -> None:
    @app.errorhandler(Exception)
    def explain(error: Exception) -> ResponseReturnValue:
        status, cause = _status_and_cause(error)
        text = settings.translate(cause)
        headers = (
            [each for each in error.get_headers() if each[0] == "Allow"] if isinstance(error, HTTPException) else []
        )
        if request.path in ("/health", "/phone") or request.path.startswith(("/api/", "/hooks/")):
            return jsonify(error=text), status, headers
        return render_template("problem.html", text=text), status, headers


def _status_and_cause(error: Exception) -> tuple[int, Reason]:
    if error is request.routing_exception:
        return getattr(error, "code", 404), reason("page.no_such_page")
    if isinstance(error, HTTPException):
        return error.code or 500, verbatim(error.description or error.name)
    if isinstance(error, InputError):
        return 400, error.reason
    if isinstance(error, Outage):
        return 503, reason("page.outage", service=error.service, cause=str(error))
    # Flask's own log would quote the exception, which may quote a mail.
    log.warning("a request failed", endpoint=request.endpoint, error=describe(error))
    return 500, reason("page.crashed")
