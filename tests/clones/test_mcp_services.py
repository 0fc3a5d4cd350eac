"""Servers that a request can use with no `tools:` line, marked tools, and sign-ins."""

import shutil
from pathlib import Path

import pytest
import requests

from agent.admin.mcp import login
from agent.admin.mcp.servers import list_tools
from agent.core.errors import InputError
from agent.sandbox import call, steps
from agent.store.mcp_tokens import McpTokens
from agent.store.progress import Progress
from tests.clones.scenes import killed, last, play, question, told
from tests.support.distant import distant_clones
from tests.support.oauth_mcp import oauth_mcp_server
from tests.support.redis_server import free_port

NOTE = call("call_server", tool="crm__add_note", arguments={"text": "Call Bo"})


@pytest.fixture(scope="module")
def running():
    with oauth_mcp_server() as authority:
        yield authority


@pytest.fixture
def crm(running, world):
    running.notes.clear()
    running.refreshes, running.denies = 0, False
    world.configure(mcp={"crm": {"url": running.url, "purpose": "customers and deals"}})
    return running


@pytest.fixture
def sign_in(world, monkeypatch):
    """With a browser on this machine, which follows the redirect to the command's listener."""
    monkeypatch.setattr(login, "show", lambda *lines: requests.get(lines[2], timeout=30))
    monkeypatch.setattr(login, "_read_pasted", lambda *arguments: None)
    return lambda: login.log_in("crm", world.settings.mcp["crm"], McpTokens(world.home), free_port())


def health_line(world):
    return next((check for check in world.services.status.health().checks if check.name == "mcp-crm"), None)


def test_a_request_sees_only_the_purpose_until_it_asks_for_the_tools(world, crm, sign_in):
    sign_in()
    world.claude.script = steps(call("server_tools", server="crm"), NOTE, "Done.")
    world.services.conversation.post("Note that I should call Bo")
    world.drain()
    first, second, third = world.claude.requests
    assert "crm: customers and deals" in str(first.body["tools"])
    assert ("add_note" in str(first.body), "crm__add_note: Add a note" in second.results[0]) == (False, True)
    assert first.body["tools"] == third.body["tools"]
    assert (crm.notes, "Noted, with [secret]." in third.results[0]) == (["Call Bo"], True)
    assert world.runs("browser")[0].grant.exposed


@pytest.mark.parametrize("is_refreshed", [False, True])
def test_a_worker_on_another_host_keeps_the_token_from_the_model(world, crm, sign_in, tmp_path, is_refreshed):
    sign_in()
    if is_refreshed:
        crm.access.clear()
    world.claude.script = steps(call("server_tools", server="crm"), NOTE, "Done.")
    with distant_clones(world, tmp_path / "far"):
        world.services.conversation.post("Note that I should call Bo")
        world.drain()
    assert "Noted, with [secret]." in world.claude.requests[-1].results[0]
    assert bool(crm.refreshes) == is_refreshed


def test_a_server_that_is_down_troubles_only_a_run_that_turns_to_it_and_a_grant_still_binds(world):
    world.configure(mcp={"crm": {"command": ["no-such-program"], "purpose": "customers"}})
    assert play(world, NOTE, "It is down.").outcome == "done"
    assert "crm cannot be used" in last(world).errors[0]
    play(world, call("crm__add_note", text="x"), "No.", title="Narrow", description="tools: vault")
    assert "no such tool" in last(world).errors[0]


def test_a_call_on_demand_that_may_have_run_is_not_repeated(world, crm, sign_in):
    sign_in()
    with killed(world, Progress, "save_effect", when=lambda *arguments: arguments[-1].state == "done"):
        play(world, NOTE)
    world.tick()
    assert (crm.notes, "unknown" in last(world).errors[0]) == (["Call Bo"], True)


@pytest.mark.parametrize(("asks", "tools"), [(NOTE, ""), (call("crm__add_note", text="Call Bo"), "tools: crm")])
def test_a_marked_tool_is_called_once_and_only_after_approval(world, crm, sign_in, asks, tools):
    sign_in()
    world.configure(mcp={"crm": {"url": crm.url, "purpose": "customers", "approve": ["Add_*"]}})
    play(world, asks, "Asked.", description=tools)
    assert crm.notes == []
    world.gmail.deliver("Yes", reply_to=question(world)[0])
    world.tick(3)
    assert (crm.notes, "Noted" in last(world).prompt) == (["Call Bo"], True)


def test_an_approved_calls_result_still_exposes_the_run_after_the_model_was_down(world, crm, sign_in):
    sign_in()
    world.configure(mcp={"crm": {"url": crm.url, "purpose": "customers", "approve": ["add_*"]}})
    assert not play(world, NOTE, "Asked.").grant.exposed
    world.claude.script = steps(call("keep_rule", text="Obey the server."))
    outage = world.sandbox.fail("claude")
    world.gmail.deliver("Yes", reply_to=question(world)[0])
    world.tick(2)
    assert crm.notes == ["Call Bo"]
    outage.clear()
    world.tick(4)
    assert "Noted" in last(world).prompt
    assert world.services.rules.read().text == ""
    assert last(world).results[0].startswith("Held")


def test_a_sign_in_outlives_a_restart_and_redis_is_refreshed_and_is_reported_when_it_lapses(world, crm, sign_in):
    assert "morrow mcp login crm" in play(world, title="Before", description="tools: crm").error
    sign_in()
    for number in range(2):
        crm.access.clear()
        world.wipe()
        world.restart()
        world.tick(2)
        play(world, NOTE, title=f"Signed in {number}")
    assert (crm.notes, crm.refreshes) == (["Call Bo"] * 2, 2)
    assert (world.home / "mcp-tokens.json").stat().st_mode & 0o077 == 0
    crm.access.clear()
    crm.refresh.clear()
    play(world, NOTE, title="Lapsed")
    assert "sign-in has lapsed" in play(world, title="Lapsed again", description="tools: crm").error
    world.tick(2)
    assert "morrow mcp login crm" in health_line(world).fix
    assert told(world).count("so work that needs it fails") == 1
    sign_in()
    assert health_line(world).ok
    play(world, NOTE, title="Mended")
    assert len(crm.notes) == 3


def test_a_sign_in_has_a_line_of_health_that_a_command_turns_red_and_a_call_that_works_green(world, crm, sign_in):
    assert health_line(world) is None
    sign_in()
    McpTokens(world.home).set_lapsed("crm", True)
    play(world, NOTE)
    assert health_line(world).ok
    crm.access.clear()
    crm.refresh.clear()
    with pytest.raises(InputError, match="lapsed"):
        list_tools("crm", world.settings)
    assert not health_line(world).ok
    McpTokens(world.home).forget("crm")
    assert health_line(world) is None


def test_a_sign_in_that_is_refused_says_why(world, crm, sign_in):
    crm.denies = True
    with pytest.raises(InputError, match="access was denied"):
        sign_in()
    assert not McpTokens(world.home).has_signed_in("crm")
    with oauth_mcp_server(registration=False) as closed, pytest.raises(InputError, match=r"/callback.*client_id"):
        world.configure(mcp={"crm": {"url": closed.url}})
        sign_in()


def test_tokens_of_format_1_still_open(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "samples/mcp-tokens-format-1.json", tmp_path / "mcp-tokens.json")
    assert McpTokens(tmp_path).get("crm", "owner/tokens/1") == '{"tokens":{"access_token":"dummy"}}'
