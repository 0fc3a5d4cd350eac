import json
import sys
from pathlib import Path

import pytest

from agent.core.home import load_settings
from agent.store.mcp_tokens import McpTokens

PLAIN = [sys.executable, str(Path(__file__).parents[1] / "clones/servers/plain.py")]
README = """```json
{
  // for Claude Desktop
  "mcpServers": {
    "memory": {"command": "npx", "args": ["-y", "@acme/memory", "--port", 80], "env": {"apiKey": "it's $ecret#1"},},
    "github.com/acme/My CRM": {"type": "http", "url": "https://crm.example/mcp", "headers": {"X-Api-Key": "hunter22"}}
  }
}
```"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "morrow.toml").write_text('# Mine.\n[web]\ntoken = "web-token"\n')
    monkeypatch.setenv("MORROW_HOME", str(tmp_path))
    return tmp_path


def test_a_readmes_json_is_added_with_its_secrets_apart_and_removed_with_them(bare, home):
    assert bare("mcp", "add", input="\ufeff" + README.replace("\n", "\r\n")).code == 0
    servers = load_settings(home).mcp
    assert servers["memory-mcp"].command == ["npx", "-y", "@acme/memory", "--port", "80"]
    assert servers["memory-mcp"].env == {"apiKey": "it's $ecret#1"}
    assert servers["my-crm"].headers == {"X-Api-Key": "hunter22"}
    shown = (home / "morrow.toml").read_text() + bare("mcp", "list").out
    assert (shown.startswith("# Mine."), "hunter22" in shown, "ecret" in shown) == (True, False, False)
    assert [each["default"] for each in bare("mcp", "list", "--json").json] == [True, True]
    assert bare("mcp", "remove", "my-crm").code == 0
    assert (list(load_settings(home).mcp), "hunter22" in (home / ".env").read_text()) == (["memory-mcp"], False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (['"gh": {"command": "x", "env": {"TOKEN": "<YOUR_TOKEN>"}}'], "example value in TOKEN"),
        (['{"servers": {"a": {"type": "sse", "url": "https://a.example/sse"}}}'], "SSE"),
        (["{“mcpServers”: {}}"], "curly quotes"),
        (['{"command": "x"}'], "does not name its server"),
        (['{"mcpServers": []}'], "has no server"),
        (['{"a": {"command": "x", "args": "y"}}'], "must be a list"),
        (["vault", "https://a.example/mcp"], "built-in toolset"),
        (["crm"], "give the server's URL"),
        (["missing.json"], "missing.json"),
        (["--env", "KEY", "a", "--", "x"], "NAME=value"),
    ],
)
def test_what_cannot_be_added_is_named_and_changes_nothing(bare, home, words, cause):
    said = bare("mcp", "add", *words)
    assert (said.code, cause in said.err) == (1, True), said.err
    assert (load_settings(home).mcp, (home / ".env").exists()) == ({}, False)


def test_a_command_is_added_and_tried_and_a_mark_that_guards_nothing_is_named(bare, home):
    bare("mcp", "add", "plain", "--purpose", "测试", "--approve", "flood", "--approve", "flod", "--", *PLAIN)
    assert "already" in bare("mcp", "add", "plain", json.dumps({"command": "x"})).err
    said = bare("mcp", "test")
    assert (said.code, "flood [needs approval]" in said.out, "names flod, which" in said.out) == (1, True, True)
    assert "has no sign-in" in bare("mcp", "login", "plain").err


def test_the_list_does_not_call_a_lapsed_sign_in_signed_in(bare, home):
    bare("mcp", "add", "crm", "https://crm.example/mcp")
    McpTokens(home).compare_and_set("crm", "tokens", None, "dummy", None)
    assert "signed in" in bare("mcp", "list").out
    McpTokens(home).set_lapsed("crm", True)
    assert "crm.example; its sign-in has lapsed" in bare("mcp", "list").out
