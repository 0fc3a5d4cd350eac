import subprocess
import sys

import psutil
import pytest

from agent.pipeline import commands
from tests.support.waiting import wait_for
from tests.support.world import Crash

COUNTED = "echo ran >> count; echo saved"


def times_run(world):
    return (world.home / "count").read_text().count("ran")


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_command_runs_once_with_no_model_and_its_output_is_mailed(world):
    world.configure(commands={"backup": COUNTED})
    world.task("$(touch injected)", "Run: Backup\n; touch injected")
    world.tick(3)
    assert (world.outcomes(), times_run(world), world.claude.requests) == (["done"], 1, [])
    assert ["saved" in mail.text for mail in world.gmail.sent] == [True]
    assert not (world.home / "injected").exists()


def test_a_failing_command_is_reported_without_secrets(world):
    world.configure(commands={"leak": "cat .env; exit 3"})
    world.task("Leak", "run: leak")
    world.tick(4)
    (mail,) = world.gmail.sent
    assert "exited with status 3" in mail.text
    assert world.sandbox.api_key not in mail.text + world.log()


def test_a_command_is_stopped_at_the_time_limit(world):
    world.configure(commands={"hang": ["sleep", "600"]}, clones={"max_seconds": 0.1})
    world.task("Hang", "run: hang")
    world.tick()
    assert world.run("Hang").outcome == "failed"
    assert "clones.max_seconds" in world.run("Hang").error


def test_of_a_flood_of_output_the_end_is_kept(world):
    world.configure(commands={"flood": "yes | head -c 30000000; echo the end"})
    world.task("Flood", "run: flood")
    world.tick()
    assert "the end" in world.gmail.sent[0].text
    assert len(world.gmail.sent[0].text) < 7000


def test_an_interrupted_command_is_not_started_again(world, monkeypatch):
    world.configure(commands={"backup": COUNTED})
    spawn = commands._spawn

    def die_after(*arguments):
        spawn(*arguments)
        raise Crash

    world.task("Backup", "run: backup")
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(commands, "_spawn", die_after)
        world.tick()
    world.tick(2)
    assert (world.outcomes(), times_run(world)) == (["failed"], 1)


def test_renaming_the_event_while_its_command_runs_does_not_run_it_again(world, monkeypatch):
    world.configure(commands={"backup": COUNTED})
    event, spawn = world.task("Bakup", "run: backup"), commands._spawn

    def rename_meanwhile(*arguments):
        world.calendar.edit(event["id"], title="Backup")
        return spawn(*arguments)

    monkeypatch.setattr(commands, "_spawn", rename_meanwhile)
    world.tick(2)
    assert (world.run("Backup").outcome, times_run(world)) == ("done", 1)


def test_a_repeated_wake_up_never_hands_a_command_to_a_clone(world):
    world.configure(commands={"backup": COUNTED})
    event = world.task("Backup")
    world.stopped = {"clone"}
    world.tick()
    world.calendar.edit(event["id"], description="run: backup")
    for _ in range(2):
        world.handle("clone", world.run("Backup").id)
    world.drain()
    assert (world.outcomes(), times_run(world), world.claude.requests) == (["done"], 1, [])


def test_a_command_dies_with_its_worker(tmp_path):
    program = (
        "import subprocess, sys; from agent.core.processes import killed_with_this_process\n"
        "child = subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
        "with killed_with_this_process(child): print(child.pid, flush=True); child.wait()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as worker:
        pid = int(worker.stdout.readline())
        assert not is_gone(pid)
        worker.kill()
    wait_for(lambda: is_gone(pid), "the command to end")
