import json

from agent.clones.paging import PAGE
from agent.core.secrets import Redactor
from agent.knowledge.memory import Memory
from agent.sandbox import call, calls, say, steps
from agent.sandbox.script import Reply
from tests.clones.scenes import OWNER, killed, last, note, play

MAIL = call("send_mail", to=[OWNER], subject="Hi", body="Hello")


def test_the_first_request_is_small_and_tells_the_date_zone_and_language(world):
    play(world, title="Say hello", description="")
    assert last(world).size <= 10_000
    assert "Tuesday 2027-01-05 10:01 in Asia/Shanghai" in last(world).prompt
    assert "English" in last(world).system
    assert {"send_mail", "reply", "schedule_task", "spawn_clone", "remember", "recall"} <= set(last(world).tools)


def test_a_clone_with_one_toolset_is_sent_only_its_schemas_and_refused_the_rest(world):
    play(world, MAIL, description="tools: memory\nmodel: light\nnotify: no")
    assert last(world).tools == ["forget", "give_up", "read_more", "recall", "remember"]
    assert last(world).model == world.settings.model.light
    assert "no such tool" in last(world).errors[0]
    assert world.gmail.sent == []


def test_a_reply_that_stopped_short_runs_no_tool_and_is_not_done(world):
    reasons = ("max_tokens", "refusal", "model_context_window_exceeded", "something_new", None, "end_turn")
    for reason in reasons:
        run = play(world, Reply(MAIL.content, reason), title=str(reason))
        assert run.outcome == "failed"
        assert str(reason) in run.error
    assert "Hi" not in [mail.subject for mail in world.gmail.sent]


def test_a_pause_goes_on_and_a_stop_sequence_or_silence_is_an_end(world):
    paused = play(world, Reply(say("Looking").content, "pause_turn"), Reply(say("Found.").content, "stop_sequence"))
    assert (paused.outcome, paused.result) == ("done", "Found.")
    assert play(world, " ", title="Silent").outcome == "done"
    assert play(world, Reply([], "tool_use"), title="No call").outcome == "failed"
    assert world.claude.rejected == []


def test_the_limits_on_turns_time_and_money_end_a_run_and_are_named(world):
    world.configure(clones={"max_turns": 2})
    assert "clones.max_turns" in play(world, *[Reply(say("More").content, "pause_turn")] * 3, title="Turns").error
    world.configure(budget={"run_usd": 0.01})
    assert "budget.run_usd" in play(world, title="Money").error
    world.configure(budget={"run_usd": 1}, clones={"max_seconds": 0.2})
    world.sandbox.hang("claude")
    assert "clones.max_seconds" in play(world, title="Time").error


def test_a_model_that_never_answers_is_an_outage_and_the_task_ends_missed(world):
    world.configure(model={"timeout_seconds": 0.1})
    world.sandbox.hang("claude")
    run = play(world)
    assert (run.outcome, run.attempts) == (None, 0)
    world.skip(hours=1)
    world.tick()
    assert world.outcomes() == ["missed"]
    assert "model.timeout_seconds" in world.run("Job").error


def test_429_then_529_then_an_answer_is_done_once(world):
    for status in (429, 529):
        world.sandbox.fail("claude", status, times=1)
    play(world, MAIL)
    world.tick(3)
    assert (world.outcomes(), len(world.gmail.sent), world.run("Job").attempts) == (["done"], 1, 1)


def test_the_models_mistakes_come_back_as_errors_that_it_can_recover_from(world, monkeypatch):
    world.expected_errors.add("ZeroDivisionError")
    monkeypatch.setattr(Memory, "get", lambda *_: 1 / 0)
    run = play(world, calls(("teleport", {}), ("recall", {"words": 1}), ("forget", {"id": 1})), "Recovered.")
    assert [error[:15] for error in last(world).errors] == ["You have no suc", "Wrong arguments", "The tool failed"]
    assert run.result == "Recovered."


def test_a_clone_that_repeats_a_failing_call_is_stopped(world):
    assert "same failing call to teleport" in play(world, *[call("teleport")] * 9).error
    assert len(world.claude.requests) == 3


def test_a_clone_killed_between_two_effects_resumes_and_repeats_neither(world):
    timer = call("schedule_task", title="Later", start=world.later(hours=1).isoformat())
    with killed(world, Memory, "add", after=True):
        play(world, timer, MAIL, call("remember", text="The owner likes tea"))
    world.tick()
    assert [request.turn for request in world.claude.requests] == [0, 1, 2, 3]
    assert (len(world.gmail.sent), len(world.calendar.events()), len(world.services.memory.search("tea"))) == (1, 2, 1)


def test_only_a_plain_yes_lets_a_conditional_task_run(world):
    verdicts = {
        "done": ("Yes the client is silent.", "**YES**. No reply came.", "YES客户未回复", "是的，没有回复"),
        "skipped": ("NO the client wrote", "No - they wrote", "否。已回复"),
        "asked": ("No way to tell.", "Yesterday they wrote", "Yes and no.", "是否回复无法判断", "UNKNOWN"),
    }
    for expected, answers in verdicts.items():
        for answer in answers:
            run = play(world, answer, title=answer, description="only if: no reply\nnotify: no")
            assert ("asked" if "no way to judge" in run.error else run.outcome) == expected, answer


