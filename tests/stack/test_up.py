"""`morrow up` as a process: how it starts, what it refuses, and what it leaves behind."""

import fcntl
import os
import pty
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
import requests

from agent.core.errors import Outage
from agent.runtime.children import STEADY_SECONDS, next_pause
from tests.support.redis_server import RedisServer
from tests.support.stack import Stack, is_alive
from tests.support.waiting import wait_for


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path / "home", started=False) as stack:
        yield stack


def refusal(stack, **options):
    result = stack.morrow("up", stdin=subprocess.DEVNULL, **options)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def redis_answers(stack):
    with suppress(Outage):
        return stack.services.store.info("server")


def start_a_redis_by_hand(stack):
    folder = stack.home / "redis"
    folder.mkdir()
    options = ["--port", "0", "--unixsocket", "socket", "--pidfile", "pid", "--appendonly", "yes"]
    process = subprocess.Popen(
        ["redis-server", *options, "--appendfsync", "always"], cwd=folder, stdout=subprocess.DEVNULL
    )
    wait_for(lambda: redis_answers(stack), "Redis")
    stack.services.flags.set("kept", "yes")
    return process


def test_sigterm_leaves_nothing_even_with_a_model_call_a_command_and_frozen_parts(stack):
    stack.configure(commands={"wait": "touch begun; sleep 600"})
    stack.start()
    assert requests.get(f"{stack.web_url}/health", timeout=30).status_code in (200, 503)
    assert (stack.home / "redis").stat().st_mode & 0o777 == 0o700
    assert psutil.Process(stack.pid_of("redis")).net_connections("inet") == []
    assert "already running" in refusal(stack)
    with (stack.home / ".running").open() as file, pytest.raises(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)

    held = stack.sandbox.hang("claude.messages")
    stack.task("Think")
    stack.task("Wait", "run: wait")
    wait_for(lambda: held.struck.is_set() and (stack.home / "begun").exists(), "both to be under way")
    for pid in (*stack.children_of("clones"), stack.pid_of("pipeline"), stack.pid_of("redis")):
        os.kill(pid, signal.SIGSTOP)
    processes = stack.processes()
    assert stack.stop() == 0
    wait_for(lambda: not any(map(is_alive, processes)), "every process to end")


def test_it_waits_for_redis_works_without_its_port_and_leaves_no_orphan_when_killed(stack, tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    redis = RedisServer(tmp_path)
    stack.configure(redis={"url": redis.url})
    with socket.create_server(("127.0.0.1", stack.settings.web.port)):
        stack.start(wait=False)
        wait_for(lambda: "Cannot connect" in stack.output and "cannot listen" in stack.output, "both troubles")
    stack.task("Due while Redis is down")
    redis.start()
    try:
        wait_for(lambda: stack.outcomes() == ["done"], "the task")
        processes = stack.processes()
        stack.stop(signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, processes)), "every process to end")
        assert list(temporary.iterdir()) == []
    finally:
        redis.kill()


def test_it_replaces_a_leftover_redis_and_ctrl_c_stops_it_when_a_script_started_it(stack):
    leftover = start_a_redis_by_hand(stack)
    leftover.send_signal(signal.SIGSTOP)
    keyboard, terminal = pty.openpty()
    login = "import os, sys; os.login_tty(0); os.execv('/bin/sh', ['sh', '-c', *sys.argv[1:]])"
    script = '"$0" -m agent up 2>"$1"; exit $?'
    shell = subprocess.Popen(
        [sys.executable, "-c", login, script, sys.executable, stack.output_file], stdin=terminal, env=stack.environment
    )
    try:
        wait_for(lambda: "event=started" in stack.output, "the start")
        assert leftover.poll() == -signal.SIGKILL
        assert stack.services.flags.value("kept") == "yes"
        processes = psutil.Process(shell.pid).children(recursive=True)
        assert {os.getpgid(each.pid) for each in processes} == {processes[0].pid}
        os.write(keyboard, b"\x03")
        assert shell.wait(60) == 0
        wait_for(lambda: not any(map(is_alive, processes)), "every process to end")
        assert "Traceback" not in stack.output
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(shell.pid).children(recursive=True):
                process.kill()
        leftover.kill()
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize("name", ["morrow.toml", "google-token.json", "state.json"])
def test_a_damaged_file_is_named_and_kept_and_nothing_starts(stack, name):
    (stack.home / name).write_text('{"half')
    assert str(stack.home / name) in refusal(stack)
    assert (stack.home / name).read_text() == '{"half'
    assert not (stack.home / "redis").exists()


def test_a_damaged_append_only_file_is_named_and_kept(stack):
    redis = start_a_redis_by_hand(stack)
    redis.terminate()
    redis.wait()
    file = max((stack.home / "redis").rglob("*.aof"), key=lambda path: path.stat().st_size)
    file.write_bytes(damaged := b"nonsense" + file.read_bytes())
    assert str(file) in refusal(stack)
    assert file.read_bytes() == damaged


def test_with_no_redis_it_says_how_to_install_one(stack):
    assert "apt install redis-server" in refusal(stack, env=stack.environment | {"PATH": str(stack.home)})


def test_a_crash_loop_is_slowed_and_a_steady_part_is_restarted_at_once():
    pauses = [next_pause(None, lived=1, longest=3)]
    for _ in range(6):
        pauses.append(next_pause(pauses[-1], lived=1, longest=3))
    assert pauses == [0, 0.25, 0.5, 1, 2, 3, 3]
    assert next_pause(3, lived=STEADY_SECONDS, longest=3) == 0
