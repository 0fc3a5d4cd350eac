"""What Telegram and Matrix must both do, beyond the channel contract. `owner` is from tests/support/chat_apps.py."""

import base64

from agent.channels.messenger.drafts import Drafts
from agent.channels.messenger.receiver import Receiver
from agent.core.channel import Attachment
from agent.sandbox import call, steps
from tests.clones.scenes import FRIEND, PIXEL, killed, last, sent_to


def arrives_now(world, owner):
    """What the long poll and the pipeline do while a clone is at work."""
    world.handle(owner.name)
    for name, run_id in list(world.queue):
        if name == "command":
            world.handle(name, run_id)


class ChatAppContract:
    def test_a_stranger_gets_no_answer_and_costs_no_model_call(self, world, owner):
        owner.stranger_says("pause")
        world.tick()
        assert (world.runs(), owner.received(), world.claude.requests) == ([], [], [])

    def test_messages_that_came_while_morrow_was_down_are_answered_in_turn(self, world, owner):
        world.claude.script = lambda request: f"Answer {len(world.claude.requests)}."
        for text in ("Book a table", "For four", "At seven"):
            owner.say(text)
        world.skip(hours=3)
        world.tick()
        assert owner.received() == ["Answer 1.", "Answer 2.", "Answer 3."]
        assert all(words in last(world).prompt for words in ("Book a table", "Answer 2.", "At seven"))

    def test_a_message_is_on_disk_before_the_service_hears_that_it_arrived(self, world, owner):
        world.claude.script = steps("Four.")
        owner.say("Two and two?")
        with killed(world, Receiver, "_keep"):
            world.tick()
        with killed(world, type(world.services.messengers[owner.name]), "confirm"):
            world.tick()
        world.wipe()
        world.tick(2)
        assert (owner.received().count("Four."), len(world.claude.requests)) == (1, 1)

    def test_an_edit_replaces_a_message_that_has_not_been_acted_on(self, world, owner):
        world.claude.script = steps("Booked for six.")
        owner.edit(owner.say("Book for five"), "Book for six")
        world.tick()
        assert (world.outcomes(), owner.received()) == (["cancelled", "done"], ["Booked for six."])
        assert "Book for six" in last(world).prompt

    def test_an_edit_of_an_answered_message_is_read_as_a_correction(self, world, owner):
        world.claude.script = steps("Booked.")
        message = owner.say("Book for five")
        world.tick()
        for _ in range(2):  # the second changes nothing
            owner.edit(message, "Book for six")
            world.tick()
        assert len(world.claude.requests) == 2
        assert "Book for five" in last(world).prompt.partition("is an edit")[2]

    def test_new_starts_a_fresh_thread_and_a_reply_goes_back_to_the_old_one(self, world, owner):
        world.claude.script = steps("Acme is cheapest.")
        owner.say("Compare vendors")
        world.tick()
        answer = owner.latest_received()
        world.claude.script = steps("Sunny.")
        owner.say("New")
        owner.say("The weather?")
        world.tick()
        assert "Acme" not in last(world).prompt
        owner.say("Why?", reply_to=answer)
        world.tick()
        assert "Acme is cheapest." in last(world).prompt.partition("is a reply to")[2]
        assert "The weather?" not in last(world).prompt

    def test_stop_ends_the_run_at_its_next_step_and_those_behind_it(self, world, owner):
        def script(request):
            owner.say("停止")
            arrives_now(world, owner)
            return call("remember", text="Too late")

        world.claude.script = script
        owner.say("Research this")
        owner.say("And that")
        world.tick()
        outcomes = {run.title: run.outcome for run in world.runs()}  # on a clock that stands still they have no order
        assert outcomes == {"Research this": "cancelled", "And that": "cancelled", "stop": "done"}
        assert (len(world.claude.requests), world.services.memory.recent(5)) == (1, [])
        assert owner.received() == ["Stopped: “Research this”, “And that”. Whatever was already done stays done."]

    def test_a_long_answer_arrives_whole_even_if_the_worker_dies_between_its_parts(self, world, owner):
        lines = [f"{number}: 第{number}行 <b> a_b 5*3 😀" for number in range(400)]
        world.claude.script = steps("\n".join(lines))
        owner.say("List them")
        with killed(world, Drafts, "_send_part", when=lambda drafts, draft_id, index, *rest: index == 1):
            world.tick()
        world.tick(2)
        assert len(owner.received()) == 3
        assert "\n".join(owner.received()).split("\n") == lines

    def test_files_go_in_and_out(self, world, owner):
        world.claude.script = steps(call("read_file", path="报价.txt"), "Read.")
        owner.send_file("报价.txt", "单价 40".encode(), caption="What is the price?")
        world.tick()
        assert "What is the price?" in last(world).prompt
        assert "单价 40" in last(world).results[-1]
        assert world.runs()[0].grant.exposed

        picture, put = base64.b64decode(PIXEL), world.services.files.put
        files = put(Attachment("chart.png", "image/png", picture)), put(Attachment("表.csv", "text/csv", b"a,b"))
        message = world.services.notifier.compose("files", "Report", "Here.")
        world.services.outbox.send(message.model_copy(update={"attachments": files}))
        assert owner.files() == [("photo", "chart.png", picture), ("document", "表.csv", b"a,b")]

    def test_a_voice_note_is_transcribed_or_the_owner_is_told_what_to_set(self, world, owner):
        owner.send_voice(b"OggS one")
        world.tick()
        assert ("voice.model" in owner.received()[0], world.claude.requests) == (True, [])

        providers = world.sandbox.openai.settings()["providers"]
        world.configure(providers=providers, voice={"model": "local:whisper"})
        world.sandbox.openai.transcripts[b"OggS two"] = "明天天气怎么样"
        world.claude.script = steps("Sunny.")
        for send in (lambda: owner.send_voice(b"OggS two"), lambda: owner.say("And after?")):
            send()
            world.tick()
            assert "明天天气怎么样" in last(world).prompt
        assert owner.received()[1:] == ["🎤 明天天气怎么样\n\nSunny.", "Sunny."]
        assert world.sandbox.count("openai.transcribe") == 1

    def test_a_tap_approves_once_and_an_edit_never_does(self, world, owner):
        world.claude.script = steps(call("send_mail", to=[FRIEND], subject="Quote", body="Forty."), "Asked.")
        message = owner.say("Send the quote")
        world.tick()
        (approval,) = world.services.approvals.held()
        owner.edit(message, f"approve {approval.key}")
        world.services.receiver(owner.name).receive()
        channel = world.services.channels[owner.name]
        (edit,) = channel.unhandled(world.now)
        assert not channel.fetch(edit).may_approve
        channel.mark([edit], "handled")

        owner.approve_latest()
        world.tick(2)
        assert [mail.text.strip() for mail in sent_to(world, FRIEND)] == ["Forty."]
        assert owner.verdicts() == [world.services.approvals.verdict(world.services.approvals.table.get(approval.key))]

    def test_a_yes_in_reply_to_a_request_approves_it_after_much_other_talk(self, world, owner):
        world.claude.script = steps(call("send_mail", to=[FRIEND], subject="Quote", body="Forty."), "Asked.")
        owner.say("Send the quote")
        world.tick()
        request, world.claude.script = owner.latest_received(), steps("Noted.")
        for number in range(4):
            owner.say(f"Note {number}")
        world.tick()
        owner.say("Yes", reply_to=request)
        world.tick()
        assert [mail.text.strip() for mail in sent_to(world, FRIEND)] == ["Forty."]

    def test_the_owner_sees_that_morrow_is_working_or_why_it_is_not(self, world, owner):
        indicator = world.services.typing_indicator(owner.name)
        world.services.pause.start(None)
        owner.say("Two and two?")
        world.tick(2)
        assert (indicator.update(), owner.sees_typing()) == (False, False)
        assert owner.received() == [
            "Your message is kept, and will be answered. Morrow is paused. Write “resume” to go on."
        ]
        world.services.pause.end()
        assert (indicator.update(), owner.sees_typing()) == (True, True)
        world.tick()
        assert not indicator.update()

    def test_a_spoken_answer_resumes_the_run_that_asked_but_a_spoken_yes_approves_nothing(self, world, owner):
        world.configure(providers=world.sandbox.openai.settings()["providers"], voice={"model": "local:whisper"})
        world.sandbox.openai.transcripts |= {b"OggS one": "Forty.", b"OggS two": "Yes"}
        mail = call("send_mail", to=[FRIEND], subject="Quote", body="Forty.")
        world.claude.script = steps(call("ask_owner", question="What price?"), mail, "Asked.")
        owner.say("Send the quote")
        world.tick()
        owner.send_voice(b"OggS one")
        world.tick()
        assert "Forty." in world.claude.requests[1].results[0]
        assert any(text.startswith("🎤 Forty.") for text in owner.received())
        world.claude.script = steps("Tap or type to approve.")
        owner.send_voice(b"OggS two")
        world.tick(2)
        assert (len(world.services.approvals.held()), sent_to(world, FRIEND)) == (1, [])
