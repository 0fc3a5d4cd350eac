import errno
import json
import os
import shutil
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from agent.admin.doctor.run import examine
from agent.core.home import load_settings
from agent.store.connection import Store
from agent.watch.checks import LEAST_FREE_BYTES
from agent.wiring import Services

SERVER = Path(__file__).parents[1] / "clones/servers/plain.py"


@pytest.fixture
def doctor(world):
    """Examines a Morrow whose workers take each message at once, and whose Redis keeps its append-only file."""

    def send(name, run_id):
        if name not in world.stopped:
            world.services.vitals.succeeded("tick" if name == "tick" else "clones")

    def run(timeout=30, alert=False):
        world.skip(minutes=1)
        opened = lambda: Services(load_settings(world.home), send, lambda: world.now)  # noqa: E731
        return examine(world.home, opened, timeout=timeout, alert=alert)

    world.redis.client.config_set("appendonly", "yes")
    yield run
    world.redis.client.config_set("appendonly", "no", "maxmemory-policy", "noeviction")


def said(findings, level, check):
    return " ".join(f"{each.detail} {each.fix}" for each in findings if (each.level, each.check) == (level, check))


def write(world, name, text):
    (world.home / name).parent.mkdir(parents=True, exist_ok=True)
    (world.home / name).write_bytes(text.encode() if isinstance(text, str) else text)


def rules(world):
    return world.calendar.by_id[world.sandbox.calendar_id].acl


def narrow_the_sign_in(world):
    for sign_in in world.sandbox.oauth._by_refresh.values():
        sign_in.scopes = [scope for scope in sign_in.scopes if "gmail" not in scope]


def test_a_sound_home_has_nothing_to_mend_and_nothing_is_sent(world, doctor):
    world.configure(
        alerts={"urls": [f"json://127.0.0.1:{world.sandbox.port}/alert"]},
        heartbeat={"url": f"{world.sandbox.url}/ping"},
        mcp={"plain": {"command": [sys.executable, str(SERVER)]}},
    )
    write(world, "vault/goals/annual.md", "\ufeff# Goals\r\n\r\n- Learn the piano\r\n")
    world.gmail.deliver("Hello")
    os.utime(world.settings.token_file, (0, 0))
    world.sandbox.calls.clear()
    findings = doctor()
    assert [each for each in findings if each.level != "ok" and each.check != "disk"] == []
    assert {"mcp plain", "sender check", "clones queue", "pipeline queue", "redis"} < {each.check for each in findings}
    assert {call.name.rpartition(".")[2] for call in world.sandbox.calls} <= {
        "token",
        "list",
        "get",
        "getProfile",
        "profile",
        "models",
        "messages",
    }
    assert all(request.is_probe for request in world.claude.requests)


FAULTS = {
    "settings: Did you mean plan.at?": lambda w: w.configure().sandbox.write_home(w.home, plan={"att": "9:00"}),
    "settings: state.json is damaged": lambda w: write(w, "state.json", "{"),
    "redis: appendonly yes": lambda w: w.redis.client.config_set("appendonly", "no"),
    "redis: noeviction": lambda w: w.redis.client.config_set("maxmemory-policy", "allkeys-lru"),
    "redis: newer Morrow": lambda w: w.redis.client.set("morrow:format", 99),
    "redis: Redis is up": lambda w: w.configure(redis={"url": f"unix://{w.home}/no-socket"}),
    "clones queue: morrow up": lambda w: w.configure(redis={"url": ""}),
    "sign-in: revoked": lambda w: w.sandbox.revoke(),
    "sign-in: morrow auth": lambda w: w.settings.token_file.unlink(),
    "sign-in: gmail.modify": narrow_the_sign_in,
    "calendar: cannot see": lambda w: w.configure(google={"calendar_id": "gone"}),
    "calendar: main calendar": lambda w: w.configure(google={"calendar_id": "primary"}),
    "calendar: only read": lambda w: w.calendar.create(w.sandbox.calendar_id, role="reader"),
    "calendar: authority: everyone": lambda w: rules(w).update(x={"role": "writer", "scope": {"type": "default"}}),
    "calendar: You cannot add tasks": lambda w: rules(w).clear(),
    "other calendars: gone cannot be read": lambda w: w.configure(google={"read_calendars": "gone"}),
    "inbox: API is off": lambda w: w.sandbox.fail("gmail", 403, "accessNotConfigured"),
    "inbox: signed in as you": lambda w: w.configure(owner={"emails": w.sandbox.account}),
    "sender check: DMARC": lambda w: w.gmail.deliver("Hello", dmarc="fail"),
    "models: no Claude key": lambda w: write(w, ".env", ""),
    "models: not accept the key": lambda w: write(w, ".env", "ANTHROPIC_API_KEY=sk-wrong"),
    "models: model.deep": lambda w: w.configure(model={"deep": "claude-sonet"}),
    "models: 503": lambda w: w.sandbox.fail("claude"),
    "mcp x: not installed": lambda w: w.configure(mcp={"x": {"command": str(w.home / "no-such-program")}}),
    "alerts: not an Apprise URL": lambda w: w.configure(alerts={"urls": "nonsense"}),
    "skills: description": lambda w: write(w, "skills/mine/SKILL.md", "---\nname: mine\n---\nDo it."),
    "vault: UTF-8": lambda w: write(w, "vault/goals/annual.md", "学钢琴".encode("utf-16")),
    "memory: damaged": lambda w: write(w, "memory.db", "not a database" * 100),
}
WARNINGS = {
    "settings: MORROW_WEB__TOKEN": lambda w: write(
        w, ".env", f"MORROW_WEB_TOKEN=x\nANTHROPIC_API_KEY={w.sandbox.api_key}"
    ),
    "settings: morrow resume": lambda w: w.services.pause.start(),
    "models: no price": lambda w: w.claude.models.update(new={}),
    "models: retires on 2027-06-01": lambda w: w.claude.models["claude-haiku-5-5"].update(
        retires_at="2027-06-01T00:00:00Z"
    ),
    "models: credit balance": lambda w: w.services.vitals.hold_off("model", "credit balance", 99 * w.settings.tick),
}


