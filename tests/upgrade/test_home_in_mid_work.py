"""A home that 8afc1f9 left in mid-work carries on. That release wrote the sample; see make_mid_work_home.py."""

import base64
import json
import re
import zipfile
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest
from typer.testing import CliRunner

from agent.cli.main import app
from agent.sandbox import Mail
from agent.store.snapshot import Snapshot, WholeStore

SAMPLE = zipfile.Path(Path(__file__).parents[1] / "samples/home-in-mid-work-8afc1f9.zip")
GOOGLE = json.loads((SAMPLE / "google.json").read_text())
LOST_HALFWAY = "mail:1a00000000000001"


def fill_google(world):
    world.now = datetime.fromisoformat(GOOGLE["now"])
    calendar, gmail = world.calendar.by_id[world.sandbox.calendar_id], world.gmail
    for event in GOOGLE["events"]:
        calendar.insert(event, event["creator"]["email"], event["organizer"]["email"])
    for saved in GOOGLE["mails"]:
        raw, at = base64.b64decode(saved["raw"]), datetime.fromisoformat(saved["at"])
        mail = gmail._keep(Mail(saved["id"], saved["thread"], raw, at, set(map(gmail.label_id, saved["labels"]))))
        if saved["draft"]:
            gmail.by_draft[saved["draft"]] = mail
    gmail._ids = count(0x1B00000000000001)


def fill_home(world):
    with zipfile.ZipFile(SAMPLE.root.filename) as sample:
        for name in sample.namelist():
            if name.startswith("home/"):
                file = world.home / name.removeprefix("home/")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(sample.read(name))


@pytest.fixture
def upgraded(new_world, monkeypatch):
    """Not started yet. The owner has also changed the language from Chinese to English."""
    fill_google(new_world)
    fill_home(new_world)
    snapshot = Snapshot.model_validate_json((SAMPLE / "redis.json").read_text())
    WholeStore(new_world.redis.url, lambda: new_world.now).load(snapshot)
    new_world.claude.script = lambda request: "Finished."
    new_world.restart()
    monkeypatch.setattr("agent.cli.context.open_services", lambda: new_world.services)
    return new_world


def carry_on(world, ticks=4):
    world.boot()
    world.tick(ticks)


def subjects(world):
    return sorted(mail.subject for mail in world.gmail.sent)


def old_mail(world, words):
    (mail,) = [mail for mail in world.gmail.by_time if "SENT" in mail.label_ids and words in mail.subject]
    return mail


def test_a_half_finished_conversation_goes_on_from_its_last_step(upgraded):
    carry_on(upgraded)
    (request,) = upgraded.claude.requests
    assert request.turn == 2
    assert upgraded.run("Half done").outcome == "done"
    assert [entry.text for entry in upgraded.services.memory.recent(10)] == ["Ann likes tea"]


def test_unsent_mail_goes_out_once_and_nothing_else_does(upgraded):
    carry_on(upgraded, ticks=10)
    assert subjects(upgraded) == ["Never tried", "Stuck"]
    assert upgraded.gmail.drafts == []


def test_a_held_mail_is_sent_on_its_old_code(upgraded):
    carry_on(upgraded)
    question = old_mail(upgraded, "Offer")
    upgraded.gmail.deliver(re.search(r"批准 \w{6}", question.text)[0], reply_to=question)
    upgraded.tick(3)
    assert [mail.text.strip() for mail in upgraded.gmail.sent if mail.to == ["bob@example.org"]] == ["Yes."]


def test_an_armed_timer_and_a_planned_task_run_with_their_grants(upgraded):
    carry_on(upgraded)
    for minutes in (74, 30):
        upgraded.skip(minutes=minutes)
        upgraded.tick()
    timer, planned = upgraded.run("Water the fern"), upgraded.run("Planned 1")
    assert (timer.outcome, timer.grant.origin, timer.grant.exposed) == ("done", "owner", False)
    assert (planned.outcome, planned.grant.origin, planned.grant.exposed) == ("done", "planner", False)
    (reminder,) = [mail for mail in upgraded.gmail.sent if mail.subject == "Re: Fern"]
    assert reminder.thread_id == upgraded.gmail.get("1a0000000000000e").thread_id


def test_an_answer_in_an_old_thread_sees_what_was_said_there(upgraded):
    carry_on(upgraded)
    upgraded.gmail.deliver("Make it one o'clock.", reply_to=old_mail(upgraded, "Fern"))
    upgraded.tick()
    assert "Remind me at noon" in upgraded.claude.requests[-1].prompt


def test_a_mail_that_was_lost_halfway_cannot_be_retried_in_another_language(upgraded):
    carry_on(upgraded)
    result = CliRunner().invoke(app, ["retry", LOST_HALFWAY])
    assert "might do that twice" in str(result.exception) + result.output
    assert upgraded.run("Lost").outcome == "failed"


def test_an_old_trace_is_still_drawn(upgraded):
    carry_on(upgraded)
    drawn = CliRunner().invoke(app, ["trace", "Write to Bob"]).output
    assert "claude-sonnet-5-6" in drawn
    assert "send_mail" in drawn


def test_old_stamps_and_labels_stop_a_repeat_when_redis_is_lost_too(upgraded):
    upgraded.wipe()
    carry_on(upgraded)
    assert upgraded.claude.requests == []
    assert upgraded.run("Half done").outcome == "failed"


def test_its_backup_is_restored_and_repeats_nothing(new_world, tmp_path):
    fill_google(new_world)
    (tmp_path / "backup.zip").write_bytes((SAMPLE / "backup.zip").read_bytes())
    restored = CliRunner().invoke(app, ["restore", str(tmp_path / "backup.zip"), "--yes"])
    assert restored.exit_code == 0, restored.exception
    assert all(subject in restored.output for subject in ("Offer", "Stuck", "Never tried"))
    new_world.configure().services.pause.end()
    carry_on(new_world)
    assert not {"First half", "Stuck", "Never tried", "Offer"} & set(subjects(new_world))
    assert new_world.run("Say hello").outcome == "done"
    assert "钢琴" in new_world.services.vault.read("goals/annual.md").text
