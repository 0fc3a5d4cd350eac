"""The README's `make run`. Its `make demo` and Compose commands are run in tests/stack and tests/packaging."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from agent.sandbox import Sandbox
from tests.support.first_run import first_run
from tests.support.redis_server import free_port
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
# Downloads belong to set-up.
MAKE_RUN = ["make", "--old-file=.venv/.run", "--old-file=redis", "--old-file=code-libraries", "run"]


@pytest.mark.skipif(not (ROOT / ".venv/bin/morrow").exists(), reason="`make test` installs into .venv")
def test_make_run_sets_up_a_home_and_answers_mail(tmp_path):
    with Sandbox() as sandbox:
        (tmp_path / "token.json").write_text(json.dumps(sandbox.token()))
        environment = os.environ | {
            "ANTHROPIC_API_KEY": sandbox.api_key,
            "MORROW_HOME": str(tmp_path / "home"),
            "MORROW_GOOGLE__ROOT_URL": sandbox.url,
            "MORROW_GOOGLE__TOKEN_URL": f"{sandbox.url}/token",
            "MORROW_MODEL__BASE_URL": sandbox.url,
            "MORROW_WEB__PORT": str(free_port()),
            "MORROW_LOOP__TICK_SECONDS": "1",
        }
        flags = f"ARGS=--email {sandbox.owner} --google-token {tmp_path}/token.json --no-plan"
        command = [*MAKE_RUN, flags]
        make = subprocess.Popen(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, process_group=0)
        try:
            wait_for(lambda: sandbox.count("gmail.messages.list") or make.poll() is not None, "a first tick", 120)
            sandbox.gmail.deliver("Are you there?", subject="Ping")
            wait_for(lambda: "Re: Ping" in [mail.subject for mail in sandbox.gmail.sent], "an answer")
        finally:
            make.send_signal(signal.SIGTERM)  # make passes it on
            make.wait(60)


@pytest.mark.skipif(not (ROOT / ".venv/bin/morrow").exists(), reason="`make test` installs into .venv")
def test_make_run_takes_four_answers_to_an_answer_a_plan_and_a_reminder():
    reached = first_run([*MAKE_RUN, "ARGS="], cwd=ROOT, MORROW_LOOP__TICK_SECONDS="1")
    assert {"A real answer", "A plan for tomorrow", "A reminder that fires"} < reached.keys()
