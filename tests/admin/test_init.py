import io
import json
import re
import sys

import pytest
import requests

from agent.admin import terminal
from agent.admin.google import account as google_account
from agent.core.home import load_settings, read_saved_variables
from agent.google.auth import SignIn
from agent.sandbox import Sandbox, call, passing_probes, steps

OWNER = "ann@example.com"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def sandbox(home, redis_server, monkeypatch):
    """An account with no calendar for Morrow yet."""
    with Sandbox(owner=OWNER) as sandbox:
        del sandbox.calendar.by_id[sandbox.calendar_id]
        sandbox.claude.script = passing_probes(
            steps(call("plan_tasks", tasks=[{"start": "09:00", "title": "Look for [a] piano"}]))
        )
        for name, value in {
            "HOME": home,
            "GOOGLE__ROOT_URL": sandbox.url,
            "GOOGLE__TOKEN_URL": f"{sandbox.url}/token",
            "MODEL__BASE_URL": sandbox.url,
            "REDIS__URL": redis_server.url,
        }.items():
            monkeypatch.setenv(f"MORROW_{name}", str(value))
        yield sandbox


@pytest.fixture
def init(morrow, sandbox):
    def run(*words, plan=False):
        flags = ["--email", OWNER, "--api-key", sandbox.api_key, "--google-token", "-", *words]
        return morrow("init", *flags, "--plan" if plan else "--no-plan", input=json.dumps(sandbox.token()))

    return run


@pytest.fixture
def browser(monkeypatch):
    """Opens the link that a sign-in shows, and types where it leads in place of the answer BROWSER."""

    class Opened(SignIn):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            address = requests.get(self.url, allow_redirects=False, timeout=30).headers["Location"]
            sys.stdin = io.StringIO(sys.stdin.read().replace("BROWSER", address))

    monkeypatch.setattr(google_account, "SignIn", Opened)