@pytest.mark.parametrize("expected", FAULTS)
def test_each_fault_is_found_and_hides_no_other_check(world, doctor, expected):
    FAULTS[expected](world)
    check, _, words = expected.partition(": ")
    findings = doctor()
    assert words in said(findings, "fault", check)
    assert said(findings, "ok", "skills")


def test_what_is_unwise_but_works_is_a_warning(world, doctor):
    world.configure(model={"deep": "new"})
    for cause in WARNINGS.values():
        cause(world)
    findings = doctor()
    unset = (
        "sign-in: seven days",
        "alerts: No route",
        "alerts: No heartbeat",
        "vault: no goals",
        "sender check: No mail",
    )
    for check, _, words in (each.partition(": ") for each in (*WARNINGS, *unset)):
        assert words in said(findings, "warning", check)
    assert [each for each in findings if each.level == "fault"] == []


def test_a_queue_with_no_consumer_and_a_service_that_hangs_are_given_up_on(world, doctor):
    world.configure(mcp={"x": {"command": [sys.executable, str(SERVER), "mute"]}})
    world.stopped.add("pulse")
    world.sandbox.hang("gmail")
    findings = doctor(timeout=0.3)
    assert "No worker" in said(findings, "fault", "clones queue")
    assert "no answer within" in said(findings, "fault", "inbox")
    assert "no tools" in said(findings, "fault", "mcp x")
    assert said(findings, "ok", "pipeline queue")


def test_a_test_alert_that_is_not_taken_is_a_fault_that_does_not_show_the_route(world, doctor):
    world.configure(alerts={"urls": f"json://127.0.0.1:{world.sandbox.port}/v1/secret-topic"})
    findings = doctor(alert=True)
    assert "did not take" in said(findings, "fault", "alerts")
    assert "secret-topic" not in str(findings)


def test_a_full_disk_and_a_missing_redis_server_are_faults(world, doctor, monkeypatch):
    world.configure(redis={"url": ""})
    monkeypatch.setenv("PATH", str(world.home))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=LEAST_FREE_BYTES - 1))
    findings = doctor()
    assert "Free some space" in said(findings, "fault", "disk")
    assert "apt install" in said(findings, "fault", "redis")


def test_each_file_with_a_secret_that_is_open_to_others_is_named(world, doctor):
    def named():
        for path in (world.home, *world.home.iterdir()):
            path.chmod(0o755)
        return {Path(each.fix).name for each in doctor() if each.fix.startswith("chmod 600")}

    assert named() == {".env", "google-token.json"}
    world.configure(web={"token": "a-token-written-by-hand"})
    assert named() == {".env", "google-token.json", "morrow.toml"}


def test_a_disk_that_takes_no_writes_is_a_fault_of_the_home_and_of_redis(world, doctor, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    info = Store.info
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    monkeypatch.setattr(Store, "info", lambda *given: info(*given) | {"aof_last_write_status": "err"})
    findings = doctor()
    assert "cannot be written: Read-only" in said(findings, "fault", "disk")
    assert "cannot write its append-only file" in said(findings, "fault", "redis")


def test_an_mcp_server_that_never_answers_is_given_up_on(world, doctor):
    world.configure(mcp={"mute": {"command": ["sleep", "600"]}})
    assert "listed no tools" in said(doctor(timeout=0.2), "fault", "mcp mute")


def test_before_the_first_start_not_running_is_no_fault(new_world, morrow):
    new_world.now = datetime.now(UTC)  # the command compares the real clock with the sandbox's
    new_world.configure(redis={"url": ""})
    result = morrow("doctor")
    assert result.exit_code == 0
    assert "Morrow is not running yet." in result.said


def test_a_fault_exits_1_and_is_in_the_json(morrow, tmp_path, monkeypatch):
    monkeypatch.setenv("MORROW_HOME", str(tmp_path / "nowhere"))
    result = morrow("doctor", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["healthy"]) == (1, False)
    assert "morrow init" in report["checks"][0]["detail"]


def test_an_embedder_that_will_not_load_is_a_fault(world, doctor, tmp_path):
    world.configure(memory={"embedder": str(tmp_path)})
    assert said(doctor(), "fault", "memory")


def test_a_check_that_never_answers_is_a_fault(doctor, monkeypatch):
    over = threading.Event()
    monkeypatch.setattr("agent.admin.doctor.run._SPARE_SECONDS", 0)
    monkeypatch.setattr("agent.admin.doctor.run.list_checks", lambda *_, **__: {"vault": lambda: over.wait() and ()})
    findings = doctor(timeout=0.05)
    over.set()
    assert "No answer in 0.1 seconds" in said(findings, "fault", "vault")


def test_search_is_checked_only_when_it_is_set(world, doctor):
    assert "search" not in {each.check for each in doctor()}
    world.configure(search={"provider": "searxng", "url": f"{world.sandbox.url}/searxng"})
    world.sandbox.search.add("Weather", "https://weather.example/", "Rain")
    assert "SearXNG answered" in said(doctor(), "ok", "search")
    world.sandbox.search.json_enabled = False
    assert "search.formats" in said(doctor(), "fault", "search")


def test_a_note_that_search_cannot_read_is_named(world, doctor):
    write(world, "vault/notes/trip.md", "旅行计划".encode("gbk"))
    assert "trip.md is not UTF-8" in said(doctor(), "warning", "vault")
