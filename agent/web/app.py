"""The web app: `/health` for anyone, `/phone` for the phone, and the pages for the owner."""

import hashlib
import math
import threading
from datetime import timedelta

from flask import Flask, Response, abort, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from agent.core.errors import InputError, Outage
from agent.core.log import describe, log, log_and_continue
from agent.store.phone import Phone
from agent.web.guard import Brake, Cookies, matches, presented_token
from agent.web.pages import pages
from agent.web.reports import read_report
from agent.web.wording import install_wording
from agent.wiring import Services

LARGEST_BODY = 64 * 2**10
LOGIN_LASTS = timedelta(days=30)
MOST_AT_ONCE = 20  # requests other than /health
THREADS = MOST_AT_ONCE + 4  # so /health always finds one
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}


def create_app(services: Services, brake: Brake | None = None) -> Flask:
    settings, brake = services.settings, brake or Brake()
    app = Flask(__name__)
    app.session_interface = Cookies()
    app.config.update(
        MAX_CONTENT_LENGTH=LARGEST_BODY,
        SECRET_KEY=hashlib.sha256(f"morrow login {settings.web.token}".encode()).digest(),  # a new token ends them all
        SESSION_COOKIE_NAME=f"morrow-{settings.web.port}",  # browsers share cookies between ports
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=LOGIN_LASTS,
    )
    install_wording(app, services)
    _limit(app)
    _explain_errors(app)

    def refuse() -> None:
        """Count a failure, and slow its answer if there have been many."""
        g.delay = brake.failed(services.clock().timestamp())

    app.register_blueprint(pages(services, refuse))

    @app.get("/health")
    def health() -> ResponseReturnValue:
        now = services.status.health()
        redis_answers = all(check.ok for check in now.checks if check.name == "redis")
        if redis_answers and request.user_agent.string.startswith("morrow-watchdog"):
            with log_and_continue("noting the watchdog's visit"):
                services.vitals.succeeded("watched")
        return jsonify(now.public()), 200 if now.healthy else 503

    @app.post("/phone")
    def phone() -> ResponseReturnValue:
        if not settings.phone.token:
            abort(404, "This is off: phone.token is not set.")
        if not matches(presented_token(basic=True), settings.phone.token):
            refuse()
            error = "Send phone.token as a bearer token or as the Basic password."
            return jsonify(error=error), 401, {"WWW-Authenticate": 'Basic realm="Morrow"'}
        if report := read_report(request.get_data(), services.clock()):
            Phone(services.store).record(report)
        return jsonify([])  # OwnTracks reads the answer as a list of commands

    @app.after_request
    def seal(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = "no-store"
        if g.get("delay"):
            response.headers["Retry-After"] = str(math.ceil(g.delay))
        return response

    return app


def _limit(app: Flask) -> None:
    seats = threading.BoundedSemaphore(MOST_AT_ONCE)

    @app.before_request
    def take_a_seat() -> None:
        if (request.content_length or 0) > LARGEST_BODY:
            abort(413, f"The body is larger than the limit of {LARGEST_BODY:,} bytes.")
        if request.endpoint not in ("health", "static"):
            g.seated = seats.acquire(blocking=False)
            if not g.seated:
                g.delay = 1
                abort(503, "Too many requests are in progress. Try again in a moment.")

    @app.teardown_request
    def leave(error: BaseException | None) -> None:
        if g.pop("seated", False):
            seats.release()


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
        if request.path in ("/health", "/phone"):
            return jsonify(error=text), status, headers
        return render_template("problem.html", text=text), status, headers
