"""`stop` and `new` outside the chat apps."""

from agent.sandbox import steps
from tests.clones.scenes import last


def test_in_the_browser_stop_ends_only_its_own_threads_messages(world):
    world.claude.script, post = steps("Done."), world.services.conversation.post
    world.services.pause.start(None)
    post("Here")
    post("Elsewhere", thread="other")
    post("stop")
    world.tick()
    world.services.pause.end()
    world.tick()
    assert (world.run("Here").outcome, world.run("Elsewhere").outcome) == ("cancelled", "done")


def test_in_the_browser_new_clears_what_the_model_is_shown(world):
    world.claude.script = steps("Acme is cheapest.")
    for text in ("Compare vendors", "新对话", "The weather?"):
        world.services.conversation.post(text)
        world.tick()
    assert (len(world.claude.requests), "Acme" in last(world).prompt) == (2, False)


def test_by_mail_they_are_ordinary_words(world):
    world.claude.script = steps("Stop what?")
    world.gmail.deliver("stop")
    world.tick()
    assert len(world.claude.requests) == 1
