"""Each store in the home is in the backup, and a lost one never replaces a good archive."""

import os
import shutil
import zipfile

import pytest

from agent.admin.backup.restore import restore_backup
from agent.admin.doctor import home_checks
from agent.sandbox import call, steps
from agent.store.mcp_tokens import McpTokens
from agent.web.app import create_app
from agent.web.revoked import Revoked
from tests.support.chat_apps import OnTelegram


@pytest.fixture
def file(tmp_path):
    return tmp_path / "morrow.zip"


@pytest.fixture
def world(new_world):
    new_world.configure(google={"calendar_id": None}).boot()
    new_world.services.memory.add("Ann likes tea", source="test", now=new_world.now)
    new_world.services.vault.append("notes/tea.md", "Oolong", key="k", exposed=False)
    new_world.services.conversation.post("Hello")
    new_world.tick()
    return new_world


def restore(world, file):
    world.skip(minutes=4)
    restore_backup(world.home, str(file), lambda _: None, lambda: world.now)
    world.restart()
    world.boot()
    world.services.pause.end()


def titles(world):
    return sorted(event.title for event in world.services.calendar.events())


def test_an_empty_home_gets_back_its_tasks_conversation_files_and_logouts(world, morrow, file, tmp_path):
    world.services.owner_tasks.add("Later", world.later(minutes=30), 5)
    (run,) = world.runs()
    workspace = world.services.workspaces.of(run)
    workspace.write("out/sums.csv", b"1,2", exposed=True)
    (workspace.folder / "link").symlink_to(world.home / ".env")
    os.mkfifo(workspace.folder / "pipe")
    Revoked(world.home).add("old cookie")
    said = morrow("backup", file).said
    assert "files/link" in said and "files/pipe" in said
    world.wipe()
    world.home = tmp_path / "new"
    world.configure()
    restore(world, file)
    workspace = world.services.workspaces.of(run)
    assert workspace.read("out/sums.csv") == b"1,2" and workspace.is_exposed
    assert "old cookie" in Revoked(world.home)
    assert [message.author for message in world.services.message_store("browser").latest(9)] == ["owner", "morrow"]
    world.tick(30)
    assert world.run("Later").outcome == "done" and world.run("Later").grant.commands


def test_a_restore_adds_to_the_calendar_and_repeats_nothing_done_since(world, morrow, file):
    tasks = world.services.owner_tasks
    tasks.add("Done since", world.later(minutes=2), 5)
    deleted = tasks.add("Deleted since", world.later(days=1), 5)
    world.services.conversation.post("Answered since")
    morrow("backup", file)
    tasks.delete(deleted.id)
    tasks.add("Made since", world.later(days=1), 5)
    world.tick(4)
    asked = len(world.claude.requests)
    restore(world, file)
    world.tick(4)
    assert titles(world) == ["Deleted since", "Done since", "Made since"]
    assert len(world.claude.requests) == asked


def ring(world, key):
    headers = {"Authorization": "Bearer bell-secret", "Idempotency-Key": key}
    return create_app(world.services).test_client().post("/hooks/bell", data=f"Caller {key}", headers=headers).json


@pytest.mark.parametrize("secrets", [[], ["--secrets"]])
def test_an_empty_home_gets_back_its_attachments_chats_hook_calls_and_sign_ins(world, morrow, file, tmp_path, secrets):
    hooks = {"bell": {"token": "bell-secret", "task": "Say who rang."}}
    world.configure(hooks=hooks)
    telegram = OnTelegram(world)
    write = call("write_file", path="合计.txt", text="7")
    world.claude.script = steps(write, call("reply", body="Here.", attachments=["合计.txt"]))
    world.services.conversation.post("Add it up")
    world.tick()
    (sent,) = world.services.conversation.latest()[-1].attachments
    world.claude.script = steps("Noted.")
    telegram.say("My locker is 42")
    ring(world, "done")
    world.tick(2)
    ring(world, "waiting")
    McpTokens(world.home).compare_and_set("crm", "tokens", None, "first", None)
    assert morrow("backup", file, *secrets).exit_code == 0
    world.wipe()
    world.home = tmp_path / "new"
    world.configure()
    restore(world, file)
    world.configure(hooks=hooks, telegram=telegram.server.settings())
    world.claude.requests.clear()
    assert ring(world, "done")["repeated"]
    telegram.say("Which locker?")
    world.tick(3)
    prompts = [request.prompt for request in world.claude.requests]
    assert len(prompts) == 2
    assert any("Caller waiting" in each for each in prompts) and any("My locker is 42" in each for each in prompts)
    assert world.services.files.read(sent) == b"7"
    assert McpTokens(world.home).get("crm", "tokens") == ("first" if secrets else None)


def test_a_restore_keeps_a_sign_in_that_was_refreshed_since(world, morrow, file):
    tokens = McpTokens(world.home)
    tokens.compare_and_set("crm", "tokens", None, "spent", None)
    morrow("backup", file, "--secrets")
    tokens.compare_and_set("crm", "tokens", "spent", "fresh", None)
    restore(world, file)
    assert tokens.get("crm", "tokens") == "fresh"


LOSSES = {
    "damaged memory": ("memory.db", lambda world: (world.home / "memory.db").write_bytes(b"garbage" * 999)),
    "emptied memory": ("memory.db", lambda world: (world.home / "memory.db").write_bytes(b"")),
    "damaged conversation": ("messages.db", lambda world: (world.home / "messages.db").write_bytes(b"garbage" * 999)),
    "emptied conversation": ("messages.db", lambda world: (world.home / "messages.db").write_bytes(b"")),
    "vault": ("vault", lambda world: shutil.rmtree(world.home / "vault")),
    "calendar": ("calendar", lambda world: shutil.rmtree(world.home / "calendar")),
    "ledger": ("ledger", lambda world: world.wipe()),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_the_backup_of_a_lost_store_says_so_and_leaves_the_good_archive(world, morrow, file, loss):
    name, lose = LOSSES[loss]
    assert morrow("backup", file).exit_code == 0
    good = file.read_bytes()
    lose(world)
    result = morrow("backup", file)
    assert result.exit_code == 1 and name in result.said.split("incomplete.zip")[1]
    assert file.read_bytes() == good
    assert "state.json" in zipfile.ZipFile(file.with_name("morrow.incomplete.zip")).namelist()


def test_doctor_names_an_emptied_database_and_a_vanished_vault(world):
    (world.home / "messages.db").write_bytes(b"")
    (world.home / "memory.db").write_bytes(b"")
    shutil.rmtree(world.home / "vault")
    findings = [*home_checks.memory(world.services.memory), *home_checks.vault(world.services.vault)]
    findings += home_checks.conversations(world.home)
    assert [(finding.level, "accept-loss" in finding.fix) for finding in findings] == [("fault", True)] * 3
