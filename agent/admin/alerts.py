"""Setting and trying the alert routes. A route's URL is a secret, so messages name a route by its number."""

import json

from agent.admin import terminal
from agent.admin.settings_files import SettingsDraft
from agent.core.clock import system_clock
from agent.core.errors import InputError
from agent.core.settings import Settings
from agent.watch.routes import notify, open_route
from agent.watch.state import AlertMessage

_ABOUT_ROUTES = """
When Morrow cannot work, it tells you by a route that needs no calendar, mailbox or model. Give an Apprise URL, such as
ntfys://ntfy.sh/a-long-random-topic, bark://api.day.app/KEY or tgram://BOT_TOKEN/CHAT_ID."""
_ABOUT_HEARTBEAT = """
If this whole machine dies, only something outside it can tell you. Morrow pings a URL while it is healthy, such as
that of a check at healthchecks.io."""


def ask_for_routes(draft: SettingsDraft) -> None:
    """Asks only for what is not set."""
    if not draft.settings().alerts.urls:
        terminal.show(_ABOUT_ROUTES)
        terminal.ask("Alert URL (Enter to skip)", lambda url: set_routes(draft, url.split(), "The URL"), default="")
    if not draft.settings().heartbeat.url:
        terminal.show(_ABOUT_HEARTBEAT)
        terminal.ask("Heartbeat URL (Enter to skip)", lambda url: set_heartbeat(draft, url, "The URL"), default="")


def set_routes(draft: SettingsDraft, urls: list[str], source: str) -> None:
    """Adds to the routes that there are."""
    if not all(map(is_alert_route, urls)):
        raise InputError(f"{source}: Apprise knows no such route. One looks like ntfys://ntfy.sh/your-topic.")
    if urls:
        routes = dict.fromkeys((*draft.settings().alerts.urls, *urls))
        draft.set_secret("MORROW_ALERTS__URLS", json.dumps(list(routes)))


def set_heartbeat(draft: SettingsDraft, url: str, source: str) -> None:
    if url:
        draft.set_secret("MORROW_HEARTBEAT__URL", draft.checked("heartbeat", "url", url, source))


def is_alert_route(url: str) -> bool:
    try:
        open_route(url)
    except InputError:
        return False
    return True


def send_test_alert(url: str, settings: Settings) -> bool:
    title, body = settings.translate("admin.test_alert_title"), settings.translate("admin.test_alert_body")
    return notify(url, AlertMessage(key="test", title=title, body=body, created=system_clock(), good_news=True))
