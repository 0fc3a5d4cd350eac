"""The ways in which compatible endpoints differ from each other, and from what the SDK's types say."""

import subprocess
import sys
from decimal import Decimal

import pytest

from agent.models.probe import probe
from agent.sandbox import Reply, call, calls, say
from agent.sandbox.wire import Response
from tests.clones.scenes import OWNER, last, note, play

RECALL = call("recall", query="tea")


def use(world, dialect="", **provider):
    world.configure(**world.sandbox.openai.settings(dialect, **provider))
    return world.sandbox.openai


def spent(world, part="total"):
    return world.services.spend.of_day(world.services.today(), part)


def is_refused(world):
    return bool(world.services.vitals.trouble("model").refused_by)


@pytest.mark.parametrize(("dialect", "name"), [("openai", "max_completion_tokens"), ("ollama", "max_tokens")])
def test_the_output_limit_goes_by_the_name_that_the_endpoint_obeys(world, dialect, name):
    use(world, dialect)
    play(world)
    assert [key for key in last(world).sent if key.startswith("max_")] == [name]


@pytest.mark.parametrize("dialect", ["kimi", "gemini"])
def test_a_presets_reasoning_and_signatures_go_back_as_they_came(world, dialect):
    endpoint = use(world, dialect)
    assert play(world, RECALL, RECALL).outcome == "done"
    replayed = str(last(world).sent["messages"])
    assert ("Following the script" in replayed, "thought_signature" in replayed) == (
        dialect == "kimi",
        dialect != "kimi",
    )
    assert ("skip_thought" in replayed, endpoint.rejected) == (False, [])


def test_a_refusal_is_learned_from_once_in_a_run(world):
    endpoint = use(world, "qwen")
    play(world, RECALL, RECALL)
    assert (len(endpoint.rejected), len(endpoint.requests)) == (1, 3)


def test_the_owners_extra_fields_are_sent(world):
    use(world, extra_body={"temperature": 0.2})
    play(world)
    assert last(world).sent["temperature"] == 0.2


def test_calls_with_one_id_both_run(world):
    use(world)
    twins = Reply(
        [{**block, "id": "same"} for block in calls(*[("remember", {"text": t}) for t in ("Tea", "Rice")]).content]
    )
    play(world, twins)
    assert last(world).results == ["Remembered as 1.", "Remembered as 2."]


@pytest.mark.parametrize("broken", ['{"query": "te', "[1]", '{"query": NaN}', '{"query": "\\ud83d"}'])
def test_broken_arguments_are_a_tool_error_and_stay_out_of_the_history(world, broken):
    endpoint = use(world, "llamacpp")
    assert play(world, calls(("recall", broken))).outcome == "done"
    assert ("not a valid JSON object" in last(world).errors[0], endpoint.rejected) == (True, [])


def test_a_500_for_a_call_that_the_server_cannot_parse_is_no_outage(world):
    use(world, "llamacpp")
    world.sandbox.fail("openai", 500, message="Failed to parse tool call arguments as JSON")
    assert play(world).outcome == "failed"


def test_thinking_that_a_server_leaves_in_the_text_is_not_the_answer(world):
    use(world)
    assert play(world, "<think>Hmm.</think>\nFour.").result == "Four."


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": None, "completion_tokens": None}, {"prompt_tokens": 0}])
def test_a_reply_without_counts_is_charged_its_hold(world, usage):
    use(world).alter = lambda answer: answer | {"usage": usage}
    assert play(world).outcome == "done"
    assert spent(world) == spent(world, "unconfirmed") > Decimal("0.16")


def test_thinking_that_only_the_total_shows_is_charged_and_cached_tokens_are_cheaper(world):
    counts = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 3000}
    use(world).alter = lambda answer: answer | {"usage": counts | {"prompt_tokens_details": {"cached_tokens": 500}}}
    assert play(world).cost == Decimal("0.001") + Decimal("0.0001") + Decimal("0.02")


@pytest.mark.parametrize(
    "answer",
    [
        {"error": {"code": 502, "message": "Upstream"}},
        {"choices": [{"error": {"code": 429, "message": "Slow down"}, "message": {"content": "Half"}}]},
        {"choices": [{"finish_reason": "error", "message": {"content": "Half"}}]},
        {"choices": None},
        {"choices": [{"message": None}]},
        Response(200, b"<html>Sign in</html>"),
        Response(200, b"\n\n\n"),
    ],
)
def test_a_200_that_is_no_reply_is_an_outage(world, answer):
    use(world).alter = lambda _: answer
    run = play(world)
    assert (run.outcome, run.attempts, is_refused(world)) == (None, 0, False)


def test_a_drip_of_blank_lines_does_not_outlast_the_timeout(world):
    use(world).alter = lambda _: Response(200, b"\n" * 100_000, drip_seconds=0.02)
    world.configure(model={"timeout_seconds": 0.5})
    assert "model.timeout_seconds" in play(world).waiting


