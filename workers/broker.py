"""How Celery reaches Redis."""

from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from celery.app.amqp import AMQP
from kombu import connection

RECONNECT_SECONDS = 1


class Connection(connection.Connection):
    def ensure_connection(self, *arguments: Any, **options: Any) -> Any:
        """Celery backs off to half a minute between tries, with no setting for it. Work would wait that long."""
        fixed_interval = {"interval_start": RECONNECT_SECONDS, "interval_step": 0, "interval_max": RECONNECT_SECONDS}
        return super().ensure_connection(*arguments, **fixed_interval | options)  # type: ignore[no-untyped-call]


class Messaging(AMQP):  # type: ignore[misc]
    Connection = Connection


def broker_url(redis_url: str) -> str:
    """The same server, in kombu's spelling."""
    url = urlsplit(redis_url)
    query = dict(parse_qsl(url.query))
    options = {name: value for name, value in query.items() if name.startswith("ssl_")}
    place, path = url.netloc, url.path
    if "password" in query and "@" not in place:
        place = f"{quote(query.get('username', ''), safe='')}:{quote(query['password'], safe='')}@{place}"
    if url.scheme == "unix":
        return f"redis+socket://{place}{path}?virtual_host={query.get('db', 0)}"
    if url.scheme == "rediss":  # left alone, kombu accepts any certificate
        options = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"} | options
    return f"{url.scheme}://{place}/{query.get('db', path.strip('/'))}?{urlencode(options)}".removesuffix("?")


def broker_settings(redis_url: str) -> dict[str, Any]:
    return {
        "broker_url": broker_url(redis_url),
        "broker_transport_options": {
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
            "health_check_interval": 15,
            # The ledger redelivers. Kombu's own record costs two writes a message, and kills the worker if Redis
            # restarts between them.
            "ack_emulation": False,
            "max_retries": 0,  # of a sender: a wake-up may be lost, but sending one must not hold up the work
        },
        "broker_connection_max_retries": None,  # of a worker, which waits for as long as it takes
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
    }
