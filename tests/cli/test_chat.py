import pytest

from agent.sandbox import call, steps
from tests.support.first_run import AGREE, GOAL, TASK, respond


@pytest.fixture
def chat(world, morrow, monkeypatch):
    """The workers do their work whenever the command waits."""
    monkeypatch.setattr("agent.admin.chat.sleep", lambda _: world.drain())
    return lambda *words, **options: morrow("chat", *words, **options)


def test_each_line_is_answered_in_turn_in_the_pages_conversation(world, chat):
    world.claude.script = lambda request: "Second." if "二" in request.prompt else "First \x1b[8m."
    said = chat(input="\ufeffOne\r\n\r\n二\n".encode())
    assert (said.code, said.out) == (0, "First \\u001b[8m.\n\nSecond.\n\n")
    assert [each.text for each in world.services.conversation.latest() if each.author == "owner"] == ["One", "二"]
    assert chat("Three").out == "Second.\n\n"  # and nothing that was shown before


def test_a_pause_is_named_and_the_message_is_answered_afterwards(world, morrow, chat):
    morrow("pause")
    said = chat("Hello")
    assert said.code == 1 and "paused" in said.err and "is kept" in said.err
    morrow("resume")
    world.drain()
    assert world.services.conversation.latest()[-1].text == "Done."


def test_with_morrow_stopped_it_says_so_and_keeps_no_message(world, chat):
    world.skip(hours=1)
    assert "morrow up" in chat("Hello").err and world.services.conversation.latest() == []


def test_the_first_conversation_writes_the_goals_and_plans_tomorrow(world, chat):
    world.claude.script = respond
    assert chat(GOAL).out.strip() == "Shall I plan tomorrow?"
    assert world.services.vault.planning_notes().has_goals
    chat(AGREE)
    world.drain()
    assert world.outcomes("plan:2027-01-06") == ["done"]
    assert [event["summary"] for event in world.calendar.events()] == [TASK]
    assert "has no goals" in world.claude.requests[0].prompt and "has no goals" not in world.claude.requests[2].prompt


def test_mail_is_not_asked_for_goals_and_a_task_cannot_ask_for_a_plan(world):
    world.claude.script = lambda request: steps(call("plan_day"))(request) if "Task:" in request.prompt else "Hello."
    world.gmail.deliver("Hello")
    world.task("Plan")
    world.tick(2)
    assert len(world.claude.requests) == 3 and world.runs("plan:") == []
    assert not any("has no goals" in request.prompt for request in world.claude.requests)
