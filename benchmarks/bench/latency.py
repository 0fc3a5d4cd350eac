"""From a cause to the first model request, at the real tick of 60 seconds, so that only a wake-up can be quick."""

import random
import statistics
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from benchmarks.bench.installs import REAL_LOOP, TOKEN, installed, unique
from benchmarks.bench.trials import random_seconds
from tests.support.synapse import PYTHON, Synapse

_IDLE_SECONDS = 1  # for a trial from rest
_FEW = 5  # samples of a message from rest, each of which waits for the worker to leave


def _row(measure, delays, most):
    figure = f"{max(delays):.2f} s (median {statistics.median(delays):.2f})"
    return f"{measure}, worst of {len(delays)}", figure, f"{most} s", min(delays) >= 0 and max(delays) <= most


def _settings(from_rest):
    return {"loop": REAL_LOOP, "clones": {"idle_seconds": _IDLE_SECONDS if from_rest else 3600}}


def due(from_rest, options):
    """From rest, the tasks are far enough apart for the worker to leave, and it is seen to be gone before each."""
    first = time.time() + options.start_seconds + (20 if from_rest else 0)
    tasks = {unique("Task"): at for at in random_seconds(first, options.samples, *((20, 26) if from_rest else (2, 8)))}

    def add_tasks(install):
        for title, at in tasks.items():
            install.add_task(title, datetime.fromtimestamp(at, UTC))

    with installed("google", add_tasks, **_settings(from_rest)) as install:
        delays = []
        for title, at in tasks.items():
            if from_rest:
                install.wait_until_resting()
                assert time.time() < at, "the worker had not rested before the task was due"
            time.sleep(max(0, at + 1 - time.time()))
            delays.append(install.first_request(title) - at)
    return [_row(f"Due time to first model request, {'from rest' if from_rest else 'warm'}", delays, 0.5)]


def _delays(install, send, count, from_rest):
    delays = []
    for _ in range(count):
        install.wait_until_resting() if from_rest else install.wait_until_idle()
        time.sleep(random.uniform(0.5, 1.5))
        text, sent = unique("Question"), time.time()
        send(text)
        delays.append(install.first_request(text) - sent)
    return delays


@contextmanager
def _matrix():
    """Settings and a sender for a real Synapse, or neither until `scripts/synapse.sh` has installed it."""
    if not PYTHON.exists():
        yield {}, {}
        return
    with tempfile.TemporaryDirectory() as folder, Synapse(folder) as synapse:
        owner, morrow = synapse.new_user("owner"), synapse.new_user("morrow")
        room = owner.create_room(morrow.id)
        yield {"matrix": synapse.settings(morrow, owner)}, {"A message on Matrix": partial(owner.say, room)}


def message(from_rest, options):
    hooks = {"door": {"token": f"hook-{TOKEN}", "task": "Say who rang."}}
    with (
        _matrix() as (matrix_settings, matrix_sender),
        installed("built-in", hooks=hooks, **matrix_settings, **_settings(from_rest)) as install,
    ):
        senders = {
            "A message on the page": lambda text: install.http(
                "POST", "/api/messages", json={"text": text, "thread": text}
            ),
            "A message on Telegram": install.write,
            **matrix_sender,
            "A hook": lambda text: install.http("POST", "/hooks/door", token=f"hook-{TOKEN}", json={"who": text}),
        }
        count, state, most = (
            (min(_FEW, options.samples), "from rest", 3) if from_rest else (options.samples, "warm", 0.5)
        )
        return [
            _row(f"{what} to first model request, {state}", _delays(install, send, count, from_rest), most)
            for what, send in senders.items()
        ]


def imap(options):
    with installed("open", **_settings(from_rest=False)) as install:
        delays = _delays(install, install.write, options.samples, from_rest=False)
    return [_row("Mail arriving by IMAP to first model request, warm", delays, 2)]


ROWS = {
    "due-warm": partial(due, False),
    "due-rest": partial(due, True),
    "message-warm": partial(message, False),
    "message-rest": partial(message, True),
    "imap": imap,
}
