"""The parts of the app that is serving this request, and what every route does with them."""

import re
from datetime import datetime
from typing import NamedTuple, cast
from urllib.parse import parse_qsl, quote, urlencode

from flask import current_app, g, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.local import LocalProxy

from agent.core.errors import InputError
from agent.web.access import Throttle
from agent.web.calendar_cache import CalendarCache
from agent.web.views.attention import Failures
from agent.wiring import Services

services = cast(Services, LocalProxy(lambda: current_app.extensions["services"]))
calendar_cache = cast(CalendarCache, LocalProxy(lambda: current_app.extensions["calendar_cache"]))
failures = cast(Failures, LocalProxy(lambda: current_app.extensions["failures"]))

_OUR_PAGE = re.compile(r"/(?!/)[!-\[\]-~]*")  # browsers read "//" and "/\" as another host


def count_wrong_token() -> None:
    """Delays this answer if there have been many."""
    throttle: Throttle = current_app.extensions["throttle"]
    g.delay = throttle.failed(services.clock().timestamp())


def go_back(**query: str) -> ResponseReturnValue:
    """To the page that the form was on."""
    back = request.form.get("back", "")
    path, _, old = (back if _OUR_PAGE.fullmatch(back) else "/").partition("?")
    return redirect(f"{path}?{urlencode(dict(parse_qsl(old)) | query)}", 303)


def this_page(**changes: object) -> str:
    """This page's address with some arguments changed, or with None removed. `did` is shown once, so it is dropped."""
    arguments = {**request.args.to_dict(), "did": None, **changes}
    query = urlencode({name: value for name, value in arguments.items() if value is not None})
    return quote(request.path, safe="/:") + (f"?{query}" if query else "")


class PauseState(NamedTuple):
    on: bool
    until: datetime | None = None


def pause_state() -> PauseState:
    try:
        state = services.state.read()
    except InputError:  # health names the damaged file
        return PauseState(False)
    return PauseState(state.is_paused(services.clock()), state.paused_until)
