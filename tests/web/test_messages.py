import re
import shutil
import sqlite3
from pathlib import Path

import pytest

from agent.core.errors import InputError
from agent.messaging.conversation import LONGEST_TEXT
from agent.sandbox import call, steps
from tests.clones.scenes import FRIEND, last, note, play, sent_to

SAMPLE = Path(__file__).parents[1] / "samples" / "messages-format-1.sqlite"


class Chat:
    def __init__(self, world, open_page):
        self.world, self.open_page = world, open_page

    def post(self, text, **extra):
        return self.open_page().post("/api/messages", json={"text": text, **extra})

    def say(self, text, **extra):
        """With no tick: only what the message itself wakes."""
        assert self.post(text, **extra).status_code == 202
        self.world.drain()

    def get(self, path="", **query):
        return self.open_page().get(f"/api/messages{path}", query_string=query).json

    def answers(self, **query):
        return [each["text"] for each in self.get(**query) if each["author"] == "morrow"]


@pytest.fixture
def chat(world, open_page):
    return Chat(world, open_page)


def test_a_message_is_answered_with_no_tick_and_by_no_other_channel(world, chat):
    world.claude.script = steps("**四。**")
    chat.say("二加二？", id="first")
    asked, answer = chat.get()
    assert (asked["author"], asked["text"], asked["id"]) == ("owner", "二加二？", "first")
    assert (answer["author"], answer["text"], answer["reply_to"]) == ("morrow", "**四。**", "first")
    assert (world.gmail.sent, chat.get("/activity")) == ([], [])
    assert [(run.id, run.trigger) for run in world.runs()] == [("browser:first", "chat")]


@pytest.mark.parametrize("id", ["a", 7, "a:2 / 消息"])
def test_a_repeated_id_is_one_message_also_after_a_wipe(world, chat, id):
    for upset in (world.restart, world.restart, world.wipe):
        upset()
        chat.say("Hello", id=id)
    assert ([each["author"] for each in chat.get()], len(world.claude.requests)) == (["owner", "morrow"], 1)


def test_a_message_that_came_while_redis_was_down_is_answered(world, chat):
    world.redis.kill()
    try:
        assert chat.post("Hello").status_code == 202
        assert len(chat.get()) == 1
    finally:
        world.redis.start()
    world.restart()
    world.tick()
    assert len(chat.answers()) == 1


def test_a_message_from_before_the_first_start_is_answered(new_world):
    new_world.services.conversation.post("Hello")
    new_world.restart()
    new_world.skip(minutes=1)
    new_world.boot()
    assert new_world.outcomes() == ["done"]


def test_only_the_token_opens_the_conversation(visitor, chat):
    for headers in ({}, {"Authorization": "Bearer phone-token"}):
        assert visitor.post("/api/messages", json={"text": "Hi"}, headers=headers).status_code == 401
        assert visitor.get("/api/messages", headers=headers).status_code == 401
        assert visitor.get("/api/messages/activity", headers=headers).status_code == 401
    assert chat.get() == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"Hello", "JSON object"),
        (b'["Hello"]', "JSON object"),
        pytest.param(b"[" * 50_000, "JSON object", id="nested"),
        (b"{}", "`text`"),
        (b'{"text": " \\n"}', "no text"),
        (b'{"text": "Hi", "thread": "a\\nb"}', "`thread`"),
        (b'{"text": "Hi", "id": {}}', "`id`"),
        pytest.param(b'{"text": "%s"}' % (b"a" * (LONGEST_TEXT + 1)), "30,000", id="long"),
    ],
)
def test_a_bad_message_is_refused_with_its_cause(chat, open_page, body, cause):
    answer = open_page().post("/api/messages", data=body)
    assert (answer.status_code, chat.get()) == (400, [])
    assert cause in answer.json["error"]


