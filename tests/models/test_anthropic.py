import base64
import os

import pytest

from agent.clones.tool import tool
from agent.models.probe import probe
from agent.sandbox import Reply, call, steps
from tests.clones.scenes import last, play

RECALL = call("recall", query="tea")


def probed(world):
    return probe(world.settings, world.settings.models[0], 30)


def test_a_key_that_needs_a_workspace_is_named_and_works_with_the_setting(world):
    world.claude.workspace_id = "wrkspc_1"
    assert play(world).outcome is None
    assert (probed(world).kind, "providers.anthropic.workspace_id" in probed(world).fix) == ("workspace", True)
    world.configure(providers={"anthropic": {"workspace_id": "wrkspc_1"}})
    world.tick(2)
    assert world.outcomes() == ["done"]


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, "This organization has been disabled.", "credit"),
        (400, "You have reached your specified workspace API usage limits.", "credit"),
        (403, "Request not allowed", "region"),
        (401, "invalid x-api-key", "key"),
    ],
)
def test_an_accounts_problem_holds_every_run_and_is_named(world, status, message, kind):
    world.sandbox.fail("claude", status, message=message)
    assert (play(world).outcome, probed(world).kind) == (None, kind)
    assert world.services.vitals.holding_off("model")


def test_blank_text_and_a_citation_with_no_title_go_back_unchanged(world):
    citation = {"type": "web_search_result_location", "url": "https://example.org", "title": None}
    cited = {"type": "text", "text": "Tea.", "citations": [citation | {"cited_text": "Tea", "encrypted_index": "i"}]}
    assert play(world, Reply([cited, {"type": "text", "text": "\n\n"}, *RECALL.content])).outcome == "done"
    assert last(world).body["messages"][1]["content"][1:3] == [cited, {"type": "text", "text": "\n\n"}]


def test_a_fetched_pdf_is_held_for_by_its_pages_not_its_bytes(world):
    data = base64.b64encode(b"%PDF-1.7 /Type /Page\n" + os.urandom(640_000)).decode()
    document = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}}
    fetched = {"type": "web_fetch_result", "url": "https://example.org/a.pdf", "content": document}
    use = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_fetch", "input": {"url": fetched["url"]}}
    result = {"type": "web_fetch_tool_result", "tool_use_id": "srvtoolu_1", "content": fetched}
    run = play(world, Reply([use, result, *RECALL.content]))
    assert (run.outcome, last(world).body["max_tokens"]) == ("done", 16_000)
    assert data[:100] not in world.services.traces.read(run)[0].markdown


def test_web_tools_that_a_model_does_not_take_are_found_by_the_probe_and_can_be_changed(world):
    world.claude.web_tools = {"web_search_20260318"}
    assert (probed(world).kind, "providers.anthropic.web_tools" in probed(world).fix) == ("web_tools", True)
    world.configure(providers={"anthropic": {"web_tools": ["web_search_20260318"]}})
    assert (probed(world).kind, last(world).tools) == (None, ["report_ready", "web_search"])


def test_a_run_that_may_read_an_inbox_or_run_code_gets_no_hosted_fetch_in_any_clone(world):
    play(world, title="Before", description="tools: web, memory")
    assert {"web_search", "web_fetch"} <= set(last(world).tools)

    @tool(sensitive=True)
    def look(clone):
        return "Mail"

    world.services.toolsets["memory"].append(look)
    root = steps(call("spawn_clone", clones=[{"query": "CHILD", "tools": ["web"]}]))
    world.claude.script = lambda request: "Done." if "CHILD" in request.prompt else root(request)
    world.task("After", "tools: web, memory, clones")
    world.tick()
    assert [("web_search" in r.tools, "web_fetch" in r.tools) for r in world.claude.requests[1:]] == [(True, False)] * 3


def test_a_compatible_server_gets_no_web_tools_and_not_anthropics_key(world, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", world.sandbox.api_key)
    provider = {"api": "anthropic", "base_url": f"{world.sandbox.url}/v1"}
    world.configure(providers={"mine": provider}, model={"deep": "mine:claude-sonnet-5-6"})
    assert probed(world).kind == "key"
    world.configure(providers={"mine": provider | {"api_key": world.sandbox.api_key}})
    assert (probed(world).kind, last(world).tools) == (None, ["report_ready"])
