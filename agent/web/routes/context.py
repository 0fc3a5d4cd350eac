"""The parts of the app that is serving this request."""

from typing import cast

from flask import current_app, g
from werkzeug.local import LocalProxy

from agent.web.access import Throttle
from agent.web.calendar_cache import CalendarCache
from agent.wiring import Services

services = cast(Services, LocalProxy(lambda: current_app.extensions["services"]))
calendar_cache = cast(CalendarCache, LocalProxy(lambda: current_app.extensions["calendar_cache"]))


def count_wrong_token() -> None:
    """Delays this answer if there have been many."""
    throttle: Throttle = current_app.extensions["throttle"]
    g.delay = throttle.failed(services.clock().timestamp())