@pytest.mark.parametrize("character", "字😀")
def test_the_longest_text_is_taken_in_any_script(chat, character):
    assert chat.post(character * LONGEST_TEXT).status_code == 202
    assert chat.post(character * 3 * LONGEST_TEXT).status_code == 413
    assert [each["text"] for each in chat.get()] == [character * LONGEST_TEXT]


def test_threads_are_listed_together_and_read_apart(world, chat):
    chat.say("About the roof", thread="house")
    chat.say("About the trip", thread="trip")
    assert "roof" not in last(world).prompt
    assert [each["thread"] for each in chat.get()] == ["house", "house", "trip", "trip"]
    assert chat.get(thread="trip") == chat.get(limit=2) == chat.get(after=chat.get()[1]["seq"])
    assert chat.get(after=0, limit=1) == chat.get()[:1]


def test_a_long_conversation_meets_no_cap_and_its_requests_stop_growing(world, chat):
    world.configure(mail={"daily_cap": 2, "thread_hourly_cap": 2})
    for number in range(10, 24):
        chat.say(f"Message {number} " + "word " * 1000)
    sizes = [len(request.prompt) for request in world.claude.requests]
    assert len(chat.answers()) == 14
    assert sizes[-1] == sizes[-6] < 25_000


def test_activity_shows_the_wait_the_work_and_the_tool(world, chat, monkeypatch):
    seen, read = [], type(world.services.vault).read
    monkeypatch.setattr(
        type(world.services.vault), "read", lambda *a, **k: seen.extend(chat.get("/activity")) or read(*a, **k)
    )
    note(world, "plan.md", "Fly")
    world.claude.script = steps(call("read_file", path="plan.md"), "Read.")
    world.services.pause.start(None)
    chat.post("Read my plan", id="a")
    assert [(each["message"], each["state"]) for each in chat.get("/activity")] == [("a", "queued")]
    assert chat.get("/activity", thread="other") == []
    world.drain()
    (waiting,) = chat.get("/activity")
    assert (waiting["state"], "paused" in waiting["detail"]) == ("waiting", True)
    chat.say("resume")
    assert ("working", "read_file") in [(each["state"], each["tool"]) for each in seen]
    assert (chat.get("/activity"), "Read." in chat.answers()) == ([], True)


def test_an_empty_answer_is_called_done_only_after_some_work(world, chat):
    world.claude.script = steps("")
    chat.say("Remind me at five")
    world.claude.script = steps(call("remember", text="The owner likes tea."), "")
    chat.say("I like tea")
    assert chat.answers() == ["The model gave an empty answer, and nothing was done. Ask again.", "Done."]


def test_a_failure_is_explained_in_the_conversation(world, chat):
    world.claude.script = steps(call("give_up", reason="The site is down."))
    chat.say("Book it", thread="trip")
    assert "The site is down." in chat.answers(thread="trip")[0]


def test_approval_is_asked_where_the_work_came_from_and_other_talk_leaves_it_held(world, chat):
    world.claude.script = steps(call("send_mail", to=[FRIEND], subject="Invoice", body="Forty."), "Asked.")
    chat.say("Bill Bo", thread="work")
    (request,) = [each for each in chat.get(thread="work") if each["approval"]]
    assert (world.gmail.sent, "Forty." in request["text"]) == ([], True)
    world.claude.script = steps("Sunny.")
    chat.say("How is the weather?", thread="work")
    chat.say(re.search(r"approve \w{6}", request["text"])[0], thread="work")
    assert [mail.text.strip() for mail in sent_to(world, FRIEND)] == ["Forty."]
    assert chat.answers()[-1].startswith("Approved: ")


def test_a_reminder_comes_back_to_its_thread(world, chat):
    setter = steps(call("schedule_task", title="Stretch", start=world.later(minutes=1).isoformat()), "Set.")
    world.claude.script = lambda request: "Stretch now." if "Task: Stretch" in request.prompt else setter(request)
    chat.say("Remind me", thread="health")
    world.tick()
    assert (chat.answers(thread="health"), world.gmail.sent) == (["Set.", "Stretch now."], [])


