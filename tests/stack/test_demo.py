import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import requests

from agent.admin.demo import script
from agent.sandbox import Sandbox
from tests.support.redis_server import free_port

DEMO = [sys.executable, "-m", "agent", "demo"]


def demo(*options, **environment):
    return subprocess.run(
        [*DEMO, *options], env=os.environ | environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def shown(name, output):
    return re.search(rf"^{name}: +(\S+)", output, re.MULTILINE)[1]


def assert_nothing_is_left(output):
    home = shown("Home", output)
    assert not Path(home).exists()
    alive = psutil.process_iter(["cwd", "cmdline"])
    assert [each.info for each in alive if (each.info["cwd"] or "").startswith(home)] == []


@pytest.fixture
def claude():
    """Stands where the real model would, apart from the demo's own sandbox."""
    with Sandbox() as sandbox:
        sandbox.claude.script = script.respond
        yield sandbox


def test_with_no_redis_and_no_terminal_it_plays_every_scene_and_ignores_the_users_settings(tmp_path, claude):
    result = demo(
        PATH=str(tmp_path),
        MORROW_HOME=str(tmp_path / "mine"),
        MORROW_PLAN__ENABLED="false",
        MORROW_MODEL__BASE_URL=claude.url,
        ANTHROPIC_BASE_URL=claude.url,
        ANTHROPIC_API_KEY="sk-ant-dummy-of-the-user",
        http_proxy=f"http://127.0.0.1:{free_port()}",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    for words in ("The model is scripted", "embedded Redis", "$8,700", "└─ clone 0.3", "skipped: ", "Follow-up: "):
        assert words in result.stdout
    assert result.stderr == ""
    assert claude.calls == []
    assert list(tmp_path.iterdir()) == []
    assert_nothing_is_left(result.stdout)


def test_at_a_terminal_with_the_users_key_it_serves_the_page_until_ctrl_c(claude):
    screen, terminal = pty.openpty()
    environment = os.environ | {"ANTHROPIC_API_KEY": claude.api_key, "ANTHROPIC_BASE_URL": claude.url}
    process = subprocess.Popen([*DEMO, "--claude"], env=environment, stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)
    output = ""
    with open(screen, encoding="utf-8") as lines:
        try:
            while "Try: " not in output:
                line = lines.readline()
                assert line and not line.startswith("morrow: "), output + line
                output += line
            page = requests.get(shown("Page", output), headers={"Authorization": f"Bearer {shown('Token', output)}"})
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()
    assert script.FAN_OUT in page.text
    assert process.returncode == 0
    assert "a real Redis" in output
    assert "scripted" not in output
    assert claude.api_key not in output
    assert any("plan_tasks" in request.tools for request in claude.claude.requests)
    assert_nothing_is_left(output)


def test_it_exits_1_and_names_the_cause_when_the_key_is_refused(claude, tmp_path):
    result = demo(
        "--once",
        "--claude",
        ANTHROPIC_API_KEY="sk-ant-dummy-wrong",
        MORROW_MODEL__BASE_URL=claude.url,
        TMPDIR=str(tmp_path),
    )
    assert result.returncode == 1
    assert re.search("cannot go on: Claude.*refused", result.stderr)
    assert "Traceback" not in result.stderr
    assert "Checked" not in result.stdout
    assert list(tmp_path.iterdir()) == []


def test_claude_without_a_key_says_which_variable_to_set():
    result = demo("--claude")
    assert result.returncode == 1
    assert "ANTHROPIC_API_KEY" in result.stderr
