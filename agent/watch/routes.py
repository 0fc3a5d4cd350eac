"""Apprise for alerts, and a plain request for the heartbeat. Their URLs are secrets and are never logged."""

import logging
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from agent.core.errors import InputError
from agent.core.log import log
from agent.core.run import stable_key
from agent.watch.state import AlertMessage

if TYPE_CHECKING:
    from apprise import Apprise

Route = Callable[[AlertMessage], bool]  # true when the message was taken
_PING_SECONDS = 10


def apprise_routes(urls: Iterable[str]) -> dict[str, Route]:
    return {stable_key("route", url)[:8]: partial(notify, url) for url in urls}


def open_route(url: str) -> "Apprise":
    from apprise import Apprise  # large, and a healthy day never needs it

    logging.getLogger("apprise").disabled = True  # it quotes URLs
    route = Apprise()
    if not route.add(url):
        raise InputError("not an Apprise URL, such as ntfys://ntfy.sh/your-topic")
    return route


def notify(url: str, message: AlertMessage) -> bool:
    kind = "success" if message.good_news else "failure"
    return bool(open_route(url).notify(message.body, message.title, notify_type=kind, body_format="text"))


def ping(url: str) -> bool:
    import requests  # slow to import, and most homes have no heartbeat

    try:
        with requests.get(url, timeout=_PING_SECONDS, stream=True) as answer:
            if not answer.ok:
                log.warning("the heartbeat was refused", status=answer.status_code)
            return answer.ok
    except requests.RequestException as error:
        log.warning("the heartbeat was not delivered", error=type(error).__name__)
        return False
