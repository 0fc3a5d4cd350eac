"""One logged-in IMAP connection, kept between calls. Whatever goes wrong with it is an Outage."""

import os
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from agent.channels.imap.server import Server
from agent.core.errors import Outage
from agent.text.catalog import reason

_RESPONSE_CODE = re.compile(r"\[([A-Z-]{2,30})[\] ]")
_FULL = re.compile(r"OVERQUOTA|over ?quota|quota exceeded|mailbox (?:is )?full", re.I)
_BUSY = re.compile(r"\[(?:UNAVAILABLE|LIMIT|INUSE|SERVERBUG)\]|too many|try again", re.I)


class MailboxFull(Outage):
    def __init__(self) -> None:
        super().__init__("IMAP", "the mailbox is full", fix=reason("mailbox.fix_full"))


class ImapConnection:
    """Connects on first use. Threads take turns, and a forked child makes a connection of its own."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._lock = threading.Lock()
        self._client: IMAPClient | None = None
        self._pid = os.getpid()

    @contextmanager
    def session(self) -> Iterator[IMAPClient]:
        if self._pid != os.getpid():
            self._lock, self._client, self._pid = threading.Lock(), None, os.getpid()
        with self._lock:
            try:
                yield self._live_client()
            except BaseException as error:
                self.close()  # an interrupted command leaves its answer unread
                if isinstance(error, OSError | IMAPClientAbortError):
                    raise self._server.unreachable(error) from None
                if isinstance(error, IMAPClientError):
                    raise self._refusal(str(error)) from None
                raise

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                client.shutdown()

    def _live_client(self) -> IMAPClient:
        if self._client:
            with suppress(OSError, IMAPClientError):  # servers drop idle connections
                self._client.noop()
                return self._client
            self.close()
        server = self._server
        context = None if server.security == "none" else server.tls_context()
        client = self._client = IMAPClient(
            server.host, server.port, ssl=server.security == "tls", ssl_context=context, timeout=server.timeout
        )
        client.normalise_times = False
        # The library writes a search in pieces, and each would wait some 40 ms for the last one's acknowledgement.
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if server.security == "starttls":
            if not client.has_capability("STARTTLS"):
                raise server.lacks_starttls()
            client.starttls(context)
        self._log_in(client)
        if client.has_capability("ID"):  # 163.com and 126.com open no folder until the client has named itself
            client.id_({"name": "Morrow"})
        return client

    def _log_in(self, client: IMAPClient) -> None:
        username, password = self._server.username, self._server.password
        # LOGIN is the most widely accepted, but it can carry only printable ASCII.
        is_plain_text = all(" " <= character <= "~" for character in username + password)
        try:
            (client.login if is_plain_text else client.plain_login)(username, password)
        except LoginError as error:
            # The library reports a connection that was lost during the login in the same way.
            if isinstance(error.__context__, IMAPClientAbortError):
                raise self._server.unreachable(error.__context__) from None
            if _BUSY.search(str(error)):
                raise self._refusal(str(error)) from None
            raise self._server.wrong_password() from None

    def _refusal(self, answer: str) -> Outage:
        """A server's own words may quote a mail or a search, so only its response code is kept."""
        if _FULL.search(answer):
            return MailboxFull()
        code = _RESPONSE_CODE.search(answer)
        return self._server.outage(f"{self._server.host} refused a command" + (f" ({code[1]})" if code else ""))
