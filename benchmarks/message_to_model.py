"""How long a chat message takes to reach the model, with a warm worker and the default tick of a minute.

python -m benchmarks.message_to_model [--samples N]

Everything is on loopback, so the services' own delays come on top. Matrix is included once `make test-slow` has
installed Synapse.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from queue import Queue

import requests

from agent.sandbox import Sandbox
from benchmarks.rig import isolate, own_stack
from benchmarks.table import report
from tests.support.synapse import PYTHON, Synapse
from tests.support.waiting import wait_for

TARGET_SECONDS = 1
TOKEN = "a-dummy-token-for-the-benchmark"


def measure(stack, send, reached, samples):
    """The first message warms the worker, and is left out."""
    seconds = []
    for number in range(samples + 1):
        began = time.monotonic()
        send(f"Message {number}")
        seconds.append(reached.get(timeout=180) - began)
        ledger = stack.services.ledger
        wait_for(lambda ledger=ledger: not ledger.owed() and not ledger.unsettled(), "the answer", 120)
    return seconds[1:]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--samples", type=int, default=20)
    samples, reached = parser.parse_args().samples, Queue()
    isolate()
    with ExitStack() as running:
        sandbox = running.enter_context(Sandbox())
        sandbox.claude.script = lambda request: reached.put(time.monotonic()) or "Done."
        sections = {"telegram": sandbox.telegram.settings(), "web": {"token": TOKEN}, "loop": {"tick_seconds": 60}}
        senders = {"Telegram": sandbox.telegram.write}
        if PYTHON.exists():
            synapse = running.enter_context(Synapse(running.enter_context(tempfile.TemporaryDirectory())))
            owner, morrow = synapse.new_user("owner"), synapse.new_user("morrow")
            room = owner.create_room(morrow.id)
            sections["matrix"] = synapse.settings(morrow, owner)
            senders["Matrix"] = lambda text: owner.say(room, text)
        stack = running.enter_context(own_stack(sandbox=sandbox, **sections))
        senders["Browser"] = lambda text: requests.post(
            f"{stack.web_url}/api/messages", json={"text": text}, headers={"Authorization": f"Bearer {TOKEN}"}
        ).raise_for_status()
        times = {name: measure(stack, send, reached, samples) for name, send in senders.items()}
    rows = [
        (name, f"{statistics.median(each):.2f} s", f"{max(each):.2f} s", "1 s", max(each) <= TARGET_SECONDS)
        for name, each in times.items()
    ]
    return report(("From a message to the model", "Median", "Slowest", "Target"), rows)


if __name__ == "__main__":
    sys.exit(main())
