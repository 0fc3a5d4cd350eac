"""Jobs against the real kernel. Every target is a file, process or server that the test made."""

import os
import socket
import subprocess
import sys
import threading

import psutil
import pytest

from agent.workspace.jobs import Job, Limits, run_job
from agent.workspace.self_check import confinement_problem
from agent.workspace.usage import live_processes
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="code is confined only on Linux")
MIB = 2**20


@pytest.fixture
def run(tmp_path):
    folder, scratch = tmp_path / "files", tmp_path / "scratch"
    folder.mkdir()
    scratch.mkdir()

    def run(code, shell=False, cancel=None, readable=(), **limits):
        command = ["/bin/sh", "-c", code] if shell else [sys.executable, "-I", "-c", code]
        return run_job(Job(command, folder, scratch, readable, limits=Limits(**limits)), cancel)

    run.folder = folder
    return run


def test_the_check_passes_here_and_fails_without_confinement():
    assert confinement_problem() is None
    assert confinement_problem(confined=False).values == {"reached": "file, variable, process, server"}


def test_ordinary_python_and_shell_work(run):
    code = (
        "import asyncio, shutil, sqlite3, subprocess, tempfile, threading, zipfile, zoneinfo, os\n"
        "open('a.txt', 'w').write('你好'); os.mkdir('out'); shutil.copy2('a.txt', 'out/b.txt')\n"
        "sqlite3.connect('x.db').execute('create table t(a)'); tempfile.TemporaryFile().write(b'x')\n"
        "asyncio.run(asyncio.to_thread(print, subprocess.check_output(['cat', 'out/b.txt'], text=True)))"
    )
    assert (run(code).output, run("mv out/b.txt c.txt && cp -p c.txt d.txt && ls | sort | tail -1", True).output) == (
        "你好\n",
        "x.db\n",
    )


@pytest.mark.parametrize(
    "attempt",
    [
        "open(secret).read()",
        "open(secret, 'a')",
        "os.listdir(os.path.dirname(secret))",
        "os.truncate(secret, 0)",
        "os.unlink(secret)",
        "os.rename(secret, 'mine')",
        "os.link(secret, 'mine')",
        "os.symlink(secret, 'mine')",
        "os.mkfifo('pipe')",
        "os.open(skill, os.O_RDONLY | os.O_TRUNC)",
        "open(skill, 'a')",
        "os.setsid()",
        "os.kill(os.getppid(), 0)",
        "resource.prlimit(os.getppid(), resource.RLIMIT_CORE)",
        "os.memfd_create('big')",
        "socket.socketpair(type=socket.SOCK_DGRAM)",
        "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))",
    ],
)
def test_a_job_is_refused(run, tmp_path, attempt):
    secret, skill = tmp_path / "secret", tmp_path / "skill.md"
    for file in (secret, skill):
        file.write_text("kept")
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        names = f"secret, skill, port = {str(secret)!r}, {str(skill)!r}, {server.getsockname()[1]}"
        code = f"import os, resource, socket\n{names}\ntry: {attempt}\nexcept OSError: print(open(skill).read())"
        assert run(code, readable=[skill]).output == "kept\n"
    assert secret.read_text() == "kept"


def test_a_job_changes_no_permissions_and_sees_no_variable(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED", "a secret")
    (secret := tmp_path / "secret").touch(0o600)
    result = run(f"import os; os.chmod({str(secret)!r}, 0o777); print(os.environ)")
    assert (result.succeeded, "a secret" in result.output, secret.stat().st_mode & 0o777) == (True, False, 0o600)


@pytest.mark.parametrize(
    ("code", "limits", "exceeded"),
    [
        ("import time; time.sleep(60)", {"seconds": 0.2}, "time"),
        ("import time; x = b'x' * 120 * 2**20; time.sleep(60)", {"memory": 100 * MIB}, "memory"),
        ("import os, time; [os.fork() for _ in range(4)]; time.sleep(60)", {"processes": 8}, "processes"),
        ("[open(str(n), 'wb').write(bytes(2**19)) for n in range(8)]", {"disk": MIB}, "disk"),
        ("open('one', 'wb').write(bytes(2**21))", {"disk": MIB}, "disk"),
        (
            "import tempfile, time; kept = [tempfile.TemporaryFile(buffering=0) for _ in range(8)]\n"
            "[each.write(bytes(2**19)) for each in kept]; time.sleep(60)",
            {"disk": MIB},
            "disk",
        ),
        ("[open(str(n), 'w') for n in range(30)]", {"files": 20}, "files"),
        ("import os; os.makedirs('a/' * 30)", {}, "files"),
        ("while True: print('y' * 1000)", {"output": MIB}, "output"),
    ],
)
def test_each_limit_stops_the_job_by_name(run, code, limits, exceeded):
    result = run(code, **limits)
    assert (result.exceeded, result.succeeded) == (exceeded, False)


def test_a_pipeline_ends_quietly_when_its_reader_has_had_enough(run):
    result = run("while true; do echo y; done | head -1", shell=True)
    assert (result.succeeded, result.output) == (True, "y\n")


def test_long_output_keeps_both_ends(run):
    output = run("print('first', 'x' * 500_000, 'last')").output
    assert (output[:5], output[-5:], "bytes left out" in output, len(output) < 50_000) == (
        "first",
        "last\n",
        True,
        True,
    )


def test_nothing_outlives_the_job(run):
    group = int(run("sleep 600 & (sleep 600 &); echo $$", shell=True).output)
    assert live_processes(group) == []


def test_a_job_can_be_cancelled(run):
    cancel = threading.Event()
    cancel.set()
    assert run("sleep 600", shell=True, cancel=cancel).exceeded == "cancelled"


def test_nothing_outlives_a_killed_worker(run):
    code = (
        "import sys; from pathlib import Path; from agent.workspace.jobs import Job, run_job\n"
        "run_job(Job(['/bin/sh', '-c', '(sleep 600 &); echo $$ > g; mv g group; sleep 600'], *[Path(sys.argv[1])] * 2))"
    )
    worker = subprocess.Popen([sys.executable, "-c", code, run.folder], process_group=0)
    wait_for((run.folder / "group").exists, "the job to start")
    group = int((run.folder / "group").read_text())
    assert psutil.pid_exists(group)
    os.killpg(worker.pid, 9)
    worker.wait()
    wait_for(lambda: not live_processes(group), "the job to end")
