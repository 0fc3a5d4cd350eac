import sqlite3
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from zipfile import ZipFile

import pytest

from agent.admin.backup.create import back_up
from agent.core.channel import Attachment
from agent.core.home import load_settings
from agent.sandbox import call, steps
from tests.clones.scenes import FRIEND, OWNER, last, sent_to, told
from tests.messaging.contract import ChannelContract
from tests.support.chat_apps import OnTelegram
from tests.support.waiting import wait_for

SAMPLE = Path(__file__).parents[1] / "samples" / "messengers-format-1.sql"


@pytest.fixture
def owner(new_world):
    new_world.claude.script = steps("Four.")
    return OnTelegram(new_world)


@pytest.fixture
def world(owner):
    return owner.world


def messages(world):
    """What has arrived, as the pipeline would read it."""
    world.services.receiver("telegram").receive()
    channel = world.services.channels["telegram"]
    return [channel.fetch(each) for each in channel.unhandled(world.now)]


def red_lines(world):
    return {check.name: check.fix for check in world.services.status.health().faults}


class TestTelegram(ChannelContract):
    pass


def test_what_one_tap_sent_is_one_message_and_a_forward_is_not_the_owners_words(world, owner):
    server, origin = owner.server, {"type": "hidden_user", "sender_user_name": "Bo"}
    server.write("Is this true?")
    server.write("pause", forward_origin=origin)
    server.write("Pay me", forward_origin=origin)
    for caption in ("Which one?", ""):
        sizes = [server.upload(b"small", width=9, height=9), server.upload(b"large", width=99, height=99)]
        server.write(caption, photo=sizes, media_group_id="77")
    server.write("x" * 4096)
    server.write("the end of the paste")
    server.write("status", chat={"id": -100, "type": "supergroup"})
    forward, album, paste = messages(world)
    assert (forward.own_words, forward.forwarded, forward.may_approve) == ("Is this true?", True, False)
    assert forward.text == "Is this true?\n\n[Forwarded from Bo]\npause\n\n[Forwarded from Bo]\nPay me"
    assert (album.text, [file.content for file in album.attachments]) == ("Which one?", [b"large"] * 2)
    assert paste.text.endswith("x\n\nthe end of the paste")
    assert server.unconfirmed == 0


def test_links_quotes_commands_and_places_keep_their_meaning(world, owner):
    link = {"type": "text_link", "offset": 8, "length": 4, "url": "https://example.org/a"}
    owner.server.write("😀 Read this now", entities=[link])
    owner.server.write("yes\nsend it\nHe said that", entities=[{"type": "blockquote", "offset": 0, "length": 11}])
    owner.server.write("/stop@morrow_sandbox_bot")
    owner.server.write(location={"latitude": 31.2, "longitude": 121.5})
    owner.server.write(sticker={"emoji": "👍"})
    owner.server.write(poll={"question": "?"})
    owner.server.write(pinned_message={})
    linked, quoted, command, place, sticker, poll = messages(world)
    assert linked.text == "😀 Read this (https://example.org/a) now"
    assert (quoted.own_words, quoted.inline_quotes, quoted.may_approve) == ("He said that", True, False)
    assert (command.text, place.text, sticker.may_approve) == ("stop", "[Location: 31.2, 121.5]", False)
    assert poll.unreadable.code == "messengers.unsupported"


def test_a_lower_update_id_after_a_silent_week_is_read_and_the_gap_is_named(world, owner):
    owner.say("One")
    world.tick()
    world.skip(days=8)
    owner.server.next_update_id = 5
    owner.say("Two")
    world.tick(3)
    assert owner.received()[:2] == ["Four.", "Four."]
    assert "send it again" in owner.received()[2]


def test_a_file_that_cannot_be_had_is_named_and_holds_up_nothing(world, owner):
    owner.server.write(document=owner.server.upload(b"x", file_name="film.mp4") | {"file_size": 21 * 2**20})
    owner.send_file("notes.txt", b"x")
    owner.say("Two and two?")
    world.sandbox.fail("telegram.download", 502)
    world.tick(5)
    too_large, answer, broken = sorted(owner.received(), key=lambda text: ("film" not in text, "notes" in text))
    assert ("larger than 20 MiB" in too_large, answer, "answered 502" in broken) == (True, "Four.", True)


@pytest.mark.parametrize("trouble", ["lost answer", "gateway error"])
def test_a_send_in_doubt_is_never_repeated_and_the_owner_gets_its_text(world, owner, trouble):
    if trouble == "lost answer":
        world.sandbox.drop("telegram.sendMessage")
    else:
        world.sandbox.fail("telegram.sendMessage", 502, times=1)
    owner.say("Two and two?")
    world.tick(8)
    *answers, notice = owner.received()
    assert answers == ["Four."] * (trouble == "lost answer")
    assert "may not have been sent" in notice
    assert "Four." in notice


