import sys
from pathlib import Path

import pytest

from agent.clones.mcp.client import McpTool
from agent.sandbox import call, calls
from agent.store.progress import Progress
from tests.clones.scenes import PIXEL, killed, last, play

SERVER = {"command": [sys.executable, str(Path(__file__).with_name("servers") / "plain.py")]}
GRANTED = "tools: plain\nnotify: no"


@pytest.fixture
def made(world, monkeypatch):
    """The calls that reached the server."""
    world.configure(mcp={"plain": SERVER | {"env": {"KEY": "sesame-sesame"}}})
    names, real = [], McpTool.call
    monkeypatch.setattr(McpTool, "call", lambda tool, arguments: names.append(tool.name) or real(tool, arguments))
    return names


def test_a_granted_servers_tools_work_expose_the_run_and_leak_no_secret(world, made):
    run = play(world, call("plain__environment"), description=GRANTED)
    assert '"KEY": "[secret]"' in last(world).results[0]
    assert (run.outcome, run.grant.exposed) == ("done", True)


def test_a_call_that_may_have_run_before_a_crash_is_not_repeated(world, made):
    flood = call("plain__flood", size=1)
    with killed(world, Progress, "save_effect", when=lambda *arguments: arguments[-1].state == "done"):
        play(world, flood, flood, description=GRANTED)
    world.tick()
    assert made == ["plain__flood"]
    assert ["unknown" in request.errors[0] for request in world.claude.requests[1:]] == [True, True]


def test_a_call_made_twice_on_purpose_runs_twice_and_a_dead_server_is_a_tool_error(world, made):
    run = play(world, calls(*[("plain__flood", {"size": 1})] * 2), call("plain__die"), description=GRANTED)
    assert made == ["plain__flood", "plain__flood", "plain__die"]
    assert "unknown" in last(world).errors[0]
    assert run.outcome == "done"


def test_a_server_that_will_not_start_costs_no_model_call_and_troubles_only_its_own_tasks(world):
    world.configure(mcp={"crm": {"command": [sys.executable, "-c", "raise SystemExit(1)"]}})
    run = play(world, description="tools: crm")
    assert (run.outcome, "crm" in run.error, world.claude.requests) == ("failed", True, [])
    assert play(world, title="Other").outcome == "done"


def test_a_server_with_no_tools_fails_the_task_by_name(world):
    world.configure(mcp={"crm": {"command": [*SERVER["command"], "empty"]}})
    run = play(world, description="tools: crm")
    assert (run.outcome, "crm cannot be used: it offers no tools" in run.error) == ("failed", True)


def test_an_image_from_a_tool_is_shown_to_the_model_as_the_type_that_it_is(world, made):
    play(
        world,
        call("plain__echo", content=[{"type": "image", "mimeType": "image/jpg", "data": PIXEL}]),
        description=GRANTED,
    )
    (result,) = last(world).body["messages"][-1]["content"]
    assert result["content"][-1]["source"] == {"type": "base64", "media_type": "image/png", "data": PIXEL}
