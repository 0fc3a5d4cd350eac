import pytest

from agent.sandbox import Reply, call
from tests.clones.scenes import OWNER, play, told
from tests.clones.test_exposure import SHOWN, searching

MAIL = call("send_mail", to=[OWNER], subject="Hi", body="Hello")
RECALL = call("recall", query="tea")
CLAUDE = "claude-sonnet-5-6"


def add_provider(world, dialect="", **model):
    sections = world.sandbox.openai.settings(dialect, name="other")
    world.configure(providers=sections["providers"], model={"prices": sections["model"]["prices"], **model})


def models(world):
    return [request.model for request in world.claude.requests]


def is_green(world):
    return all(check.ok for check in world.services.status.health().checks if check.name == "model")


@pytest.mark.parametrize("dialect", ["", "deepseek", "gemini"])
@pytest.mark.parametrize(("status", "message"), [(529, None), (400, "Your credit balance is too low")])
def test_a_fallback_takes_over_in_mid_run_and_repeats_no_effect(world, dialect, status, message):
    add_provider(world, dialect, fallback=["other:big"])
    fault = world.sandbox.fail("claude", status, message=message, skip=1)
    run = play(world, searching(MAIL), RECALL)
    assert (run.outcome, models(world), fault.hits) == ("done", [CLAUDE, "big", "big"], 1)
    assert [mail.subject for mail in world.gmail.sent].count("Hi") == 1
    handed_over = str(world.claude.requests[1].sent)
    assert (SHOWN in handed_over, "Following the script" in handed_over) == (True, False)
    assert "web_search" not in world.claude.requests[1].tools
    assert (is_green(world), world.services.traces.read(run)[0].model) == (True, "other:big")


@pytest.mark.parametrize("dialect", ["kimi", "gemini"])
def test_claude_takes_over_from_a_model_whose_ids_it_would_refuse(world, dialect):
    add_provider(world, dialect, deep="other:big", fallback=[CLAUDE])
    world.sandbox.fail("openai", 503, skip=2)
    assert play(world, RECALL, RECALL).outcome == "done"
    assert (models(world), world.claude.rejected) == (["big", "big", CLAUDE], [])


def test_a_run_goes_back_to_claude_with_its_thinking_intact(world):
    add_provider(world, fallback=["other:big"])
    world.configure(loop={"lease_seconds": 600})  # it outlasts the time that is skipped
    world.sandbox.fail("claude", 529, times=1, skip=1)
    world.sandbox.after("openai", lambda: world.skip(seconds=world.settings.loop.retry_seconds))
    assert play(world, RECALL, RECALL, RECALL).outcome == "done"
    assert (models(world), world.claude.rejected) == ([CLAUDE, "big", CLAUDE, CLAUDE], [])
    assert str(world.claude.requests[-1].body).count("'signature'") == 2


def test_half_a_turn_is_left_out_for_another_model(world):
    add_provider(world, fallback=["other:big"])
    world.sandbox.fail("claude", 529, skip=1)
    world.claude.script = lambda r: (
        "Found." if r.model == "big" else Reply([{"type": "text", "text": "So"}], "pause_turn")
    )
    world.task("Job", "notify: no")
    world.tick()
    assert (world.run("Job").result, world.sandbox.openai.rejected) == ("Found.", [])


def test_the_owner_is_told_once_and_morrow_goes_back_by_itself(world):
    add_provider(world, fallback=["other:big"])
    fault = world.sandbox.fail("claude", 402)
    for number in range(12):
        assert play(world, title=f"Job {number}").outcome == "done"
    assert fault.hits <= 5
    fault.clear()
    world.skip(minutes=30)
    play(world, title="After")
    world.tick(5)
    assert (models(world)[-1], told(world).count("is using other:big")) == (CLAUDE, 1)


def test_a_provider_that_is_not_listed_under_model_gets_nothing(world):
    add_provider(world)
    world.sandbox.fail("claude", 529)
    assert (play(world).outcome, world.sandbox.count("openai")) == (None, 0)


def test_the_default_light_model_is_not_used_beside_another_provider(world):
    add_provider(world, deep="other:big")
    assert play(world, description="model: light").outcome == "done"
    assert world.sandbox.count("claude") == 0


def test_a_request_that_is_refused_for_itself_does_not_go_to_the_fallback(world):
    add_provider(world, fallback=["other:big"])
    world.sandbox.fail("claude", 400, message="messages.0: bad")
    assert (play(world).outcome, world.sandbox.count("openai")) == ("failed", 0)


def test_with_every_model_down_the_run_waits_and_health_names_each(world):
    add_provider(world, fallback=["other:big"])
    world.sandbox.fail("claude", 401), world.sandbox.fail("openai", 503)
    assert (play(world).outcome, is_green(world)) == (None, False)
    cause = world.services.vitals.trouble("model").cause.words("en")
    assert ("Claude: 401" in cause, "other: answered 503" in cause) == (True, True)


def test_one_providers_refusal_neither_stops_nor_is_hidden_by_the_other_tier(world):
    add_provider(world, light="other:small")
    world.sandbox.fail("claude", 401)
    assert play(world, title="Deep").outcome is None
    assert play(world, title="Light", description="model: light\nnotify: no").outcome == "done"
    assert not is_green(world)
    world.sandbox.clear_faults()
    world.tick(4)
    assert (world.run("Deep").outcome, is_green(world)) == ("done", True)
