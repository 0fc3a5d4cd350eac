from tests.clones.scenes import told


def test_say_sends_its_text_once_with_no_model_and_no_budget(world):
    world.configure(budget={"daily_usd": 0})
    event = world.task("Bins", "Say： Take the bins out. I'll check again tomorrow.\nBlue one first.")
    world.tick(3)
    (mail,) = world.gmail.sent
    assert (mail.subject, mail.text.strip()) == (
        "Bins",
        "Take the bins out. I'll check again tomorrow.\nBlue one first.",
    )
    assert world.claude.requests == []
    assert [each["id"] for each in world.calendar.events()] == [event["id"]]
    assert world.calendar.get(event["id"])["location"].startswith("done")


def test_say_goes_while_the_clones_are_stopped_or_paused(world):
    world.stopped.add("clone")
    world.services.pause.start()
    world.task("", "say: 记得吃药")
    world.tick()
    assert "记得吃药" in told(world)


def test_past_the_daily_cap_a_reminder_comes_in_the_digest(world):
    world.configure(mail={"daily_cap": 1})
    world.task("One", "say: First")
    world.task("Two", "say: Second")
    world.tick(4)
    assert "First" in told(world)
    assert "Second" in told(world)


def test_say_with_what_it_cannot_do_is_refused_with_the_reason(world):
    world.task("Empty", "say:")
    world.task("Judged", "only if: it rains\nsay: Umbrella")
    world.tick()
    assert "say: Take the bins out" in world.run("Empty").error
    assert "cannot go with" in world.run("Judged").error
