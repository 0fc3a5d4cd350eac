import json

import pytest

from agent.sandbox import call, calls
from tests.clones.scenes import last, note, play
from tests.clones.test_exposure import MADE_UP, searching

FIXED = {"fetch_page", "search_web", "read_file", "reply", "send_mail", "schedule_task", "ask_owner", "keep_rule"}
FIXED |= {"search_inbox", "read_inbox", "draft_reply", "add_appointment"}


@pytest.fixture
def connected(world):
    """With everything that adds a tool. No test here calls one of them, so the sandbox need not serve it."""
    url = world.sandbox.url
    account = {"address": "owner@example.com", "password": "dummy-password", "caldav_url": url, "carddav_url": url}
    account |= {"imap_url": url.replace("http", "imap"), "smtp_url": url.replace("http", "smtp")}
    world.stopped.add("accounts")
    return world.configure(search={"provider": "searxng", "url": url}, accounts={"me": account})


def first_requests(world):
    play(world, title="Say hello", description="")
    world.gmail.deliver("Hello")
    world.services.conversation.post("Hello")
    world.tick()
    return world.claude.requests


def test_with_the_default_toolsets_every_tool_fits_in_10000_bytes(world):
    requests = first_requests(world)
    assert [request.size for request in requests if request.size > 10_000 or "use_tool" in request.tools] == []
    assert len(requests) == 3


def test_with_everything_connected_the_rarer_tools_are_only_named(connected):
    requests = first_requests(connected)
    assert [request.size for request in requests if request.size > 10_000] == []
    assert FIXED | {"use_tool"} <= set(requests[0].tools)


def test_with_no_tools_the_request_is_under_2500_bytes(world):
    play(world, description="tools: none")
    assert last(world).size < 2500


def test_the_system_prompt_and_tools_are_the_same_from_job_to_job_and_day_to_day(world):
    play(world, title="One")
    world.skip(days=1)
    world.services.memory.add("Two is even", source="owner", now=world.now)
    play(world, title="Two", description="notify: yes")
    one, two = ((request.body["system"], request.body["tools"]) for request in world.claude.requests)
    assert one == two and "cache_control" in one[0][-1]


def test_a_tool_that_is_only_named_can_be_looked_up_and_called_and_passes_the_same_gate(connected):
    rules, todo = note(connected, "rules.md", "- Be brief.\n"), note(connected, "todo.md", "- [ ] Tea\n")

    def edit(path, old, new):
        arguments = json.dumps({"path": path, "old": old, "new": new}).replace("/", "\\/")
        return "use_tool", {"name": "edit_note", "arguments": arguments}

    wrong = ("use_tool", {"name": "edit_note", "arguments": "{"})
    edits = calls(edit("todo", "[ ]", "[x]"), edit("rules", "brief", "rude"), edit("todo", "Tea", MADE_UP), wrong)
    play(connected, searching(call("use_tool", name="edit_note")), edits)
    assert "edit_note" not in last(connected).tools and '"old"' in connected.claude.requests[1].results[0]
    expected = ("Saved", "Held", "word for word", "JSON object")
    assert all(words in result for words, result in zip(expected, last(connected).results, strict=True))
    assert ("- [x] Tea" in todo.read_text(), rules.read_text()) == (True, "- Be brief.\n")