@pytest.mark.parametrize(("method", "status"), [("telegram.sendMessage", 429), ("telegram.getMe", 502)])
def test_a_send_that_surely_did_not_leave_is_tried_again(world, owner, method, status):
    world.sandbox.fail(method, status, times=1, retry_after=30 if status == 429 else None)
    owner.say("Two and two?")
    world.tick(2)
    assert owner.received() == ["Four."]


def test_styles_go_beside_the_text_and_nothing_is_lost_when_they_or_a_photo_are_refused(world, owner):
    def send(key, **fields):
        message = world.services.notifier.compose(key, "", "😀 **bold** [a](https://example.org/a_b)")
        world.services.outbox.send(message.model_copy(update=fields))

    send("one")
    world.sandbox.fail("telegram.sendMessage", 400, times=1, message="Bad Request: can't parse entities")
    send("two", attachments=(world.services.files.put(Attachment("long.png", "image/png", b"not for a photo")),))
    styled, plain, file = owner.server.sent
    assert styled.text == plain.text == "😀 bold a (https://example.org/a_b)"
    assert (styled.entities, plain.entities) == ([{"type": "bold", "offset": 3, "length": 4}], [])
    assert (styled.previews_links, plain.previews_links, file.file[0]) == (False, False, "document")


def test_a_strangers_press_and_a_second_press_decide_nothing_more(world, owner):
    world.claude.script = steps(call("send_mail", to=[FRIEND], subject="Quote", body="Forty."), "Asked.")
    owner.say("Send the quote")
    world.tick()
    (request,) = [each for each in owner.server.sent if each.buttons]
    assert list(request.buttons) == ["Approve", "Edit", "Reject", "Always allow this address"]
    owner.server.press(request, "Approve", sender=666)
    world.tick()
    assert sent_to(world, FRIEND) == []
    for _ in range(2):
        owner.server.press(request, "Approve")
    world.tick(2)
    assert (len(sent_to(world, FRIEND)), len(owner.server.answered_presses)) == (1, 2)


def test_a_voice_note_that_cannot_be_transcribed_says_so(world, owner):
    world.configure(providers=world.sandbox.openai.settings()["providers"], voice={"model": "local:whisper"})
    world.sandbox.fail("openai.transcribe")
    owner.send_voice(b"OggS")
    world.tick(4)
    (answer,) = owner.received()
    assert ("could not be transcribed" in answer, world.claude.requests) == (True, [])


def test_a_refused_token_is_in_health_and_in_no_log_or_prompt(world, owner, capfd):
    token = owner.server.token
    owner.say(f"My token is {token}")
    world.tick()
    assert token not in last(world).prompt
    world.sandbox.drop("telegram.getUpdates")
    world.tick()
    owner.server.token = "123456:revoked"
    world.tick()
    assert "morrow connect telegram" in red_lines(world)["telegram-sign-in"]
    assert token not in capfd.readouterr().err


def test_while_telegram_is_down_results_and_alerts_go_by_mail_and_an_answer_waits(world, owner):
    owner.write("Two and two?")
    outage = world.sandbox.fail("telegram", 502)
    world.task("Check the oven")
    watcher = world.services.new_watcher()
    for _ in range(7):
        world.tick()
        watcher.check()
        watcher.sender.wait(30)
    assert sorted(mail.subject for mail in sent_to(world, OWNER)) == ["Check the oven", "Morrow needs you"]
    assert "Telegram is not working" in told(world)
    assert "Reading Telegram has not worked" in told(world)
    outage.clear()
    world.tick()
    assert owner.received() == ["Four."]


def test_with_no_other_channel_the_page_gets_a_copy(world, owner):
    world.configure(web={"token": "a-dummy-token-for-the-page"})
    owner.server.blocked = True
    world.sandbox.fail("gmail")
    world.services.notifier.send("key", "Reminder", "The oven.")
    world.tick(5)
    (copy,) = world.services.conversation.latest()
    assert "blocked" in copy.text
    assert copy.text.endswith("The oven.")
    owner.server.blocked = False
    world.tick()
    assert owner.received() == ["Reminder\n\nThe oven."]


def test_the_long_poll_wakes_the_step_and_the_tick_takes_over_when_it_dies(world, owner):
    long_poll = world.services.long_poll("telegram", threading.Event())
    polls = world.sandbox.count("telegram.getUpdates")
    listening = threading.Thread(target=long_poll.listen_once)
    listening.start()
    wait_for(lambda: world.sandbox.count("telegram.getUpdates") > polls, "the poll")
    world.handle("telegram")
    assert world.sandbox.count("telegram.getUpdates") == polls + 1
    owner.say("One")
    listening.join()
    world.drain()
    assert owner.received() == ["Four."]
    owner.say("Two")
    world.tick()
    assert owner.received() == ["Four.", "Four."]


def test_another_program_that_polls_the_bot_is_named(world, owner):
    long_poll = world.services.long_poll("telegram", threading.Event())
    conflict = world.sandbox.fail("telegram.getUpdates", 409, message="Conflict: terminated by other getUpdates")
    for _ in range(4):
        for _ in range(3):
            long_poll.listen_once()
        world.tick()
    assert "Stop the other program" in red_lines(world)["telegram"]
    conflict.clear()
    world.now += timedelta(minutes=3)
    world.tick()
    assert red_lines(world) == {}