def contents(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def test_flags_alone_make_a_private_home_a_shared_calendar_and_a_first_plan(init, sandbox, home):
    words = ["--timezone", "europe/berlin", "--goal", "Learn the piano", "--alert", "json://127.0.0.1/it's"]
    result = init(*words, "--heartbeat", f"{sandbox.url}/ping?a=#b", plan=True)
    settings = load_settings(home)
    assert result.exit_code == 0
    assert (settings.owner.timezone, settings.alerts.urls) == ("Europe/Berlin", ["json://127.0.0.1/it's"])
    assert settings.heartbeat.url.endswith("/ping?a=#b")
    assert sandbox.calendar.by_id[settings.google.calendar_id].acl[f"user:{OWNER}"]["role"] == "writer"
    assert "09:00 Look for [a] piano" in result.said
    assert re.search(r"would cost about \$0\.0[6-9]", result.said)
    assert "Learn the piano" in json.dumps(next(each.body for each in sandbox.claude.requests if not each.is_probe))
    assert sandbox.count("calendar.events.insert") == 0
    assert [path.stat().st_mode & 0o777 for path in (home, home / ".env", settings.token_file)] == [0o700, 0o600, 0o600]
    secrets = read_saved_variables(home)
    assert {"MORROW_WEB__TOKEN", "MORROW_PHONE__TOKEN", "FLOWER_BASIC_AUTH", "ANTHROPIC_API_KEY"} < secrets.keys()
    assert not [each for each in secrets.values() if each in result.said + (home / "morrow.toml").read_text()]


def test_in_a_terminal_it_asks_and_asks_again_after_a_slip(morrow, sandbox, home, browser, monkeypatch):
    monkeypatch.setattr(terminal, "has_terminal", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda *_, default, **__: sys.stdin.readline().strip() or default)
    answers = ["chatty", "Claude", "sk-wrong", sandbox.api_key, "Beijing, zh", "Asia/Shanghai 中文"]
    said = morrow("init", input="\n".join(answers) + "\n").said
    answers = [
        "ann",
        "Ann@Example.com",
        "/no/such.json",
        json.dumps(sandbox.client_secrets(), indent=2),
        "oops",
        "BROWSER",
    ]
    said += morrow("connect", "google", input="\n".join(answers) + "\n").said
    result = morrow("connect", "alerts", input="nonsense\n\n\n")
    assert result.exit_code == 0
    for slip in ("not a mail address", "not a time zone", "not accept that key", "whole address", "no such route"):
        assert slip in said + result.said
    settings = load_settings(home)
    assert (settings.owner.emails, settings.owner.timezone, settings.owner.language) == ([OWNER], "Asia/Shanghai", "zh")
    assert (settings.calendar_kind, settings.owner_channel) == ("google", "mail")


def test_running_it_again_changes_only_what_a_flag_names(init, morrow, sandbox, home):
    init("--goal", "Learn the piano")
    file = home / "morrow.toml"
    file.write_text(file.read_text().replace("daily_usd = 3", "daily_usd = 1  # 省钱"))
    before = contents(home)
    assert morrow("init", "--no-plan", "--goal", "Learn the piano").exit_code == 0
    assert contents(home) == before
    assert morrow("init", "--no-plan", "--language", "zh").exit_code == 0
    assert contents(home) == before | {file: before[file].replace(b'language = "en"', b'language = "zh"')}
    assert (sandbox.count("calendar.calendars.insert"), sandbox.count("calendar.acl.insert")) == (1, 1)


def test_a_home_that_lost_its_secrets_is_asked_for_its_alert_route_again(init, morrow, sandbox, home, monkeypatch):
    init("--goal", "Learn the piano", "--alert", "json://127.0.0.1/old")
    (home / ".env").unlink()
    monkeypatch.setattr(terminal, "has_terminal", lambda: True)
    result = morrow("init", "--no-plan", "--api-key", sandbox.api_key, input="json://127.0.0.1/new\n\n")
    assert load_settings(home).alerts.urls == ["json://127.0.0.1/new"]
    assert "MORROW_WEB__TOKEN" in result.said
    assert "Heartbeat URL" not in morrow("init", "--no-plan").said


def test_a_calendar_whose_creation_went_unanswered_is_not_made_twice(init, sandbox, home):
    sandbox.drop("calendar.calendars.insert")
    assert init().exit_code == 1
    assert not (home / "morrow.toml").exists()
    assert init().exit_code == 0
    assert sandbox.count("calendar.calendars.insert") == 1


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--calendar", "mine"], "--email"),
        (["--email", OWNER], "--api-key"),
        (["--email", OWNER, "--api-key", Sandbox.api_key, "--calendar", "mine"], "--client-secrets"),
        (["--email", "ann"], "--email: 'ann' is not a mail address"),
        (["--heartbeat", "example.com"], "--heartbeat: must start with"),
        (["--alert", "nonsense"], "--alert"),
        (["--email", OWNER, "--api-key", "sk-wrong"], "does not accept that key"),
        (["--email", OWNER, "--api-key", Sandbox.api_key, "--google-token", "{}"], "--google-token"),
    ],
)
def test_with_no_terminal_a_missing_or_wrong_answer_is_named(morrow, sandbox, home, words, named):
    result = morrow("init", *words)
    assert result.exit_code == 1
    assert named in result.said
    assert not (home / "morrow.toml").exists()


def test_a_calendar_that_exists_is_checked(init, sandbox, home):
    sandbox.calendar.create("theirs", role="reader")
    sandbox.calendar.create("mine")
    assert "cannot write to the calendar theirs" in init("--calendar", "theirs").said
    assert "secondary" in init("--calendar", "primary").said
    assert init("--calendar", "mine").exit_code == 0
    assert load_settings(home).google.calendar_id == "mine"


def test_signing_in_as_the_owner_is_refused(init, sandbox):
    assert "your own address" in init("--email", sandbox.account).said
    assert sandbox.count("calendar.calendars.insert") == 0


def test_when_claude_is_down_the_home_is_still_good_and_no_plan_stays_owed(init, sandbox, home, redis_server):
    sandbox.fail("claude")
    result = init(plan=True)
    assert result.exit_code == 0
    assert re.search("No first plan could be made: .*Claude: answered 503", result.said)
    assert load_settings(home).api_key == sandbox.api_key
    assert redis_server.client.zcard("morrow:runs:owed") == 0


def test_auth_needs_no_settings_and_then_remembers_its_client(morrow, sandbox, home, browser):
    first = morrow("auth", "--client-secrets", "-", input=json.dumps(sandbox.client_secrets()) + "\nBROWSER\n")
    token = json.loads((home / "google-token.json").read_text())
    assert (first.exit_code, token["token_uri"]) == (0, f"{sandbox.url}/token")
    # The file names no consent page, so the link would lead to Google. This one leads to the sandbox.
    (home / "google-token.json").write_text(json.dumps(token | {"auth_uri": f"{sandbox.url}/auth"}))
    assert "standard input" in morrow("auth").said
    assert morrow("auth", input="BROWSER\n").exit_code == 0
    assert json.loads((home / "google-token.json").read_text())["refresh_token"] != token["refresh_token"]
