"""What holds on every provider, and on every dialect of the OpenAI-compatible one."""

import asyncio
import base64

import pytest

from agent.knowledge.memory import Memory
from agent.models.connect import connect_provider
from agent.models.messages import Request, ToolResult, ToolResults, ToolSpec, UserMessage
from agent.models.probe import probe
from agent.models.provider import AccountProblem, BadRequest, ContextTooSmall, Unavailable
from agent.sandbox import Reply, call, calls, steps
from agent.sandbox.openai import DIALECTS
from tests.clones.scenes import OWNER, PIXEL, killed, last, play, told

MAIL = call("send_mail", to=[OWNER], subject="Hi", body="Hello")
ADD = ToolSpec(name="add", description="Add.", parameters={"type": "object", "properties": {"a": {"type": "integer"}}})
ASK = Request(system="Be brief.", tools=[ADD], messages=[UserMessage(text="一加一")], max_tokens=16_000)

both_apis = pytest.mark.parametrize("on", ["claude", ""], indirect=True, ids=["anthropic", "openai"])
every_dialect = pytest.mark.parametrize("on", ["claude", "", *DIALECTS], indirect=True)


@pytest.fixture
def on(request, world):
    """The world on one provider. `service` names its routes in the sandbox."""
    world.service = "claude" if request.param == "claude" else "openai"
    if world.service == "openai":
        # Under a name of its own, so that Morrow has to learn the dialect.
        world.configure(**world.sandbox.openai.settings(request.param, name="mine"))
    return world


def complete(world, request=ASK):
    async def ask():
        model = world.settings.models[0]
        provider = connect_provider(model.provider)
        try:
            return await provider.complete(model.id, request), provider.largest_input(model.id, request)
        finally:
            await provider.close()

    return asyncio.run(ask())


def spent(world):
    return world.services.spend.of_day(world.services.today())


@every_dialect
def test_calls_and_their_results_make_a_round_trip(on):
    on.claude.script = steps(calls(("add", {"a": 1}), ("add", {"a": 2})), "二")
    first, largest = complete(on)
    assert (first.message.stop, [each.arguments for each in first.message.calls]) == (
        "tool_calls",
        [{"a": 1}, {"a": 2}],
    )
    assert 0 < first.usage.prompt <= largest.prompt
    assert first.usage.output > 0
    one, two = first.message.calls
    results = ToolResults(
        results=(ToolResult(call_id=one.id, text="1"), ToolResult(call_id=two.id, text="No", is_error=True))
    )
    second, _ = complete(on, ASK.model_copy(update={"messages": [*ASK.messages, first.message, results]}))
    assert (last(on).system, last(on).prompt, last(on).tools) == ("Be brief.", "一加一", ["add"])
    assert (last(on).results, last(on).errors) == (["1", "No"], ["No"])
    assert (second.message.stop, second.message.answer) == ("finished", "二")


@both_apis
@pytest.mark.parametrize(
    ("status", "message", "expected"),
    [
        (401, "No", AccountProblem),
        (402, "No", AccountProblem),
        (403, "No", AccountProblem),
        (404, "No", AccountProblem),
        (400, "No", BadRequest),
        (400, "prompt is too long", ContextTooSmall),
        (429, "No", Unavailable),
        (503, "No", Unavailable),
    ],
)
def test_an_error_says_whose_fault_it_is_and_is_not_retried(on, status, message, expected):
    fault = on.sandbox.fail(on.service, status, message=message, retry_after=7)
    with pytest.raises(expected) as raised:
        complete(on)
    assert (raised.type, fault.hits) == (expected, 1)
    assert expected is not Unavailable or (raised.value.retry_after, raised.value.maybe_billed) == (7, False)


@both_apis
def test_only_a_request_that_arrived_may_have_been_billed(on):
    on.sandbox.drop(on.service)
    with pytest.raises(Unavailable) as lost:
        complete(on)
    on.sandbox.stop()
    with pytest.raises(Unavailable) as unreachable:
        complete(on)
    assert (lost.value.maybe_billed, unreachable.value.maybe_billed) == (True, False)


@every_dialect
def test_a_run_with_children_resumes_after_a_crash_and_repeats_nothing(on):
    def spawning(word):
        return call("spawn_clone", clones=[{"query": f"CHILD {word}"}])

    root = steps(spawning("one"), spawning("two"), MAIL, call("remember", text="The owner likes tea"))
    on.claude.script = lambda request: request.prompt[-3:] if "CHILD" in request.prompt else root(request)
    on.task("Job", "notify: no")
    with killed(on, Memory, "add", after=True):
        on.tick()
    on.tick()
    parents = [request for request in on.claude.requests if "CHILD" not in request.prompt]
    assert [request.turn for request in parents] == [0, 1, 2, 3, 4]
    assert (parents[1].results, parents[2].results) == (["Clone 1: one"], ["Clone 1: two"])
    assert (on.outcomes(), len(on.gmail.sent), len(on.services.memory.search("tea"))) == (["done"], 1, 1)


