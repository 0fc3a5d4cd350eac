"""The web app: `/health` for anyone, `/phone` for the phone, and the pages for the owner."""

import hashlib
import math
import threading
from datetime import timedelta

from flask import Flask, Response, abort, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from agent.core.errors import InputError, Outage
from agent.core.log import describe, log
from agent.web.access import Cookies, Throttle
from agent.web.calendar_cache import CalendarCache
from agent.web.filters import install_filters
from agent.web.routes import actions, dav, login, messages, pages, public
from agent.wiring import Services

LARGEST_BODY = 64 * 2**10
LOGIN_LASTS = timedelta(days=30)
MOST_AT_ONCE = 20  # requests other than /health
THREADS = MOST_AT_ONCE + 4  # so /health always finds one
_OWNERS = (login.blueprint, pages.blueprint, actions.blueprint, messages.blueprint)  # these need the token or a login
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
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
    _limit_requests(app)
    _explain_errors(app)

    for blueprint in (public.blueprint, dav.blueprint, *_OWNERS):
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


def _limit_requests(app: Flask) -> None:
    slots = threading.BoundedSemaphore(MOST_AT_ONCE)

    @app.before_request
    def take_a_slot() -> None:
        largest = dav.LARGEST_BODY if request.blueprint == "dav" else LARGEST_BODY
        if (request.content_length or 0) > largest:
            abort(413, f"The body is larger than the limit of {largest:,} bytes.")
        if request.endpoint not in ("public.health", "static"):
            g.has_slot = slots.acquire(blocking=False)
            if not g.has_slot:
                g.delay = 1
                abort(503, "Too many requests are in progress. Try again in a moment.")

    @app.teardown_request
    def free_the_slot(error: BaseException | None) -> None:
        if g.pop("has_slot", False):
            slots.release()


def _explain_errors(app: Flask) -> None:
    @app.errorhandler(Exception)
    def explain(error: Exception) -> ResponseReturnValue:
        headers: list[tuple[str, str]] = []
        if isinstance(error, HTTPException):
            status, text = error.code or 500, error.description or error.name
            headers = [header for header in error.get_headers() if header[0] == "Allow"]
        elif isinstance(error, InputError | Outage):
            status, text = 400 if isinstance(error, InputError) else 503, str(error)
        else:  # Flask's own log would quote the exception, which may quote a mail
            log.warning("a request failed", endpoint=request.endpoint, error=describe(error))
            status, text = 500, "Morrow could not answer this. Its log says where it went wrong."
        if request.path in ("/health", "/phone") or request.path.startswith("/api/"):
            return jsonify(error=text), status, headers
        return render_template("problem.html", text=text), status, headers
