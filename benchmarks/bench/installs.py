"""A real `morrow up` on each kind of calendar and channel, with one way to give it work."""

import secrets
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path

import psutil
import requests
import tomlkit

from agent.core.home import load_settings
from agent.wiring import Services
from benchmarks.bench.morrow import zone_just_past_midnight
from tests.support.mail_servers import Dovecot, MailAccount
from tests.support.radicale import CalDavClient, RadicaleServer
from tests.support.stack import Stack
from tests.support.waiting import wait_for

TOKEN = "a-dummy-token-for-the-benchmark"
REAL_LOOP = {"tick_seconds": None, "lease_seconds": None, "retry_seconds": None}


class Install:
    """`add_task(title, due)` puts a task on its calendar, and `write(text)` sends it a message from the owner."""

    def __init__(self, stack, add_task, write):
        self.stack, self.add_task, self.write = stack, add_task, write
        self.sandbox = stack.sandbox

    def http(self, method, path, token=TOKEN, **options):
        headers = {"Authorization": f"Bearer {token}"}
        requests.request(method, self.stack.web_url + path, headers=headers, timeout=60, **options).raise_for_status()

    def is_resting(self):
        return not any(is_clone_worker(process) for process in self.stack.processes())

    def wait_until_idle(self):
        ledger = self.stack.services.ledger
        wait_for(lambda: not (ledger.count_owed() or ledger.unsettled()), "the work to end", 180)

    def wait_until_resting(self):
        self.wait_until_idle()
        wait_for(self.is_resting, "the clone worker to rest", 180)

    def first_request(self, words, patience=90):
        """When the model was first asked about `words`, in seconds since the epoch."""

        def find():
            time.sleep(0.2)  # the model is a thread of this process
            return next((each for each in list(self.sandbox.claude.requests) if words in each.prompt), None)

        return wait_for(find, f"the model to be asked about {words}", patience).at.timestamp()


def is_clone_worker(process):
    try:
        return process.name() == "clones-server" or "clones" in process.cmdline()
    except psutil.Error:
        return False


def unique(kind):
    return f"{kind}-{secrets.token_hex(4)}"


def _on_google(stack, running):
    return Install(stack, stack.sandbox.calendar.add, lambda text: stack.sandbox.gmail.deliver(text, subject=text))


def _on_open_servers(stack, running):
    calendar = running.enter_context(RadicaleServer(stack.home.with_name("radicale"))).new_calendar()
    mail = running.enter_context(MailAccount(running.enter_context(Dovecot())))
    stack.configure(caldav=calendar.settings, mailbox=mail.settings)
    _forget_google(stack)
    return Install(stack, calendar.add, lambda text: mail.deliver(text, text))


def _on_built_in_calendar(stack, running):
    telegram = stack.sandbox.telegram
    stack.configure(telegram=telegram.settings(), owner={"channel": "telegram"})
    _forget_google(stack)
    return Install(stack, CalDavClient(f"{stack.web_url}/dav/owner/morrow/", "owner", TOKEN).add, telegram.write)


def _forget_google(stack):
    file = stack.home / "morrow.toml"
    settings = tomlkit.parse(file.read_text())
    del settings["google"]
    file.write_text(tomlkit.dumps(settings))
    (stack.home / "google-token.json").unlink()
    stack.settings = load_settings(stack.home)
    stack.services = Services(stack.settings)


KINDS = {"google": _on_google, "open": _on_open_servers, "built-in": _on_built_in_calendar}


@contextmanager
def installed(kind, before_start=lambda install: None, **sections):
    sections = {
        "owner": {"timezone": zone_just_past_midnight()},
        "web": {"token": TOKEN},
        "mail": {"daily_cap": 10_000},
        "budget": {"daily_usd": 1000, "monthly_usd": 10_000},
    } | sections
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, redirect_stdout(StringIO()), ExitStack() as running:
        stack = running.enter_context(Stack(Path(folder, "home"), started=False, **sections))
        install = KINDS[kind](stack, running)
        running.callback(stack.kill)  # before its servers go
        before_start(install)
        try:
            stack.start()
            yield install
        except Exception:
            print(stack.output[-3000:], file=sys.stderr)
            raise


def now():
    return datetime.now(UTC).replace(microsecond=0)
