import threading

from agent.clones.toolsets import spawn
from agent.models.anthropic.provider import AnthropicProvider
from agent.sandbox import call, steps
from tests.clones.scenes import OWNER, killed, last


def family(world, root, child, description="notify: no"):
    world.claude.script = lambda request: (child if "CHILD" in request.prompt else root)(request)
    world.task("Parent", description)
    world.tick()
    return world.run("Parent")


def spawning(count, **extra):
    return call("spawn_clone", clones=[{"query": f"CHILD {number}", **extra} for number in range(1, count + 1)])


def children(world):
    return [request for request in world.claude.requests if "CHILD" in request.prompt and not request.turn]


def test_three_children_run_at_once_clean_and_scoped_and_leave_linked_traces(world):
    together = threading.Barrier(3, timeout=60)

    def child(request):
        together.wait()
        return f"Summary {request.prompt[-1]}"

    clones = [
        {"query": "CHILD 1", "tools": []},
        {"query": "CHILD 2", "tools": ["memory", "mail"], "model": "light"},
        {"query": "CHILD 3"},
    ]
    run = family(world, steps(call("spawn_clone", clones=clones)), child, "tools: clones, memory\nPrivate words")
    first, second, third = sorted(children(world), key=lambda request: request.prompt)
    assert first.tools == ["give_up"]
    assert (second.model, "send_mail" in second.tools) == (world.settings.model.light, False)
    assert third.tools == last(world).tools
    assert not any("Private words" in request.text for request in (first, second, third))
    assert last(world).results == ["Clone 1: Summary 1\n\nClone 2: Summary 2\n\nClone 3: Summary 3"]
    traces = world.services.records.read_traces(run.id, run.opened)
    assert sorted(traces) == ["0", "0.1", "0.2", "0.3"]
    assert all(words in traces["0"] for words in ("Call: spawn_clone", "Summary 2", "[0.3](", "cost: $0.0", "done"))
    assert all(words in traces["0.2"] for words in ("CHILD 2", "parent: [0](", world.settings.model.light))


def test_a_tree_that_always_spawns_stops_at_depth_three(world):
    always = steps(spawning(1))
    assert family(world, always, always).outcome == "done"
    assert len(children(world)) == 3
    assert any("depth of 3" in error for request in world.claude.requests for error in request.errors)


def test_a_spawn_past_the_width_or_the_total_is_an_error_to_recover_from(world, monkeypatch):
    monkeypatch.setattr(spawn, "MAX_CHILDREN", 3)
    run = family(
        world, steps(spawning(11), spawning(2), spawning(2), spawning(1, tools=["magic"]), spawning(1)), steps()
    )
    width, total, unknown = (error for request in world.claude.requests for error in request.errors)
    assert ("1 and 10" in width, "3 clones in total" in total, "magic" in unknown) == (True, True, True)
    assert (run.outcome, len(children(world))) == ("done", 3)


def test_one_failed_child_does_not_sink_the_others(world):
    family(world, steps(spawning(2)), lambda r: call("give_up", reason="Stuck") if "CHILD 1" in r.prompt else "Fine")
    assert last(world).results == ["Clone 1: FAILED. Stuck\n\nClone 2: Fine"]


def test_after_a_crash_finished_children_are_not_run_again(world):
    with killed(
        world, AnthropicProvider, "complete", when=lambda _, model, request: "CHILD 3" in request.messages[0].text
    ):
        family(world, steps(spawning(3)), steps("Fine"))
    world.tick()
    assert sorted(request.prompt[-1] for request in children(world)) == ["1", "2", "3"]
    assert last(world).results[0].count("Fine") == 3


def test_a_childs_outage_delays_the_run_and_wastes_no_other_childs_work(world):
    world.sandbox.fail("claude", 529, times=2, skip=2)
    assert family(world, steps(spawning(2)), steps("Fine")).outcome is None
    world.tick(3)
    assert (world.outcomes(), len(children(world))) == (["done"], 2)


def test_a_child_cannot_use_what_its_parent_lacks(world):
    mailing = steps(call("send_mail", to=[OWNER], subject="Hi", body="Hi"))
    family(world, steps(spawning(1, tools=["mail"])), mailing, "tools: clones\nnotify: no")
    assert (len(children(world)), world.gmail.sent) == (1, [])
