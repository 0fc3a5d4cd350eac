"""`/dav/`: the built-in calendar, for the owner's calendar app. The password is the web token, with any username."""

from typing import TYPE_CHECKING

from flask import Blueprint, Response, abort, current_app, redirect, request
from flask.typing import ResponseReturnValue

from agent.web.access import matches, presented_token
from agent.web.routes.context import count_wrong_token, services

if TYPE_CHECKING:
    from agent.calendars.builtin.server import CalDavServer

PREFIX = "/dav"
LARGEST_BODY = 2**20  # a series carries a copy of its description for each stamped instance
_METHODS = ["GET", "HEAD", "OPTIONS", "PUT", "DELETE", "PROPFIND", "PROPPATCH", "REPORT", "MKCOL", "MKCALENDAR"]

blueprint = Blueprint("dav", __name__)


@blueprint.before_request
def require_built_in_calendar() -> None:
    if services.settings.calendar_kind != "builtin" or not services.settings.web.token:
        abort(404)


@blueprint.route("/.well-known/caldav", methods=_METHODS, strict_slashes=False)
@blueprint.route("/", methods=["PROPFIND"])
def discover() -> ResponseReturnValue:
    return redirect(f"{request.script_root}{PREFIX}/", 301)


@blueprint.route(f"{PREFIX}/", methods=_METHODS, strict_slashes=False)
@blueprint.route(f"{PREFIX}/<path:_path>", methods=_METHODS)
def serve(_path: str = "") -> ResponseReturnValue:
    password = presented_token(basic=True)
    if not matches(password, services.settings.web.token):
        if password:  # an app asks once without any, to learn how to log in
            count_wrong_token()
        return Response(status=401, headers={"WWW-Authenticate": 'Basic realm="Morrow calendar", charset="UTF-8"'})
    path = request.environ["PATH_INFO"].removeprefix(PREFIX) or "/"
    environ = request.environ | {"SCRIPT_NAME": request.script_root + PREFIX, "PATH_INFO": path}
    response = Response.from_app(_server(), environ, buffered=True)
    if request.method == "PUT" and response.status_code < 300:
        services.enqueue("calendar", "")  # the task may start before the next tick
    return response


def _server() -> "CalDavServer":
    if "dav" not in current_app.extensions:
        from agent.calendars.builtin.server import CalDavServer  # Radicale is loaded only once an app connects

        current_app.extensions["dav"] = CalDavServer(services.settings.home)
    server: CalDavServer = current_app.extensions["dav"]
    return server
