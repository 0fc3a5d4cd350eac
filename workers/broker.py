"""How Celery reaches Redis."""

from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import kombu
from celery.app.amqp import AMQP

RECONNECT_SECONDS = 1


class Connection(kombu.Connection):  # type: ignore[misc]
    def ensure_connection(self, *arguments: Any, **options: Any) -> Any:
        """Celery backs off to half a minute between tries, with no setting for it. Work would wait that long."""
        steady = {"interval_start": RECONNECT_SECONDS, "interval_step": 0, "interval_max": RECONNECT_SECONDS}
        return super().ensure_connection(*arguments, **steady | options)


class Messaging(AMQP):  # type: ignore[misc]
    Connection = Connection


def broker_url(redis_url: str) -> str:
    """The same server, in kombu's spelling."""
    address, query = redis_url.partition("?")[0], dict(parse_qsl(urlsplit(redis_url).query))
    if "db" in query:
        query["virtual_host"] = query.pop("db")
    if address.startswith("rediss://"):
        query.setdefault("ssl_cert_reqs", "required")  # left alone, kombu accepts any certificate
    if address.startswith("unix://"):
        address = address.replace("unix", "redis+socket", 1)
    return f"{address}?{urlencode(query)}" if query else address


def broker_settings(redis_url: str) -> dict[str, Any]:
    return {
        "broker_url": broker_url(redis_url),
        "broker_transport_options": {
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
            "health_check_interval": 15,
            "max_retries": 0,  # of a sender: a wake-up may be lost, but sending one must not hold up the work
        },
        "broker_connection_max_retries": None,  # of a worker, which waits for as long as it takes
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
    }
