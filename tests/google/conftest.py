import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent.calendars.google.calendar import GoogleCalendar
from agent.channels.gmail.mailbox import Gmail
from agent.core.home import load_settings
from agent.google.session import GoogleSession
from agent.sandbox import Sandbox


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("agent.google.session.RETRY_WAIT_SECONDS", 0)


@pytest.fixture
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture
def settings(sandbox, tmp_path):
    return load_settings(sandbox.write_home(tmp_path))


@pytest.fixture
def session(settings):
    return GoogleSession(settings)


@pytest.fixture
def calendar(session, settings):
    return GoogleCalendar(session, settings)


@pytest.fixture
def gmail(session):
    return Gmail(session)


class Canned(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.seen.append(self.client_address)
        status, body, headers = self.server.answer
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def canned(sandbox, tmp_path):
    """Make a calendar whose server gives one answer to every read: what the sandbox is too well-behaved to say."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Canned)
    server.seen = []
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()

    def answering(body, status=200, headers=None):
        server.answer = status, body, headers or {}
        root = f"http://127.0.0.1:{server.server_port}"
        settings = load_settings(sandbox.write_home(tmp_path, google={"root_url": root}))
        return GoogleCalendar(GoogleSession(settings), settings)

    answering.seen = server.seen
    yield answering
    server.shutdown()
    server.server_close()
