import os
from itertools import count

import pytest

from agent.sandbox import call
from tests.support.inboxes import own_inbox
from tests.support.mail_servers import DOVECOT, Dovecot


@pytest.fixture(scope="module")
def dovecot():
    if not (DOVECOT or os.environ.get("STRICT")):
        pytest.skip("Dovecot is not installed")
    with Dovecot() as server:
        yield server


@pytest.fixture
def inbox(new_world, dovecot):
    with own_inbox(new_world, dovecot) as mine:
        new_world.boot()
        yield mine


@pytest.fixture
def run(new_world):
    """Runs a task whose model is a generator: it yields calls, and is sent each one's result."""
    numbers = count(1)

    def run(model, description="notify: no", title=""):
        title, moves, failures = title or f"Job {next(numbers)}", model(), []

        def script(request):
            try:
                return moves.send(request.results[0] if request.turn else None)
            except StopIteration:
                return "Done."
            except Exception as error:
                failures.append(error)
                return call("give_up", reason="The test failed.")

        new_world.claude.script = script
        new_world.task(title, description)
        new_world.tick()
        if failures:
            raise failures[0]
        (*_, latest) = (each for each in new_world.runs() if each.title == title)
        assert latest.outcome != "done" or moves.gi_frame is None, "the model did not reach its end"
        return latest

    return run