@pytest.mark.parametrize(
    ("dialect", "status", "reason", "refused"),
    [
        ("openai", 429, "insufficient_quota", True),
        ("openai", 429, "rate_limit_exceeded", False),
        ("deepseek", 402, None, True),
        ("qwen", 400, "Arrearage", True),
        ("kimi", 429, "exceeded_current_quota_error", True),
        ("gemini", 400, "API_KEY_INVALID", True),
        ("gemini", 429, "GenerateRequestsPerDayPerProjectPerModel", True),
        ("gemini", 429, "GenerateRequestsPerMinutePerProjectPerModel", False),
        ("openrouter", 503, None, False),
    ],
)
def test_an_empty_account_is_told_from_a_rate_limit_by_its_code(world, dialect, status, reason, refused):
    use(world, dialect)
    world.sandbox.fail("openai", status, reason, message="Please check your plan and billing details.")
    assert (play(world).outcome, is_refused(world)) == (None, refused)


def test_geminis_retry_delay_is_obeyed(world):
    use(world, "gemini")
    world.sandbox.fail("openai", 429, "RequestsPerMinute")
    assert play(world).not_before == world.later(seconds=600)


def test_nothing_in_the_environment_reaches_another_server(world, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "private-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private-value\nAuthorization: Bearer private-value")
    endpoint = use(world, "ollama", api_key="")
    assert play(world).outcome == "done"
    assert "private-value" not in str(endpoint.headers)


def test_a_command_gets_no_providers_key(world, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "DEEPSEEK_API_KEY"):
        monkeypatch.setenv(name, "private-value")
    world.configure(commands={"show": ["env"]})
    result = play(world, description="run: show").result
    assert ("PATH=" in result, "OPENAI" in result, "DEEPSEEK" in result) == (True, False, False)


@pytest.mark.parametrize(
    ("dialect", "provider"), [("", {}), ("llamacpp", {}), ("ollama", {}), ("ollama", {"name": "mine"})]
)
def test_a_job_that_does_not_fit_fails_by_name(world, dialect, provider):
    use(world, dialect, **provider).context_tokens = 256
    run = play(world, call("send_mail", to=[OWNER], subject="Hi", body="Hi"))
    assert (run.outcome, "does not fit in the model's context" in run.error) == ("failed", True)
    assert "Hi" not in [mail.subject for mail in world.gmail.sent]


@pytest.mark.parametrize(("dialect", "provider"), [("", {}), ("ollama", {}), ("", {"context_tokens": 2048})])
def test_a_run_that_outgrows_its_context_is_shortened_and_told_so(world, dialect, provider):
    endpoint = use(world, dialect, **provider)
    endpoint.context_tokens = 1_000_000 if provider else 2048
    file = note(world, "long.md", "".join(f"Line {number} of the report\n" for number in range(300)))
    overwrite = call("write_note", path="long.md", text="Gone")
    run = play(world, call("read_file", path="long.md"), overwrite, description="tools: vault\nnotify: no")
    assert run.outcome == "done"
    assert "removed to fit the model's context" in last(world).text
    assert "removed to fit" in world.services.traces.read(run)[0].markdown
    assert "Line 299" in file.read_text()


def test_the_probe_warns_of_ollamas_small_context(world):
    use(world, "ollama").context_tokens = 4096
    ((problem, fix),) = probe(world.settings, world.settings.models[0], 30).warnings
    assert ("4,096" in problem, "OLLAMA_CONTEXT_LENGTH" in fix) == (True, True)


def test_a_free_model_works_with_no_budget_and_its_whole_output_limit(world):
    use(world, "ollama")
    world.configure(model={"prices": {}}, budget={"daily_usd": 0, "run_usd": 0})
    assert (play(world).outcome, spent(world), last(world).sent["max_tokens"]) == ("done", 0, 16_000)


def test_openrouters_stated_cost_counts_unless_the_owner_set_a_price(world):
    use(world, "openrouter")
    reply = Reply(say("Done.").content, usage={"input_tokens": 9000, "output_tokens": 1000})
    assert play(world, reply, title="Own price").cost == Decimal("0.028")
    world.configure(model={"prices": {}})
    assert play(world, reply, title="Stated").cost == Decimal("0.01")


@pytest.mark.parametrize(("dialect", "loaded"), [("claude", "anthropic"), ("", "openai")])
def test_only_the_configured_providers_sdk_is_loaded(new_world, dialect, loaded):
    if dialect != "claude":
        use(new_world, dialect)
    program = (
        "import sys; from agent.core.home import load_settings; from agent.models.connect import warm_up;"
        "warm_up(load_settings()); print(*{'anthropic', 'openai'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split() == [loaded]
