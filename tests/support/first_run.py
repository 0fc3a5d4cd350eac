"""A new owner's first minutes, through the link that Morrow prints: an answer, goals, a plan and a reminder.

It imports nothing from the tests, so that it also runs beside an installed wheel:

    python -P first_run.py morrow init --start
"""

import os
import pty
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import requests

from agent.sandbox import Sandbox, call, passing_probes, steps

QUESTION, ANSWER = "What is six times seven?", "Forty-two."
GOAL, AGREE = "I want to run a half marathon.", "Yes, plan tomorrow."
REMIND, REMINDER = "Remind me to stretch in a moment.", "Time to stretch."
TASK = "Choose a route for an easy 5 km"
LINK = re.compile(r"http://\S+/login\?once=\S+(?=\s)")


def respond(request):
    """Plans, and writes the goal, only when Morrow has told the model what it needs for that."""
    prompt = request.prompt
    if "plan_tasks" in request.tools:
        tasks = [{"start": "20:55", "title": TASK}] * ("half marathon" in prompt)
        return steps(call("plan_tasks", tasks=tasks), "Planned.")(request)
    if "Task: Stretch" in prompt:
        return REMINDER
    soon = (request.at + timedelta(seconds=3)).isoformat(timespec="seconds")
    write_goal = call("write_note", path="goals/annual.md", text="- Run a half marathon.", append=True)
    answers = {
        QUESTION: [ANSWER],
        GOAL: [write_goal, "Shall I plan tomorrow?"] if "goals/annual.md" in prompt else ["Good luck."],
        AGREE: [call("plan_day"), "The plan is being made."],
        REMIND: [call("schedule_task", title="Stretch", start=soon), "The reminder is set."],
    }
    return steps(*answers[max(answers, key=prompt.rfind)])(request)


def wait(condition, what, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def walk_through(link, home):
    """Returns when each thing was reached, by time.monotonic()."""
    page, browser, reached = link.partition("/login")[0], requests.Session(), {}

    def is_serving():
        with suppress(requests.ConnectionError):
            return requests.get(f"{page}/health", timeout=60) is not None

    def heard(words):
        messages = requests.get(f"{page}/api/messages", headers=bearer, timeout=60).json()
        return any(each["author"] == "morrow" and words in each["text"] for each in messages)

    def say(text, expected):
        requests.post(f"{page}/api/messages", json={"text": text}, headers=bearer, timeout=60).raise_for_status()
        wait(lambda: heard(expected), f"the answer to {text!r}", 120)

    wait(is_serving, "the page")
    assert browser.get(link, timeout=60).url == f"{page}/chat"
    assert requests.get(link, timeout=60).url != f"{page}/chat", "the link worked twice"
    bearer = {"Authorization": f"Bearer {re.search('MORROW_WEB__TOKEN=(.*)', (home / '.env').read_text())[1]}"}
    assert heard("What are you working toward?")
    say(QUESTION, ANSWER)
    reached["A real answer"] = time.monotonic()
    say(GOAL, "Shall I plan tomorrow?")
    say(AGREE, "The plan is being made.")
    wait(lambda: TASK in browser.get(page, timeout=60).text.partition("omorrow")[2], "tomorrow's plan", 120)
    reached["A plan for tomorrow"] = time.monotonic()
    say(REMIND, "The reminder is set.")
    wait(lambda: heard(REMINDER), "the reminder", 120)
    return reached | {"A reminder that fires": time.monotonic()}


class Terminal:
    """A command at a terminal of its own."""

    def __init__(self, command, **options):
        self._keyboard, terminal = pty.openpty()
        login = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
        self.process = subprocess.Popen([sys.executable, "-c", login, *command], stdin=terminal, **options)
        os.close(terminal)
        self.screen = ""
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self._keyboard, 4096):
                self.screen += data.decode(errors="replace")

    def expect(self, pattern):
        wait(lambda: re.search(pattern, self.screen) or self.process.poll() is not None, pattern, 900)
        return wait(lambda: re.search(pattern, self.screen), pattern, 5)[0]

    def answer(self, question, text):
        self.expect(question)
        os.write(self._keyboard, f"{text}\n".encode())

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with suppress(OSError):
            os.write(self._keyboard, b"\x03")
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._keyboard)
        if failure:
            print(self.screen)


def answer_init(terminal, sandbox):
    """The four answers. Returns the link."""
    terminal.answer(r"Provider.*: ", sandbox.openai.url)
    terminal.answer(r"API key.*: ", sandbox.openai.api_key)
    terminal.answer(r"Model.*: ", "gpt-5")
    terminal.answer(r"time zone.*: ", "")
    return terminal.expect(LINK)


@contextmanager
def provider():
    with Sandbox() as sandbox:
        sandbox.claude.script = passing_probes(respond)
        yield sandbox


def first_run(command, cwd=None, **variables):
    """Runs a command that sets Morrow up and starts it. Returns the seconds until each thing was reached."""
    with provider() as sandbox, tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port, home = free.getsockname()[1], Path(folder, "home")
        free.close()
        inherited = {
            name: value for name, value in os.environ.items() if not re.match("ANTHROPIC_|OPENAI_|MORROW_", name)
        }
        own = {"MORROW_HOME": str(home), "MORROW_WEB__PORT": str(port), "LC_ALL": "C.UTF-8", "no_proxy": "127.0.0.1"}
        began = time.monotonic()
        with Terminal(command, cwd=cwd, env=inherited | own | variables) as terminal:
            terminal.expect("Provider")
            reached = {"The first question": time.monotonic()}
            link = answer_init(terminal, sandbox)
            reached |= {"The link": time.monotonic()} | walk_through(link, home)
        assert terminal.process.returncode != -signal.SIGKILL, "one Ctrl-C did not stop it"
        assert "Traceback" not in terminal.screen, terminal.screen
        return {name: moment - began for name, moment in reached.items()}


if __name__ == "__main__":
    for name, seconds in first_run(sys.argv[1:], MORROW_LOOP__TICK_SECONDS="1").items():
        print(f"{name} after {seconds:.0f} seconds.")
