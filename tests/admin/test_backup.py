import fcntl
import hashlib
import json
import zipfile
from pathlib import Path

import pytest

from agent.admin.backup import archive as archives
from agent.admin.backup import restore as restoring
from agent.agenda.markers import provenance_of
from agent.core.errors import InputError, Outage
from agent.core.home import load_settings
from agent.runtime.private_redis import borrow_redis
from agent.sandbox import call, steps
from agent.store.snapshot import Snapshot, WholeStore
from agent.wiring import Services

SAMPLES = Path(__file__).parents[1] / "samples"
SECRETS = {
    "web": {"token": "hush-web-token"},
    "alerts": {"urls": ["json://127.0.0.1/hush-topic"]},
    "mcp": {
        "x": {"command": ["x", "--api-key", "hush-argument"], "env": {"API_KEY": "hush-env", "DATA_DIR": "/data"}},
        "y": {"url": "http://127.0.0.1/mcp?k=hush-query", "headers": {"Authorization": "Bearer hush-header"}},
    },
    "commands": {"push": "push --token=hush-command"},
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "morrow.zip"


def members(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def contents(world):
    files = {path: path.read_bytes() for path in world.home.rglob("*") if path.is_file() and path.name != ".running"}
    return files, {
        key: entry.value for key, entry in WholeStore(world.redis.url, lambda: world.now).dump().keys.items()
    }


def restore(world, file, home=None):
    """After Morrow has been stopped for a few minutes."""
    world.skip(minutes=4)
    world.home = home or world.home
    lines = restoring.restore_backup(world.home, str(file), lambda _: None, lambda: world.now)
    world.restart()
    return "\n".join(lines)


def go_on(world):
    world.boot()
    world.services.pause.end()
    world.services.enqueue("tick", "")
    world.tick(4)


def test_an_empty_home_and_redis_get_back_runs_notes_memories_and_skills(world, morrow, tmp_path, monkeypatch):
    world.task("Say hello")
    world.tick(2)
    world.services.memory.add("Ann likes tea", source="test", now=world.now)
    world.services.vault.append("notes/茶.md", "once", key="k", exposed=False)
    script = world.home / "skills/mine/run.sh"
    script.parent.mkdir(parents=True)
    script.touch(0o755)
    script.with_name("SKILL.md").write_text("---\nname: mine\ndescription: Mine.\n---\nRun run.sh.")
    (world.home / "vault/elsewhere.md").symlink_to(world.home / ".env")
    runs, piped = world.runs(), morrow("backup", "-", "--secrets")
    assert "vault/elsewhere.md" in piped.stderr
    world.wipe()
    world.home = tmp_path / "new"
    monkeypatch.setenv("MORROW_HOME", str(world.home))
    assert morrow("restore", "-", input=piped.stdout_bytes).exit_code == 0
    world.restart()
    assert world.runs() == runs
    assert world.redis.client.pttl(f"morrow:run:{runs[0].id}") > 0
    assert world.services.memory.search("tea")[0].text == "Ann likes tea"
    assert world.services.vault.append("notes/茶.md", "once", key="k", exposed=False) is None
    assert (world.home / "skills/mine/run.sh").stat().st_mode & 0o777 == 0o700
    assert world.services.pause.is_on()
    go_on(world)
    assert [mail.subject for mail in world.gmail.sent] == ["Say hello"]


def test_work_that_was_finished_after_the_backup_is_not_repeated(world, morrow, file):
    world.claude.script = steps(call("send_mail", to=[world.sandbox.owner], subject="Hi", body="Once."))
    world.stopped.add("clone")
    world.task("Owed at the backup")
    world.gmail.deliver("Waiting at the backup")
    world.tick()
    world.stopped.clear()
    world.sandbox.before("gmail.drafts.send", lambda: morrow("backup", file))
    world.tick(2)
    world.task("Made after the backup")
    world.gmail.deliver("Written after the backup")
    world.tick(2)
    before = len(world.gmail.sent), len(world.claude.requests)
    assert "Dropped, unsent: “Hi”" in restore(world, file)
    go_on(world)
    assert (len(world.gmail.sent), len(world.claude.requests)) == before
    assert world.outcomes("task:") == ["done", "done"]
    assert world.services.ledger.owed() == []


def test_a_refused_task_that_was_mended_and_done_after_the_backup_is_not_repeated(world, morrow, file):
    event = world.task("Say hello", "model: huge")
    world.tick()
    morrow("backup", file)
    world.calendar.edit(event["id"], description="model: light")
    world.tick()
    restore(world, file)
    go_on(world)
    assert (world.outcomes("task:"), len(world.claude.requests)) == (["refused", "done"], 1)


def test_work_that_was_never_done_is_done_after_resuming(world, morrow, file):
    world.services.pause.start()
    world.task("Say hello")
    world.gmail.deliver("Are you there?")
    world.tick()
    morrow("backup", file)
    restore(world, file)
    go_on(world)
    assert world.outcomes() == ["done", "done"]
    assert len(world.gmail.sent) == 2


def test_held_mail_is_named_and_can_no_longer_be_approved(world, morrow, file):
    world.claude.script = steps(call("send_mail", to=["bob@example.org"], subject="Offer", body="Yes."))
    world.task("Write to Bob")
    world.tick(2)
    (held,) = world.services.approvals.held()
    morrow("backup", file)
    assert "held for approval: “Offer” → bob@example.org" in restore(world, file)
    with pytest.raises(InputError, match="used up"):
        world.services.approvals.decide(held.key, "approved")


def test_secrets_stay_out_of_a_backup_and_in_the_home_that_it_is_restored_to(world, morrow, file, tmp_path):
    world.configure(**SECRETS)
    with (world.home / "morrow.toml").open("a") as settings:
        settings.write('# mine\n# token = "hush-old"\n')
    morrow("backup", file)
    everything, before = b"".join(members(file).values()).decode("latin-1"), world.settings
    assert file.stat().st_mode & 0o777 == 0o600
    assert not [word for word in ("hush", "sandbox-refresh", world.sandbox.api_key) if word in everything]
    assert "# mine" in everything
    restore(world, file)
    assert world.settings == before
    assert world.settings.token_file.exists()
    assert "mcp.x.env.API_KEY" in restore(world, file, tmp_path / "new")
    assert world.settings.mcp["x"].env == {"DATA_DIR": "/data"}


def test_what_is_replaced_is_set_aside_and_only_after_a_yes(world, morrow, file):
    morrow("backup", file, "--secrets")
    world.task("Newer")
    world.tick()
    (world.home / "vault/newer.md").write_text("mine")
    (world.home / ".env").write_text("MORROW_PHONE__TOKEN=newer-token\n")
    world.redis.client.delete("morrow:flag:success:tick")
    before = contents(world)
    assert "--yes" in morrow("restore", file).said
    assert contents(world) == before
    assert morrow("restore", file, "--yes").exit_code == 0
    (aside,) = world.home.glob("replaced-*")
    assert (aside / "vault/newer.md").read_text() == "mine"
    assert "Newer" in (aside / "ledger.json").read_text()
    assert not (world.home / "vault/newer.md").exists()
    assert (load_settings().phone.token, load_settings().api_key) == ("newer-token", world.sandbox.api_key)


def test_a_restore_is_refused_while_morrow_runs(world, morrow, file):
    morrow("backup", file)
    with pytest.raises(InputError, match="Morrow is running"):
        restoring.restore_backup(world.home, str(file), lambda _: None, lambda: world.now)
    with (world.home / ".running").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        with pytest.raises(InputError, match="Morrow is running"):
            restore(world, file)


def test_a_restore_that_fails_halfway_puts_everything_back(world, morrow, file, monkeypatch):
    def fail(*_):
        raise Outage("Redis", "gone")

    morrow("backup", file)
    world.task("Newer")
    world.tick()
    before = contents(world)
    monkeypatch.setattr(restoring, "_drop_untold", fail)
    with pytest.raises(Outage):
        restore(world, file)
    files, keys = contents(world)
    assert (files.items() >= before[0].items(), keys) == (True, before[1])


def repack(file, name, content, listed=True, mode=0o600, **changes):
    files = members(file) | {name: content}
    manifest = json.loads(files["manifest.json"]) | changes
    if listed:
        manifest["files"][name] = {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content), "changed": 0}
    with zipfile.ZipFile(file, "w") as archive:
        for each, data in (files | {"manifest.json": json.dumps(manifest)}).items():
            info = zipfile.ZipInfo(each)
            info.external_attr = (mode if each == name else 0o600) << 16
            archive.writestr(info, data)


DAMAGE = {
    "cut short": lambda f: f.write_bytes(f.read_bytes()[:-40]),
    "its checksum": lambda f: repack(f, "state.json", members(f)["state.json"].swapcase(), listed=False),
    "not match the manifest": lambda f: repack(f, "vault/extra.md", b"x", listed=False),
    "no place in a home": lambda f: repack(f, "vault/../../out.md", b"x"),
    "a link": lambda f: repack(f, "vault/link.md", b"x", mode=0o120777),
    "format 3, and this Morrow": lambda f: repack(f, "vault/a.md", b"x", format=3),
    "newer Morrow (format 9)": lambda f: repack(f, "ledger.json", b'{"keys":{"format":{"type":"string","value":"9"}}}'),
    "ledger is damaged": lambda f: repack(f, "ledger.json", b"[]"),
    "memory.db is damaged": lambda f: repack(f, "memory.db", b"no database" * 100),
    "at most": lambda f: repack(f, "vault/big.md", bytes(100_001)),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_archive_is_refused_before_anything_changes(world, morrow, file, cause, monkeypatch):
    monkeypatch.setattr(archives, "LARGEST_TOTAL", 100_000)
    morrow("backup", file)
    DAMAGE[cause](file)
    before = contents(world)
    assert cause in morrow("restore", file, "--yes").said
    assert contents(world) == before


def test_a_backup_never_replaces_what_it_should_not(world, morrow, file):
    file.write_text("my notes")
    assert "not an archive" in morrow("backup", file).said
    assert "among the things" in morrow("backup", world.home / "vault/b.zip").said
    file.unlink()
    morrow("backup", file)
    earlier = file.read_bytes()
    world.configure(redis={"url": f"unix://{world.home}/no-socket"})
    assert morrow("backup", file).exit_code == 1
    assert file.read_bytes() == earlier


def test_the_format_1_archive_opens_even_over_a_private_redis_that_is_damaged(morrow, tmp_path, monkeypatch):
    monkeypatch.setenv("MORROW_HOME", str(tmp_path))
    (tmp_path / "redis").mkdir()
    (tmp_path / "redis/appendonly.aof").write_text("damaged\n")
    assert "Offer" in morrow("restore", SAMPLES / "archive-format-1.zip", "--yes").said
    assert morrow("backup", tmp_path / "again.zip").exit_code == 0
    services = Services(load_settings())
    with borrow_redis(services.settings):
        assert {"Say hello": "done", "Bad directive": "refused"}.items() < {
            run.title: run.outcome for run in services.ledger.ended()
        }.items()
    assert services.memory.search("tea")[0].text == "Ann likes tea"
    assert "钢琴" in services.vault.read("goals/annual.md").text


def test_the_format_2_archive_opens_with_its_calendar_conversation_and_files(morrow, tmp_path, monkeypatch):
    monkeypatch.setenv("MORROW_HOME", str(tmp_path))
    assert "Offer" in morrow("restore", SAMPLES / "archive-format-2.zip", "--yes").said
    services = Services(load_settings())
    with borrow_redis(services.settings):
        (run,) = [run for run in services.ledger.ended() if run.title == "Write a file"]
        assert provenance_of(services.calendar.get(run.event_id)).grant.commands
    assert services.workspaces.of(run).read("sums.csv") == b"1,2"
    assert services.conversation.latest()[0].text == "你好"


@pytest.mark.parametrize("number", [1, 2])
def test_every_record_of_each_sample_ledger_can_be_read(new_world, number):
    snapshot = Snapshot.model_validate_json((SAMPLES / f"ledger-format-{number}.json").read_text())
    store, services = WholeStore(new_world.redis.url, lambda: new_world.now), new_world.services
    store.load(snapshot)
    assert store.dump().keys.keys() == snapshot.keys.keys()
    readers = {
        "run": services.ledger.get,
        "letter": services.outgoing.get,
        "approval": services.approvals.table.get,
        "thread": services.threads.get,
        "timer": services.timers.table.get,
        "notice": services.notices.lines.get,
        "alert": services.notices.alerts.get,
        "flag": services.flags.get,
        "effects": lambda key: all(each.kind != "unknown" for each in services.progress.effects(key).values()),
    }
    records = [(kind, key) for kind, _, key in (each.partition(":") for each in snapshot.keys) if kind in readers]
    assert {kind for kind, _ in records} == readers.keys()
    assert [(kind, key) for kind, key in records if not readers[kind](key)] == []
    assert services.ledger.exists()
    assert services.spend.of_day(services.today()) > 0