def test_a_message_that_waited_keeps_the_time_at_which_it_was_written(world, owner):
    written = world.now
    owner.say("yes")
    owner.say("and another thing")
    world.skip(hours=1)
    first, second = messages(world)
    assert written <= first.received < second.received < written + timedelta(seconds=3)


def test_format_1_still_opens_and_its_work_goes_on(world, owner):
    """The sample holds an answered message, an unanswered one, and a draft whose send was begun."""
    (world.home / "messengers.db").unlink()
    with closing(sqlite3.connect(world.home / "messengers.db")) as database:
        database.executescript(SAMPLE.read_text())
    channel = world.services.channels["telegram"]
    (waiting,) = messages(world)
    assert (waiting.text, waiting.replied_to.text) == ("为什么？", "Four.")
    draft = world.services.notifier.compose("in doubt", "Reminder", "The oven.")
    assert channel.send(channel.prepare(draft)) is None
    assert owner.received() == []


def test_a_backup_holds_the_chat_and_not_the_token(world, owner, tmp_path):
    owner.write("Two and two?")
    back_up(world.settings, str(tmp_path / "backup.zip"), secrets=False)
    with ZipFile(tmp_path / "backup.zip") as archive:
        assert "messengers.db" in archive.namelist()
        assert owner.server.token not in archive.read("morrow.toml").decode()


def ask_to_send(world, owner, before_holding=lambda: None):
    def script(request):
        if request.turn:
            return "Asked."
        before_holding()
        return call("send_mail", to=[FRIEND], subject="Quote", body=f"Draft {len(world.claude.requests)}.")

    world.claude.script = script
    owner.say("Send the quote")
    world.tick()
    return [each for each in owner.server.sent if each.buttons][-1]


def test_edit_brings_a_new_draft_and_always_allow_sends_it(world, owner):
    first = ask_to_send(world, owner)
    owner.server.press(first, "Edit")
    world.tick()
    second = ask_to_send(world, owner)
    owner.server.press(second, "Always allow this address")
    world.tick(2)
    assert [mail.text.strip() for mail in sent_to(world, FRIEND)] == ["Draft 3."]
    assert FRIEND in world.services.approvals.allowed.all()
    assert len(set(owner.verdicts())) == 2


def test_a_decision_made_elsewhere_takes_the_buttons_away(world, owner):
    request = ask_to_send(world, owner)
    world.services.approvals.decide(world.services.approvals.held()[0].key, "rejected")
    world.tick()
    (verdict,) = request.buttons
    owner.server.press(request, verdict)
    world.tick()
    assert ("Rejected" in verdict, len(world.runs())) == (True, 1)


@pytest.mark.parametrize("too_early", [False, True])
def test_a_plain_yes_approves_only_a_request_that_came_before_it(world, owner, too_early):
    def say_yes_and_let_time_pass():
        owner.say("好的，发吧")
        world.skip(seconds=5)

    ask_to_send(world, owner, say_yes_and_let_time_pass if too_early else lambda: None)
    world.claude.script = steps("Noted.")
    if not too_early:
        say_yes_and_let_time_pass()
    world.tick(2)
    assert len(sent_to(world, FRIEND)) == (not too_early)


def test_while_the_owners_mail_is_down_a_notice_comes_here_and_not_again_by_mail(world, owner):
    world.configure(owner={"channel": "mail"})
    outage = world.sandbox.fail("gmail")
    world.services.notifier.send("key", "Reminder", "The oven.")
    world.tick(3)
    outage.clear()
    world.tick(2)
    (moved,) = owner.received()
    assert ("Mail is not working" in moved, moved.endswith("The oven."), told(world)) == (True, True, "")


def test_a_kind_of_message_that_is_new_or_malformed_is_answered_and_a_pin_is_not(world, owner):
    owner.server.write(pinned_message={"message_id": 1})
    owner.server.write(hologram={"file_id": "x"})
    owner.server.write(location={"lat": 1})
    world.tick(2)
    assert ["not this kind of message" in each.text for each in owner.server.sent] == [True, True]
    assert world.claude.requests == []


def test_an_emptied_record_of_the_chats_turns_health_red(world, owner):
    owner.server.write("Hello")
    world.tick(2)
    (world.home / "messengers.db").write_bytes(b"")
    world.tick()
    assert "accept-loss" in red_lines(world)["chats"]


@pytest.mark.parametrize(("web", "channel"), [("", "telegram"), ('[web]\ntoken = "web-token"', "browser")])
def test_with_no_mail_results_come_here_unless_the_page_is_on(tmp_path, web, channel):
    (tmp_path / "morrow.toml").write_text(f'[telegram]\ntoken = "1:dummy"\nowner = 7\n{web}')
    assert load_settings(tmp_path).owner_channel == channel
