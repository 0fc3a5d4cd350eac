from decimal import Decimal

import pytest

from agent.models.anthropic.provider import AnthropicProvider
from agent.models.prices import cost_of
from agent.models.provider import Usage
from agent.sandbox import call, say
from agent.sandbox.script import Reply
from tests.clones.scenes import killed, last, play, told


def costing(dollars):
    """A reply of the deep model whose output costs this much."""
    return Reply(say("Done.").content, usage={"output_tokens": int(dollars * 100_000)})


def at_most(dollars, a_token=1e-5):
    """Like Claude, it stays within max_tokens."""
    return lambda request: costing(min(dollars / a_token, request.body["max_tokens"]) / 100_000)


def spent(world):
    return world.services.spend.of_day(world.services.today())


def tasks(world, count, description="notify: no"):
    for number in range(count):
        world.task(f"Job {number}", description)


def test_forty_tasks_against_a_dollar_do_real_work_and_spend_no_more(world):
    world.configure(budget={"daily_usd": 1})
    world.claude.script = at_most(0.1)
    tasks(world, 40)
    world.tick(3)
    assert world.outcomes().count("done") >= 7
    assert Decimal("0.7") < spent(world) <= 1
    assert told(world).count("budget.daily_usd") == 1
    assert set(world.outcomes()) == {"done", None}


def test_ten_parallel_clones_at_thirty_cents_and_a_restart_stay_under_a_dollar(world):
    prices = {world.settings.model.deep: {"input": 0, "output": 20}}
    world.configure(budget={"daily_usd": 1}, model={"prices": prices})
    fan_out, child = call("spawn_clone", clones=[{"query": f"CHILD {n}"} for n in range(10)]), at_most(0.3, 2e-5)
    world.claude.script = lambda request: child(request) if "CHILD" in request.prompt else fan_out
    world.task("Job", "tools: clones")
    with killed(
        world, AnthropicProvider, "complete", when=lambda _, model, request: "CHILD 1" in request.messages[0].text
    ):
        world.tick()
    world.tick(2)
    billed = sum(min(15_000, request.body["max_tokens"]) for request in world.claude.requests[1:]) * Decimal("2e-5")
    assert Decimal("0.6") <= billed <= spent(world) <= 1
    assert "budget" in world.run("Job").waiting


def test_a_call_that_overruns_what_was_held_is_counted_whole_and_later_calls_hold_as_much(world):
    world.configure(budget={"daily_usd": 1})
    world.claude.script = lambda request: costing(0.3)
    tasks(world, 5, "tools: memory\nnotify: no")
    world.tick()
    assert world.outcomes().count("done") == 3
    assert Decimal("0.9") <= spent(world) <= 1


def test_with_the_budget_gone_at_three_the_owner_is_told_and_the_evening_still_plans(world):
    world.configure(budget={"daily_usd": 1}, plan={"enabled": True, "min_events": 0})
    slots = [{"start": "09:00", "minutes": 5, "title": "Planned", "description": ""}]

    def script(request):
        if "plan_tasks" not in request.tools:
            return at_most(0.15)(request)
        return "Planned." if request.turn else call("plan_tasks", tasks=slots)

    world.claude.script = script
    world.skip(hours=5)
    tasks(world, 8)
    world.tick(3)
    assert None in world.outcomes("task:")
    assert "budget.daily_usd" in told(world)
    world.skip(hours=5, minutes=42)
    world.tick()
    assert world.outcomes("plan:2027-01-06") == ["done"]
    assert "Planned" in [event["summary"] for event in world.calendar.events()]
    assert spent(world) <= 1


def test_work_that_the_owner_did_not_ask_for_leaves_them_a_third_of_the_day(world):
    world.configure(
        budget={"daily_usd": 0.3}, model={"prices": {world.settings.model.light: {"input": 0, "output": 10}}}
    )
    world.claude.script = at_most(0.1)
    for _ in range(3):
        world.gmail.deliver("Hello", sender="stranger@example.net")
    world.tick()
    assert spent(world) == Decimal("0.2")
    assert play(world, description="model: light\ntools: memory").outcome == "done"


def test_a_mail_waits_at_the_months_cap_and_is_answered_in_the_next(world):
    world.configure(budget={"monthly_usd": 0.3})
    play(world, costing(0.28))
    world.gmail.deliver("Hello")
    world.tick(3)
    assert "budget.monthly_usd" in told(world)
    assert world.outcomes("mail:") == [None]
    world.skip(days=27)
    world.tick()
    assert world.outcomes("mail:") == ["done"]


@pytest.mark.parametrize(("status", "message"), [(401, "invalid key"), (400, "Your credit balance is too low")])
def test_refused_calls_back_off_together_and_cost_nothing(world, status, message):
    fault = world.sandbox.fail("claude", status, message=message)
    tasks(world, 5)
    world.tick(15)
    assert fault.hits <= 6
    assert (spent(world), world.outcomes()) == (0, [None] * 5)


def test_the_next_turn_and_the_next_run_read_the_cache(world):
    first = play(world, title="First")
    assert play(world, title="Second").cost < first.cost / 3
    assert last(world).body["cache_control"] == {"type": "ephemeral"}


def test_an_unknown_model_is_never_free(new_world):
    usage, settings = Usage(input=1000, output=1000), new_world.settings
    unknown, known = (
        cost_of(settings.resolve_model(name), usage, settings) for name in ("claude-next", settings.model.deep)
    )
    assert unknown > known == Decimal("0.012")