def test_the_judge_is_light_and_can_change_nothing(world):
    play(world, calls(("remember", {"text": "Judged"}), ("send_mail", {})), "NO.", description="only if: it rains")
    assert (last(world).model, len(last(world).errors)) == (world.settings.model.light, 2)


def test_a_memory_is_recalled_in_a_later_run_corrected_and_forgotten(world):
    fact = "主人每周六早上在上海骑行"
    play(world, call("remember", text=fact), call("remember", text="Remind me to pay rent tomorrow"))
    assert "schedule_task" in last(world).errors[0]
    world.restart()
    play(world, call("recall", query="骑行"), title="安排骑行")
    assert fact in last(world).prompt
    assert fact in last(world).results[0]
    play(world, call("remember", text="主人改在杭州骑行", replaces=1), call("recall", query="骑行"), title="Correct")
    assert "上海" not in last(world).results[0]
    play(world, call("forget", id=2), call("recall", query="骑行"), title="Forget")
    assert last(world).results == ["No memory matches. Try other words."]


def test_skills_are_offered_by_name_read_on_use_and_a_broken_one_is_skipped(world):
    note(world, "../skills/tea/SKILL.md", "---\nname: tea\ndescription: Brew tea.\n---\nBoil the water.")
    note(world, "../skills/tea/times.md", "Three minutes.")
    note(world, "../skills/broken/SKILL.md", "---\n[\n---\n")
    play(world, call("read_skill", name="tea", file="times.md"))
    assert "tea: Brew tea." in last(world).system
    assert "broken" not in last(world).system
    assert "Boil" not in last(world).text
    assert last(world).results == ["Three minutes."]
    play(world, title="First", description="skill: tea")
    assert "Boil the water." in last(world).prompt
    assert play(world, title="Broken", description="skill: broken").outcome == "refused"


def test_no_run_writes_skills_settings_or_logs_or_overwrites_a_note_unread(world):
    file = note(world, "notes/mine.md", "One\nTwo\n")
    paths = ("../skills/new/SKILL.md", "../morrow.toml", "morrow/log/2027-01-05.md", "notes/mine.md")
    writes = calls(*(("write_note", {"path": path, "text": "Gone"}) for path in paths))
    play(world, call("read_file", path="notes/mine", lines="1"), writes)
    assert len(last(world).errors) == len(paths)
    assert file.read_text() == "One\nTwo\n"


def test_a_note_can_be_changed_and_changed_back(world):
    play(world, *(call("write_note", path="notes/plan", text=text) for text in ("A", "B", "A")))
    assert (world.home / "vault/notes/plan.md").read_text().strip() == "A"


def test_a_long_file_is_condensed_once_and_a_short_one_or_exact_lines_cost_nothing(world):
    text = "".join(f"Line {number} of a long report\n" for number in range(1, 1001))
    note(world, "long.md", text), note(world, "short.md", "Short.")
    long = ("read_file", {"path": "long.md", "question": "Total?"})
    root = steps(calls(long, long, ("read_file", {"path": "long.md", "lines": "7"}), ("read_file", {"path": "short"})))
    world.claude.script = lambda request: root(request) if request.tools else "The gist."
    world.task("Job")
    world.tick()
    condensed = f"[Condensed from {len(text)} to 9 characters.]\nThe gist."
    assert last(world).results == [condensed, condensed, "Line 7 of a long report", "Short."]
    assert [request.model for request in world.claude.requests].count(world.settings.model.light) == 1


def test_a_long_result_is_cut_with_a_note_and_paged(world):
    note(world, "long.md", "a" * PAGE + "b" * 1000)

    def script(request):
        if request.turn == 1:
            return call("read_more", result=request.results[0].split("'")[1], page=2)
        return "Done." if request.turn else call("read_file", path="long.md", lines="1")

    world.claude.script = script
    world.task("Job")
    world.tick()
    assert world.claude.requests[1].results[0].startswith("a" * PAGE + "\n[Cut: page 1 of 2.")
    assert last(world).results == ["b" * 1000 + "\n[Last page.]"]


def test_a_secret_in_a_result_or_an_error_reaches_no_model_trace_mail_or_log(world, capfd):
    secret = "hunter2-hunter2"
    world.configure(web={"token": secret})
    note(world, "keys.md", f"The token is {secret}")
    note(world, "../skills/bad/SKILL.md", f"---\n{secret}: [\n---\n")
    reading = calls(("read_file", {"path": "keys.md"}), ("read_skill", {"name": "bad"}))
    play(world, reading, description=f"Use {secret}")
    assert last(world).results[0] == "The token is [secret]"
    written = [path.read_text() for path in (world.home / "vault/morrow").rglob("*.md")]
    seen = [*written, *(each.text for each in (*world.claude.requests, *world.gmail.sent)), *capfd.readouterr()]
    assert not any(secret in text for text in seen)


def test_a_new_sign_in_and_a_key_in_a_servers_url_are_secrets_too(new_world):
    new_world.configure(mcp={"crm": {"url": "http://127.0.0.1:1/mcp?api_key=sesame-123&format=compact"}})
    redact, old = Redactor(new_world.settings), new_world.sandbox.token()["refresh_token"]
    assert redact(old) == "[secret]"
    fresh = new_world.home / "fresh"
    fresh.write_text(json.dumps({"refresh_token": "brand-new-token"}))
    fresh.replace(new_world.settings.token_file)
    assert redact(f"{old} brand-new-token sesame-123 compact") == "[secret] [secret] [secret] compact"
