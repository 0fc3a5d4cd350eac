"""Hear of new mail as it arrives, with IMAP's IDLE."""

import select
import time
from collections.abc import Callable
from threading import Event

from imapclient import IMAPClient

from agent.channels.imap.connection import ImapConnection
from agent.channels.imap.folders import INBOX
from agent.channels.imap.server import Server

_RENEW_SECONDS = 300  # routers forget a silent connection long before a server does
_STOP_SECONDS = 1
_GAP_SECONDS = 0.2  # a flood of mail makes few wake-ups


def watch_inbox(server: Server, on_mail: Callable[[], None], stop: Event) -> None:
    """Raises Outage when the connection is lost. A server that has no IDLE is left to the tick."""
    connection = ImapConnection(server)
    try:
        with connection.session() as client:
            if client.has_capability("IDLE"):
                client.select_folder(INBOX, readonly=True)
                while not stop.is_set():
                    _idle(client, on_mail, stop)
    finally:
        connection.close()
    stop.wait()


def _idle(client: IMAPClient, on_mail: Callable[[], None], stop: Event) -> None:
    client.idle()
    on_mail()  # for whatever came while nobody was listening
    renew_at = time.monotonic() + _RENEW_SECONDS
    while not stop.wait(_GAP_SECONDS) and time.monotonic() < renew_at:
        if select.select([client.socket()], [], [], _STOP_SECONDS)[0]:
            responses = client.idle_check(0)
            if not responses:  # how the library shows a closed connection; ending the IDLE then raises
                break
            if any(b"EXISTS" in response for response in responses):
                on_mail()
    client.idle_done()
