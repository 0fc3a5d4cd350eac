"""`morrow init` with only a model, and the first conversation."""

import re
import sys

import pytest

from agent.admin import terminal
from agent.core.home import load_settings, read_saved_variables
from agent.sandbox import Sandbox, passing_probes
from agent.wiring import Services


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("MORROW_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TZ", "Europe/Berlin")
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    return tmp_path / "home"


@pytest.fixture
def sandbox(home):
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def init(morrow, sandbox):
    return lambda *words: morrow("init", "--base-url", sandbox.openai.url, "--api-key", sandbox.openai.api_key, *words)


@pytest.fixture
def questions(monkeypatch):
    asked = []

    def prompt(question, default=None, **_):
        asked.append(question)
        return sys.stdin.readline().strip() or default

    monkeypatch.setattr(terminal, "has_terminal", lambda: True)
    monkeypatch.setattr("typer.prompt", prompt)
    return asked


def test_a_model_alone_makes_a_home_with_the_machines_zone_and_language_and_a_greeting(init, sandbox, home):
    result = init("--model", "small:7b")
    settings = load_settings(home)
    assert result.exit_code == 0 and re.search(r"http://127.0.0.1:8765/login\?once=", result.said)
    assert [model.full_name for model in settings.models] == ["custom:small:7b"]
    assert (settings.owner.timezone, settings.owner.language) == ("Europe/Berlin", "zh")
    assert (settings.calendar_kind, settings.owner_channel) == ("builtin", "browser")
    assert [request.is_probe for request in sandbox.claude.requests] == [True]
    assert sandbox.openai.api_key not in result.said + (home / "morrow.toml").read_text()
    assert "目标" in Services(settings).conversation.latest()[0].text


def test_any_endpoint_takes_four_answers_and_then_morrow_starts(morrow, sandbox, home, questions, monkeypatch):
    started = []
    monkeypatch.setattr("os.execv", lambda program, words: started.append(words[-2:]))
    result = morrow("init", input=f"{sandbox.openai.url}/chat/completions\n{sandbox.openai.api_key}\nsmall\n\n")
    assert (result.exit_code, len(questions), started) == (0, 4, [["up", "--link"]])
    assert load_settings(home).owner.timezone == "Europe/Berlin"
    assert morrow("init").exit_code == 0
    assert (len(questions), len(started), len(sandbox.claude.requests)) == (4, 1, 1)


def test_an_address_without_its_v1_is_completed_if_that_helps(morrow, sandbox, home):
    flags = "--base-url", f"{sandbox.url}/", "--api-key", sandbox.openai.api_key
    sandbox.openai.unknown_models.add("absent")
    result = morrow("init", *flags, "--model", "absent")
    assert result.exit_code == 1 and "has no model absent" in result.said and "usually /v1" in result.said
    assert morrow("init", *flags, "--model", "small").exit_code == 0
    assert load_settings(home).providers["custom"].base_url == sandbox.openai.url


def test_a_key_in_the_shell_chooses_its_provider_and_is_saved(morrow, sandbox, home, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", sandbox.openai.api_key)
    monkeypatch.setenv("MORROW_PROVIDERS__DEEPSEEK__BASE_URL", sandbox.openai.url)
    assert morrow("init").exit_code == 0
    assert [model.provider.name for model in load_settings(home).models] == ["deepseek"] * 2
    assert read_saved_variables(home)["DEEPSEEK_API_KEY"] == sandbox.openai.api_key
    assert len(sandbox.claude.requests) == 2


def test_a_script_is_told_of_a_model_that_calls_no_tool(init, sandbox):
    sandbox.claude.script = lambda request: "Hello!"
    result = init("--model", "tiny")
    assert result.exit_code == 0 and "cannot drive Morrow" in result.said


def test_at_a_terminal_a_model_that_calls_no_tool_is_refused_unless_the_owner_insists(init, sandbox, home, questions):
    sandbox.claude.script = lambda request: "Hello!"
    result = init("--model", "tiny", "--no-start")
    assert result.exit_code == 1 and "cannot drive Morrow" in result.said and not home.exists()
    result = init("--model", "tiny", "--no-check", "--no-start")
    assert result.exit_code == 0 and "cannot drive Morrow" in result.said


def test_the_key_of_one_server_is_not_sent_to_the_next(init, morrow, home):
    init("--model", "small")
    with Sandbox() as other:
        other.claude.script = passing_probes(lambda request: "Hello")
        result = morrow("init", "--base-url", other.openai.url, "--model", "small")
    assert "wants a key, and none is set. Give it with --api-key" in result.said  # it takes the same key
    assert load_settings(home).providers["custom"].base_url != other.openai.url


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ([], "--provider"),
        (["--provider", "chatty"], "one of anthropic, openai"),
        (["--provider", "kimi"], "MOONSHOT_API_KEY"),
        (["--provider", "ollama"], "--model"),
        (["--base-url", "example.com"], "--base-url: must start with"),
        (["--provider", "openai", "--api-key", "two words"], "not an API key"),
    ],
)
def test_with_no_terminal_what_is_missing_is_named_and_nothing_is_made(morrow, home, words, named):
    result = morrow("init", *words)
    assert result.exit_code == 1 and named in result.said and not home.exists()
