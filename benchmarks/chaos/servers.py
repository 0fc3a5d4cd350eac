"""The calendar and the mailbox of a campaign: the steps at which a fault strikes, their outages, and what they hold."""

import os
import re
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

from agent.sandbox import Sandbox
from benchmarks.chaos.faults import OUTAGE_SECONDS, refuse
from tests.support.mail_servers import Dovecot, MailAccount
from tests.support.radicale import RadicaleServer


class OnGoogle:
    steps = (
        "claude.messages",
        "gmail.drafts.create",
        "gmail.drafts.send",
        "calendar.events.insert",
        "calendar.events.patch",
    )

    def __init__(self, sandbox):
        self.sandbox, self.mail, self.settings = sandbox, sandbox.gmail, {}
        self.outages = {
            f"{status} from {service}": partial(refuse, service, status)
            for service in ("calendar", "gmail")
            for status in (429, 503)
        }

    def strike_at(self, when, step, strike):
        getattr(self.sandbox, when)(step, strike)

    def add_task(self, title):
        return self.sandbox.calendar.add(title, _now())["id"]

    def stamp(self, event):
        return self.sandbox.calendar.get(event).get("location", "")

    def count_events(self, title):
        return sum(event["summary"] == title for event in self.sandbox.calendar.events())

    def is_handled(self, mail):
        return "morrow-handled" in self.mail.labels(mail)


class OnOpenServers:
    steps = ("claude.messages", "SMTP data", "CalDAV PUT")

    def __init__(self, sandbox, radicale, mail):
        self.sandbox, self.mail = sandbox, mail
        self._calendar, self._planned, self._titles = radicale.new_calendar(), {}, {}
        self._files = radicale.folder / f"data/collection-root{self._calendar.url.removeprefix(radicale.url)}"
        self.relay = _Relay(radicale.url, lambda: sandbox.clock(), self._reached)
        mail.on_recipient = partial(self._reached, "before", "SMTP data")
        mail.on_sent = lambda sent: self._reached("after", "SMTP data")
        caldav = self._calendar.settings | {"url": self._calendar.url.replace(radicale.url, self.relay.url)}
        self.settings = {"google": {"calendar_id": None}, "caldav": caldav, "mailbox": mail.settings}
        self.outages = {
            "Radicale stops": partial(_stop, radicale),
            "Dovecot stops": partial(_stop, mail.dovecot),
            "451 from SMTP": partial(_defer, mail.smtp),
        }

    def strike_at(self, when, step, strike):
        if step.startswith("claude"):
            getattr(self.sandbox, when)(step, strike)
        else:
            self._planned[when, step] = strike

    def _reached(self, when, step):
        if strike := self._planned.pop((when, step), None):
            strike()

    def add_task(self, title):
        return self._calendar.add(title, _now())

    def stamp(self, event):
        return str(self._calendar.get(event).get("location", ""))

    def count_events(self, title):
        """From Radicale's files, each read once: a query at every look would slow Morrow's own."""
        names = {name for name in os.listdir(self._files) if name.endswith(".ics")}
        for name in names - self._titles.keys():
            self._titles[name] = re.search("^SUMMARY:(.*)", (self._files / name).read_text(), re.MULTILINE)[1]
        return sum(self._titles[name] == title for name in names)

    def is_handled(self, mail):
        with self.mail.client() as client:
            found = client.search(None, "KEYWORD", "morrow-handled", "HEADER", "Message-ID", mail.header("Message-ID"))
        return bool(found[1][0])


def _now():
    return datetime.now(UTC).replace(microsecond=0)


@contextmanager
def _stop(server, stacks):
    server.stop()
    yield
    time.sleep(OUTAGE_SECONDS)
    server.start()


@contextmanager
def _defer(smtp, stacks):
    smtp.answers["MAIL"].extend(["451 4.3.0 Try again later"] * 1000)
    yield
    time.sleep(OUTAGE_SECONDS)
    smtp.answers["MAIL"].clear()


class _Relay(ThreadingHTTPServer):
    """Passes each request on to Radicale, so that a fault can strike on either side of it, or the clock be wrong."""

    def __init__(self, target, clock, reached):
        super().__init__(("127.0.0.1", 0), _PassOn)
        self.target, self.clock, self.reached = target, clock, reached
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """Both ends are killed on purpose. The connection just closes."""


class _PassOn(BaseHTTPRequestHandler):
    def _pass_on(self):
        relay, step = self.server, f"CalDAV {self.command}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.reached("before", step)
        answer = requests.request(self.command, relay.target + self.path, data=body, headers=self.headers, timeout=60)
        relay.reached("after", step)
        self.send_response_only(answer.status_code)
        self.send_header("Date", self.date_time_string(relay.clock().timestamp()))
        self.send_header("Content-Length", str(len(answer.content)))
        for name in filter(answer.headers.get, ("Content-Type", "ETag")):
            self.send_header(name, answer.headers[name])
        self.end_headers()
        self.wfile.write(answer.content)

    do_GET = do_PUT = do_DELETE = do_PROPFIND = do_PROPPATCH = do_REPORT = _pass_on


@contextmanager
def on_google(folder):
    with Sandbox() as sandbox:
        yield OnGoogle(sandbox)


@contextmanager
def on_open_servers(folder):
    with (
        Sandbox() as sandbox,
        RadicaleServer(folder / "radicale") as radicale,
        Dovecot() as dovecot,
        MailAccount(dovecot) as mail,
    ):
        servers = OnOpenServers(sandbox, radicale, mail)
        with servers.relay:
            yield servers
            servers.relay.shutdown()


SERVERS = {"google": on_google, "open": on_open_servers}
