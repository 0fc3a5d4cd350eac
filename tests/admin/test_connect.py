"""`morrow connect`, against real CalDAV, IMAP and SMTP servers."""

import os

import pytest

from agent.admin.doctor.run import examine
from agent.core.home import load_settings
from agent.wiring import Services
from tests.support.dns_server import DnsServer
from tests.support.mail_servers import AUTHSERV_ID, DOVECOT, OWNER, Dovecot, MailAccount
from tests.support.radicale import PASSWORD, USERNAME, RadicaleServer


@pytest.fixture
def home(new_world):
    with DnsServer() as dns:
        settings = f'model.base_url = "{new_world.sandbox.url}"\nmail.nameservers = {dns.nameservers!r}\n'
        (new_world.home / "morrow.toml").write_text(f'{settings}redis.url = "{new_world.redis.url}"  # mine\n')
        yield new_world.home


@pytest.fixture
def radicale(tmp_path):
    with RadicaleServer(tmp_path / "radicale") as server:
        yield server


@pytest.fixture
def account():
    if not (DOVECOT or os.environ.get("STRICT")):
        pytest.skip("Dovecot is not installed")
    with Dovecot() as server, MailAccount(server) as account:
        yield account


def doctor(home):
    findings = examine(home, lambda: Services(load_settings(home)), timeout=30)
    return {each.check: f"{each.level}: {each.detail}" for each in findings}


def contents(home):
    return [(home / name).read_text() for name in ("morrow.toml", ".env")]


def test_with_only_a_model_doctor_checks_no_account_and_says_that_nobody_would_hear(morrow, home):
    assert "built in" in morrow("connect").said
    assert doctor(home).keys().isdisjoint({"sign-in", "inbox", "sender check", "other calendars"})
    result = morrow("doctor")
    assert "nobody would hear of an outage" in result.said and "made the tool call" in result.said


def test_a_calendar_is_made_once_and_its_password_is_kept_apart(morrow, home, radicale):
    before, words = contents(home), ("connect", "calendar", radicale.url, "--username", USERNAME)
    refused = morrow(*words, input="wrong-password\n")
    assert refused.exit_code == 1 and "password" in refused.said and contents(home) == before
    assert "Your tasks move there" in morrow(*words, input=f"{PASSWORD}\n").said
    calendar = load_settings(home).caldav
    assert morrow(*words, "--password", PASSWORD).exit_code == 0
    assert load_settings(home).caldav == calendar and calendar.password == PASSWORD
    assert PASSWORD not in contents(home)[0] and "# mine" in contents(home)[0]
    assert doctor(home)["calendar"].startswith("ok")
    radicale.stop()
    assert doctor(home)["calendar"].startswith("fault")


def test_a_mailbox_is_tried_and_the_owners_last_mail_is_judged(morrow, home, account):
    before, given = contents(home), account.settings
    words = ["connect", "mailbox", account.address, "--email", OWNER]
    assert "--imap-url imaps://imap." in morrow(*words, "--password", given["password"]).said
    words += ["--imap-url", given["imap_url"], "--smtp-url", given["smtp_url"], "--authserv-id", AUTHSERV_ID]
    assert "user name or password" in morrow(*words, "--password", "wrong-password").said
    assert "your own address" in morrow(*words, "--email", account.address).said
    assert contents(home) == before
    account.deliver("Hello")
    result = morrow(*words, input=f"{given['password']}\n")
    assert f"The last mail from {OWNER} passed." in result.said and "Results now go by mail" in result.said
    assert given["password"] not in result.said + contents(home)[0]
    checks = doctor(home)
    assert [checks[name][:2] for name in ("inbox", "sending", "sender check")] == ["ok"] * 3


def test_init_can_connect_a_calendar_too(morrow, home, radicale, monkeypatch):
    monkeypatch.setattr("agent.calendars.caldav.setup.PRESETS", {"example.com": radicale.url})
    assert morrow("init", "--caldav", USERNAME, input=f"{PASSWORD}\n").exit_code == 0
    assert load_settings(home).caldav.url.startswith(radicale.url)
