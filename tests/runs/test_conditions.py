import pytest

from agent.sandbox import call


@pytest.fixture
def verify(world):
    world.configure(verify={"private_hosts": ["127.0.0.1"]})
    return f'verify: {world.sandbox.url}/pages/bid contains "Open"\n'


def show(world, page):
    world.sandbox.pages["/pages/bid"] = page


def test_a_true_condition_runs_the_task_with_the_page_as_outside_text(world, verify):
    show(world, "<p>Open until Friday</p>")
    world.task("Bid", verify)
    world.tick()
    assert "Open until Friday" in world.claude.requests[0].prompt
    assert (world.run("Bid").outcome, world.run("Bid").grant.exposed) == ("done", True)


@pytest.mark.parametrize("page", ["<p>Closed</p><!-- Open -->", (404, "Open", {})])
def test_a_false_condition_is_skipped_once_with_its_evidence(world, verify, page):
    show(world, page)
    event = world.task("Bid", verify)
    world.tick(10)
    assert (world.outcomes(), world.claude.requests, world.sandbox.count("page")) == (["skipped"], [], 1)
    assert world.calendar.get(event["id"])["location"].startswith("skipped: the page")
    assert "the page" in world.log()


def test_a_condition_that_cannot_be_tested_uses_no_attempt_and_never_acts(world, verify):
    show(world, (503, "Open", {}))
    world.task("Bid", verify)
    world.tick(8)
    assert (world.run("Bid").outcome, world.run("Bid").attempts, world.claude.requests) == (None, 0, [])
    show(world, "Open")
    world.tick(3)
    assert world.outcomes() == ["done"]


def test_it_is_tried_for_a_day_at_most(world, verify):
    show(world, "<script>Open</script>")
    world.task("Bid", verify + "late: always")
    world.tick()
    world.skip(days=1)
    world.tick()
    assert world.outcomes() == ["missed"]


def test_the_condition_is_tested_again_before_a_second_attempt(world, verify):
    show(world, "Open")
    world.task("Bid", verify)
    world.sandbox.fail("claude.messages", 503, times=1)
    world.tick()
    show(world, "Closed")
    world.tick()
    assert (world.outcomes(), world.claude.requests) == (["skipped"], [])


def test_a_private_address_that_is_not_named_is_refused(world):
    world.task("Bid", f"verify: {world.sandbox.url}/pages/bid")
    world.tick()
    assert (world.outcomes(), world.sandbox.count("page")) == (["refused"], 0)


def test_a_watch_waits_with_no_model_and_runs_once(world, verify):
    show(world, "Closed")
    world.task("Bid", verify + "watch: 5m\nlate: 3d")
    world.tick(11)
    assert (world.sandbox.count("page"), world.claude.requests) == (3, [])
    show(world, "Open")
    world.tick(11)
    assert (world.outcomes(), len(world.claude.requests)) == (["done"], 1)


def test_a_watch_ends_when_late_runs_out_and_says_what_it_last_saw(world, verify):
    show(world, "Closed")
    world.task("Bid", verify + "watch: 1h\nlate: 2m")
    world.tick(7)
    assert world.outcomes() == ["missed"]
    assert 'does not contain "Open"' in world.gmail.sent[0].text


@pytest.mark.parametrize(
    ("verdict", "outcome", "asks"),
    [("Yes. Nothing came.", "done", 0), ("No. They replied.", "skipped", 0), ("I cannot tell.", "skipped", 1)],
)
def test_only_if_is_judged_by_a_light_clone_that_cannot_act(world, verdict, outcome, asks):
    world.claude.script = lambda request: verdict if "haiku" in request.model else "Done."
    world.task("Chase", "only if: the client has not replied\nnotify: no")
    world.tick(4)
    assert world.outcomes() == [outcome]
    assert not {"send_mail", "reply", "schedule_task", "remember"} & set(world.claude.requests[0].tools)
    assert ["Does it hold?" in mail.text for mail in world.gmail.sent] == [True] * asks


def test_a_clone_that_gives_up_has_failed(world):
    world.claude.script = lambda request: call("give_up", reason="No access.")
    event = world.task("Chase")
    world.tick()
    assert world.calendar.get(event["id"])["location"] == "failed: No access."
