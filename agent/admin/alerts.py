"""Checking the alert routes. A route's URL is a secret, so messages name a route by its number."""

from agent.core.clock import system_clock
from agent.core.errors import InputError
from agent.core.settings import Settings
from agent.watch.routes import notify, open_route
from agent.watch.state import AlertMessage


def is_alert_route(url: str) -> bool:
    try:
        open_route(url)
    except InputError:
        return False
    return True


def send_test_alert(url: str, settings: Settings) -> bool:
    title, body = settings.translate("admin.test_alert_title"), settings.translate("admin.test_alert_body")
    return notify(url, AlertMessage(key="test", title=title, body=body, created=system_clock(), good_news=True))