def test_results_digests_and_approvals_go_to_the_owners_channel(world, chat):
    world.configure(owner={"channel": "browser"})
    play(world, "Acme is cheapest.", title="Compare", description="")
    play(world, call("send_mail", to=[FRIEND], subject="Invoice", body="Forty."), title="Bill")
    play(world, call("give_up", reason="No way."), title="Fly")
    world.tick(2)
    assert [each["subject"][:7] for each in chat.get()] == ["Compare", "Approva", "Morrow:"]
    assert world.gmail.sent == []
    world.claude.script = steps("Because.")
    chat.say("Why Acme?")
    assert "Acme is cheapest." in last(world).prompt


def test_outside_text_exposes_a_conversation_only_for_a_while(world, chat):
    world.configure(owner={"channel": "browser"})
    chat.say("I like tea")
    world.services.notifier.send("key", "Answer", "A stranger's words", exposed=True)
    world.drain()
    chat.say("What is this?", id="soon")
    world.skip(hours=9)
    chat.say("Good morning", id="later")
    assert [world.services.ledger.get(f"browser:{id}").grant.exposed for id in ("soon", "later")] == [True, False]
    assert ("I like tea" in last(world).prompt, "stranger's" in last(world).prompt) == (True, False)


def test_a_damaged_store_refuses_by_name_turns_health_red_and_is_left_alone(world, chat):
    (world.home / "messages.db").write_bytes(b"garbage" * 1000)
    answer = chat.post("Hello")
    assert (answer.status_code, "messages.db is damaged" in answer.json["error"]) == (503, True)
    world.tick(8)
    assert "messages.db is damaged" in world.services.status.markdown()
    assert (world.home / "messages.db").read_bytes() == b"garbage" * 1000


def test_the_format_1_sample_opens_whole_and_a_newer_format_is_refused(world, chat):
    shutil.copy(SAMPLE, world.home / "messages.db")
    world.claude.script = steps("Six.")
    world.tick()
    assert [each["text"] for each in chat.get()] == ["二加二？", "**四。**", "Three and three?", "Six."]
    with sqlite3.connect(world.home / "messages.db") as database:
        database.execute("PRAGMA user_version = 2")
    assert "upgrade Morrow" in chat.get()["error"]


@pytest.mark.parametrize(("owner", "cause"), [({"channel": "fax"}, "owner.channel"), ({"emails": []}, "owner.emails")])
def test_settings_that_leave_no_way_to_the_owner_are_refused(world, owner, cause):
    with pytest.raises(InputError, match=cause):
        world.configure(owner=owner)


def test_a_mailbox_that_is_signed_out_holds_up_nothing_in_the_chat(world, chat):
    world.sandbox.revoke()
    for key in "abcd":
        world.services.notifier.send(key, "Stuck", "In the outbox")
    world.tick()
    chat.say("pause")
    assert (chat.answers(), chat.get("/activity")) == (["Paused. Write “resume” to go on."], [])


def test_with_no_mailbox_and_no_address_the_browser_is_the_channel(new_world):
    new_world.sections |= {"owner": None, "google": None}
    new_world.configure().boot()
    setter = steps(call("schedule_task", title="Stretch", start=new_world.later(minutes=1).isoformat()), "Set.")
    new_world.claude.script = lambda request: "Stretch now." if "Task: Stretch" in request.prompt else setter(request)
    new_world.services.conversation.post("Remind me")
    new_world.drain()
    new_world.services.notices.tell("key", "Some news.")
    new_world.tick(3)
    assert [each.text for each in new_world.services.conversation.latest()][1:] == [
        "Set.",
        "Stretch now.",
        "Some news.",
    ]
    assert "send_mail" not in new_world.claude.requests[0].tools
    assert not new_world.services.status.health().faults
    assert new_world.sandbox.count("gmail") == 0
