from datetime import timedelta

import anthropic
import pytest

from agent.sandbox import Reply, call, calls, steps

TOOL = {"name": "look", "input_schema": {"type": "object"}}
HELLO = {"role": "user", "content": "Hello"}
ASK = {"model": "claude-sonnet-5-6", "max_tokens": 1000, "system": "Be brief.", "tools": [TOOL], "messages": [HELLO]}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "look", "input": {}}]}


def result(id="t1", content="seen", **more):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **more}


def user(*content):
    return {"role": "user", "content": list(content)}


def replayed(reply):
    return {"role": "assistant", "content": [block.model_dump() for block in reply.content]}


def test_a_script_plays_a_tool_loop(sandbox, claude):
    sandbox.claude.script = steps(calls(("look", {"name": "上海"}), ("look", {})))
    reply = claude.messages.create(**ASK)
    thinking, first, second = reply.content
    assert (thinking.type, reply.stop_reason, first.input) == ("thinking", "tool_use", {"name": "上海"})
    answers = user(result(first.id), result(second.id, "broken", is_error=True))
    last = claude.messages.create(**ASK | {"messages": [HELLO, replayed(reply), answers]})
    assert (last.content[-1].text, last.stop_reason) == ("Done.", "end_turn")
    seen = sandbox.claude.requests[-1]
    assert (seen.turn, seen.prompt, seen.system, seen.tools) == (1, "Hello", "Be brief.", ["look"])
    assert (seen.results, seen.errors) == (["seen", "broken"], ["broken"])
    assert "上海" in seen.text and "broken" in seen.text
    assert claude.messages.create(**ASK).content[1].id != first.id


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ({"extra_body": {"temperature": 0}}, "temperature"),
        ({"thinking": {"type": "disabled"}}, "thinking"),
        ({"thinking": {"type": "enabled", "budget_tokens": 500}}, "thinking"),
        ({"tool_choice": {"type": "any"}}, "tool_choice"),
        ({"tools": [TOOL, TOOL]}, "unique"),
        ({"tools": [TOOL | {"name": "a.b"}]}, "name"),
        ({"tools": [TOOL | {"input_schema": {"type": "object", "anyOf": []}}]}, "anyOf"),
        ({"tools": [{"name": "look"}]}, "input_schema"),
        ({"messages": []}, "messages"),
        ({"messages": [HELLO, {"role": "assistant", "content": "Well,"}]}, "prefill"),
        ({"messages": [{"role": "user", "content": " \n"}]}, "non-whitespace"),
        ({"messages": [HELLO, USE, HELLO]}, "tool_result"),
        ({"messages": [user(result())]}, "tool_result"),
        ({"messages": [HELLO, USE, user({"type": "text", "text": "x"}, result())]}, "first"),
        ({"messages": [HELLO, USE, user(result()), USE, user(result())]}, "unique"),
        ({"messages": [HELLO, USE, user(result(content="", is_error=True))]}, "empty"),
        ({"system": [{"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}] * 5}, "cache_control"),
    ],
)
def test_a_mistake_gets_400_and_never_reaches_the_script(sandbox, claude, mistake, named):
    with pytest.raises(anthropic.BadRequestError, match=named):
        claude.messages.create(**ASK | mistake)
    assert (sandbox.claude.requests, len(sandbox.claude.rejected)) == ([], 1)


@pytest.mark.parametrize("changed", ["system", "tools", "model", "first message", "thought"])
def test_history_before_a_thinking_block_cannot_change(claude, changed):
    answer = replayed(claude.messages.create(**ASK))
    rethought = answer | {"content": [answer["content"][0] | {"thinking": "Other"}, answer["content"][1]]}
    change = {
        "system": {"system": "Be long."},
        "tools": {"tools": []},
        "model": {"model": "claude-haiku-5-5"},
        "first message": {"messages": [HELLO | {"content": "Hi"}, answer, HELLO]},
        "thought": {"messages": [HELLO, rethought, HELLO]},
    }[changed]
    with pytest.raises(anthropic.BadRequestError, match="signature"):
        claude.messages.create(**ASK | {"messages": [HELLO, answer, HELLO]} | change)


def test_moving_a_cache_marker_is_no_change(claude):
    marked = user({"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral"}})
    answer = replayed(claude.messages.create(**ASK | {"messages": [marked]}))
    assert claude.messages.create(**ASK | {"messages": [HELLO, answer, marked]}).stop_reason == "end_turn"


def test_a_paused_turn_may_be_sent_back(sandbox, claude):
    sandbox.claude.script = steps(Reply([{"type": "text", "text": "Searching"}], stop_reason="pause_turn"))
    paused = replayed(claude.messages.create(**ASK))
    assert claude.messages.create(**ASK | {"messages": [HELLO, paused]}).stop_reason == "end_turn"


def test_usage_follows_size_up_to_max_tokens_unless_overridden(sandbox, claude):
    sandbox.claude.script = steps(call("look", name="x" * 8000))
    usage = claude.messages.create(**ASK | {"system": "x" * 8000}).usage
    assert 2000 < usage.input_tokens < 2100
    assert (usage.output_tokens, usage.cache_creation_input_tokens) == (1000, 0)
    sandbox.claude.script = steps(Reply(stop_reason=None, usage={"input_tokens": 7}))
    reply = claude.messages.create(**ASK)
    assert (reply.usage.input_tokens, reply.stop_reason) == (7, None)


def test_the_cache_is_written_then_read_for_five_minutes(sandbox, claude):
    ask = ASK | {"system": "x" * 8000, "cache_control": {"type": "ephemeral"}}
    first = claude.messages.create(**ask)
    second = claude.messages.create(**ask | {"messages": [HELLO, replayed(first), HELLO]})
    assert second.usage.cache_read_input_tokens == first.usage.cache_creation_input_tokens > 2000
    later = sandbox.clock() + timedelta(minutes=6)
    sandbox.clock = lambda: later
    assert claude.messages.create(**ask).usage.cache_read_input_tokens == 0


def test_only_known_models_and_the_right_key_are_served(sandbox, claude):
    sandbox.claude.models["claude-old"] = {"retires_at": "2027-02-01T00:00:00Z"}
    assert claude.models.retrieve("claude-old").retires_at.month == 2
    with pytest.raises(anthropic.NotFoundError):
        claude.messages.create(**ASK | {"model": "claude-unknown"})
    with pytest.raises(anthropic.AuthenticationError):
        claude.with_options(api_key="wrong").messages.create(**ASK)


def test_faults_queue_in_order_and_in_claudes_words(sandbox, claude):
    sandbox.fail("claude", 429, times=1, retry_after=7)
    sandbox.fail("claude", 529, times=1)
    with pytest.raises(anthropic.RateLimitError) as limited:
        claude.messages.create(**ASK)
    with pytest.raises(anthropic.OverloadedError):
        claude.messages.create(**ASK)
    claude.messages.create(**ASK)
    assert limited.value.response.headers["retry-after"] == "7"
    assert [made.status for made in sandbox.calls] == [429, 529, 200]


def test_a_script_that_raises_is_shown_and_answers_500(sandbox, claude, capsys):
    sandbox.claude.script = lambda request: request.results[0]
    with pytest.raises(anthropic.InternalServerError):
        claude.messages.create(**ASK)
    assert "IndexError" in capsys.readouterr().err