@pytest.mark.parametrize(("on", "sees"), [("claude", True), ("", True), ("deepseek", False)], indirect=["on"])
def test_an_image_is_shown_to_a_model_that_can_see_and_named_to_one_that_cannot(on, sees):
    photo = [("cup.png", base64.b64decode(PIXEL))]
    mail = on.gmail.deliver("A cup", sender="shop@example.net", at=on.later(days=-1), attachments=photo)
    assert play(on, call("read_mail", id=mail, attachment=1)).outcome == "done"
    assert (PIXEL in str(last(on).body), "cannot see" in last(on).text) == (sees, not sees)


@both_apis
def test_the_planner_fills_a_day(on):
    on.claude.script = steps(call("plan_tasks", tasks=[{"start": "09:00", "title": "Study"}]), "Because.")
    on.services.plans.request()
    on.drain()
    assert (on.outcomes("plan:"), [event["summary"] for event in on.calendar.events()]) == (["done"], ["Study"])


@both_apis
def test_429_then_529_then_an_answer_is_done_once(on):
    for status in (429, 529):
        on.sandbox.fail(on.service, status, times=1)
    play(on, MAIL)
    on.tick(3)
    assert (on.outcomes(), len(on.gmail.sent), on.run("Job").attempts) == (["done"], 1, 1)


@both_apis
def test_a_model_that_gives_up_or_is_cut_off_in_a_call_is_not_done(on):
    assert play(on, call("give_up", reason="No printer"), title="Gives up").outcome == "failed"
    assert play(on, Reply(MAIL.content, "max_tokens"), title="Cut off").outcome == "failed"
    assert "Hi" not in [mail.subject for mail in on.gmail.sent]


@both_apis
def test_a_model_that_hangs_turns_health_red_within_one_timeout_and_later_tasks_run(on):
    on.configure(model={"timeout_seconds": 0.2})
    on.sandbox.hang(on.service)
    assert play(on).outcome is None
    (model,) = [check for check in on.services.status.health().checks if check.name == "model"]
    assert not model.ok
    on.sandbox.clear_faults()
    on.configure(model={"timeout_seconds": 60})
    assert play(on, title="Later").outcome == "done"


@both_apis
def test_with_503_all_evening_the_plan_is_made_when_the_model_returns(on):
    on.configure(plan={"enabled": True, "min_events": 0})
    on.sandbox.fail(on.service, 503)
    on.skip(hours=10, minutes=44)
    on.tick(5)
    assert on.outcomes("plan:2027-01-06") == [None]
    on.sandbox.clear_faults()
    on.tick(5)
    assert on.outcomes("plan:2027-01-06") == ["done"]


@both_apis
def test_refused_calls_back_off_together_and_cost_nothing(on):
    fault = on.sandbox.fail(on.service, 402)
    for number in range(5):
        on.task(f"Job {number}")
    on.tick(15)
    assert fault.hits <= 6
    assert (spent(on), on.outcomes()) == (0, [None] * 5)


@both_apis
def test_ten_children_at_thirty_cents_stay_under_a_dollar(on):
    on.configure(budget={"daily_usd": 1}, model={"prices": {on.settings.models[0].id: {"input": 0, "output": 20}}})
    billed = []

    def script(request):
        if "CHILD" not in request.prompt:
            return call("spawn_clone", clones=[{"query": f"CHILD {n}"} for n in range(10)])
        billed.append(min(15_000, request.body["max_tokens"]))
        return Reply([{"type": "text", "text": "Done."}], usage={"output_tokens": billed[-1]})

    on.claude.script = script
    on.task("Job", "tools: clones")
    on.tick(3)
    assert 0.6 <= sum(billed) * 2e-5 <= spent(on) <= 1
    assert "budget.daily_usd" in told(on)


@both_apis
def test_twelve_minutes_of_dropped_calls_are_shown_apart_and_do_not_use_up_the_day(on):
    on.sandbox.drop(on.service, after=False, times=None)
    on.task("One", "late: 1h"), on.task("Two", "late: 1h")
    on.tick(12)
    assert 0 < on.services.spend.of_day(on.services.today(), "unconfirmed") == spent(on) < 0.4
    on.sandbox.clear_faults()
    on.tick(4)
    assert on.outcomes() == ["done", "done"]


@both_apis
def test_a_secret_reaches_no_model_and_a_toolset_sends_only_its_schemas(on):
    key = on.settings.models[0].provider.api_key
    play(on, description=f"tools: memory\nUse {key}")
    assert "Use [secret]" in last(on).prompt
    assert last(on).tools == ["forget", "give_up", "read_more", "recall", "remember"]


@every_dialect
def test_the_probe_tells_a_model_that_calls_tools_from_one_that_only_talks(on):
    model = on.settings.models[0]
    assert probe(on.settings, model, 30).kind is None
    on.claude.script = lambda request: "I have called report_ready."
    found = probe(on.settings, model, 30)
    assert (found.kind, "cannot drive Morrow" in found.problem) == ("no_tool_call", True)
