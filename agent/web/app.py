"""The web app."""

from flask import Flask, Response, jsonify, request

from agent.core.log import contained
from agent.runs.services import Services
from agent.runs.status import health_of

THREADS = 24


def create_app(services: Services) -> Flask:
    app = Flask(__name__)

    @app.get("/health")
    def health() -> tuple[Response, int]:
        if request.user_agent.string.startswith("morrow-watchdog"):
            with contained("noting the watchdog's visit"):
                services.vitals.succeeded("watched")
        now = health_of(services)
        return jsonify(now.public()), 200 if now.healthy else 503

    return app
