"""A new user's first day, with real processes: init, doctor, up, a first plan, a first answered mail, a backup."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import requests

from agent.sandbox import call, passing_probes
from tests.support.stack import Stack
from tests.support.waiting import wait_for


def script(request):
    if "plan_tasks" in request.tools and not request.turn:
        return call("plan_tasks", tasks=[{"start": "20:00", "title": "Find a piano teacher"}])
    return "Four."


def test_a_new_user_gets_from_nothing_to_a_plan_and_an_answer(tmp_path, monkeypatch):
    with Stack(tmp_path / "home", started=False) as stack:
        sandbox = stack.sandbox
        sandbox.claude.script = passing_probes(script)
        for file in stack.home.iterdir():
            file.unlink()
        stack.home.rmdir()
        (tmp_path / "client.json").write_text(json.dumps(sandbox.client_secrets()))
        for name, value in {
            "GOOGLE__ROOT_URL": sandbox.url,
            "GOOGLE__TOKEN_URL": f"{sandbox.url}/token",
            "MODEL__BASE_URL": sandbox.url,
            "WEATHER__URL": f"{sandbox.url}/v1/forecast",
            "WEB__PORT": str(stack.settings.web.port),
            "LOOP__TICK_SECONDS": "1",
            "PLAN__AT": "00:00",
        }.items():
            monkeypatch.setenv(f"MORROW_{name}", value)

        flags = ["--email", sandbox.owner, "--client-secrets", tmp_path / "client.json", "--goal", "Learn the piano"]
        with subprocess.Popen(
            [sys.executable, "-m", "agent", "init", *flags],
            env=stack.environment | {"ANTHROPIC_API_KEY": sandbox.api_key},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as init:
            link = next(line.strip() for line in init.stdout if line.startswith(sandbox.url))
            print(
                requests.get(link, allow_redirects=False, timeout=30).headers["Location"], file=init.stdin, flush=True
            )
            assert "20:00 Find a piano teacher" in init.stdout.read()
        assert init.returncode == 0
        assert sandbox.calendar.events() == []

        doctor = stack.morrow("doctor")
        assert (doctor.returncode, "not running yet" in doctor.stdout) == (0, True), doctor.stdout

        with (stack.home / "morrow.toml").open("a") as settings:
            settings.write('[commands]\nbackup = "morrow backup backups/morrow.zip"\n')
        elsewhere = [folder for folder in os.get_exec_path() if not Path(folder, "morrow").exists()]
        monkeypatch.setenv("PATH", os.pathsep.join(elsewhere))  # as under make or systemd

        stack.start()
        stack.task("Nightly backup", "run: backup")
        mail = sandbox.gmail.get(sandbox.gmail.deliver("What is two and two?"))
        wait_for(lambda: "done" in stack.outcomes("plan:") and sandbox.calendar.events(), "a first plan")
        (answer,) = wait_for(lambda: [m for m in sandbox.gmail.sent if m.thread_id == mail.thread_id], "an answer")
        assert answer.text.strip() == "Four."

        doctor = stack.morrow("doctor", "--json", "--timeout", 60)
        passed = {check["check"] for check in json.loads(doctor.stdout)["checks"] if check["level"] == "ok"}
        assert doctor.returncode == 0, doctor.stdout
        assert {"redis", "pipeline queue", "clones queue", "sender check"} < passed
        (backup,) = wait_for(lambda: [r for r in stack.runs("task:") if r.lane == "command" and r.outcome], "a backup")
        assert backup.outcome == "done", backup.error
        assert zipfile.is_zipfile(stack.home / "backups/morrow.zip")
        assert stack.stop() == 0
